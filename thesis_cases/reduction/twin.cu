// The CUDA-C twin of reduction.scm.
#include "../twin_main.cuh"
#include "cases/reduction.cu"

struct Reduction : twin::Case {
  // One buffer a level: the input, then the sums of each pass, down to the single total.
  explicit Reduction(const twin::Sizes &sizes) {
    long long n = sizes.at(0);
    add(twin::INPUT, n);
    do {
      n = twin::blocks_for(n, REDUCTION_SPAN);
      add(n == 1 ? twin::OUTPUT : twin::SCRATCH, n);
    } while (n > 1);
  }

  long long launch(cudaStream_t stream) override {
    for (size_t level = 1; level < buffers.size(); level++) {
      twin::Buffer &x = buffers[level - 1], &sums = buffers[level];
      long long n = x.bytes / sizeof(float);
      block_sums<<<twin::blocks_for(n, REDUCTION_SPAN), REDUCTION_THREADS, 0, stream>>>(x.floats(),
                                                                                        sums.floats(), n);
    }
    return buffers.size() - 1;
  }
};

int main(int count, char **arguments) {
  return twin::main<Reduction>(count, arguments, "[LENGTH]", {1 << 20});
}
