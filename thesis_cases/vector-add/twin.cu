// The CUDA-C twin of vector-add.scm.
#include "../twin_main.cuh"
#include "cases/vector_add.cu"

struct VectorAdd : twin::Case {
  long long n;
  twin::Buffer &a = add(twin::INPUT, n), &b = add(twin::INPUT, n), &c = add(twin::OUTPUT, n);

  explicit VectorAdd(const twin::Sizes &sizes) : n(sizes.at(0)) {}

  long long launch(cudaStream_t stream) override {
    vector_add<<<twin::blocks_for(n, 256), 256, 0, stream>>>(a.floats(), b.floats(), c.floats(), n);
    return 1;
  }
};

int main(int count, char **arguments) {
  return twin::main<VectorAdd>(count, arguments, "[LENGTH]", {1 << 20});
}
