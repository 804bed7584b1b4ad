// The CUDA-C twin of matrix-multiply.scm.
#include "../twin_main.cuh"
#include "cases/matrix_multiply.cu"

struct MatrixMultiply : twin::Case {
  long long n;
  twin::Buffer &a = add(twin::INPUT, n * n), &b = add(twin::INPUT, n * n), &c = add(twin::OUTPUT, n * n);

  explicit MatrixMultiply(const twin::Sizes &sizes) : n(sizes.at(0)) {}

  long long launch(cudaStream_t stream) override {
    unsigned tiles = twin::blocks_for(n, MULTIPLY_TILE);
    dim3 grid(tiles, tiles), block(MULTIPLY_THREADS, MULTIPLY_THREADS);
    matrix_multiply<<<grid, block, 0, stream>>>(n, a.floats(), b.floats(), c.floats());
    return 1;
  }
};

int main(int count, char **arguments) {
  return twin::main<MatrixMultiply>(count, arguments, "[SIDE]", {1024});
}
