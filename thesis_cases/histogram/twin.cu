// The CUDA-C twin of histogram.scm.
#include "../twin_main.cuh"
#include "cases/histogram.cu"

struct Histogram : twin::Case {
  long long n;
  twin::Buffer &samples = add(twin::INPUT, n), &bins = add(twin::OUTPUT | twin::ZEROED, HISTOGRAM_BINS);

  explicit Histogram(const twin::Sizes &sizes) : n(sizes.at(0)) {}

  long long launch(cudaStream_t stream) override {
    unsigned blocks = std::min(1024u, twin::blocks_for(n, 4096));
    histogram<<<blocks, HISTOGRAM_BINS, 0, stream>>>(samples.floats(), bins.counts(), n);
    return 1;
  }
};

int main(int count, char **arguments) {
  return twin::main<Histogram>(count, arguments, "[SAMPLES]", {1 << 20});
}
