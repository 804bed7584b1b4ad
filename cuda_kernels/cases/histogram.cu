constexpr int HISTOGRAM_BINS = 256;  // also the threads of a block

// Adds the samples that lie in [0, 1) to equal bins. A block counts in shared memory, where atomics are
// cheap, and adds its counts to the whole at the end.
extern "C" __global__ void histogram(const float *__restrict__ samples, unsigned *__restrict__ counts,
                                     long long n) {
  __shared__ unsigned block_counts[HISTOGRAM_BINS];
  block_counts[threadIdx.x] = 0;
  __syncthreads();

  auto sample = [&](long long i) { return i < n ? samples[i] : -1.0f; };
  auto count = [&](float x) {
    if (x >= 0 && x < 1) atomicAdd(&block_counts[(int) (x * HISTOGRAM_BINS)], 1u);
  };
  long long stride = gridDim.x * (long long) blockDim.x;
  for (long long i = blockIdx.x * (long long) blockDim.x + threadIdx.x; i < n; i += 4 * stride) {
    // Four loads are in flight before the first is used.
    float a = sample(i), b = sample(i + stride), c = sample(i + 2 * stride), d = sample(i + 3 * stride);
    count(a);
    count(b);
    count(c);
    count(d);
  }
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], block_counts[threadIdx.x]);
}
