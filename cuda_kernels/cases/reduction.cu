constexpr int REDUCTION_THREADS = 256;
constexpr int REDUCTION_LOADS = 16;  // by each thread: enough in flight to use the memory's bandwidth
constexpr int REDUCTION_SPAN = REDUCTION_THREADS * REDUCTION_LOADS;

// The sum of a warp's values, in its first lane.
__device__ inline float warp_sum(float value) {
  for (int distance = 16; distance > 0; distance /= 2) {
    value += __shfl_down_sync(0xffffffff, value, distance);
  }
  return value;
}

// Each block sums one span of x.
extern "C" __global__ void block_sums(const float *__restrict__ x, float *__restrict__ sums, long long n) {
  __shared__ float warp_sums[REDUCTION_THREADS / 32];
  int thread = threadIdx.x;
  long long first = blockIdx.x * (long long) REDUCTION_SPAN + thread;

  float sum = 0;
  for (int load = 0; load < REDUCTION_LOADS; load++) {
    long long i = first + load * REDUCTION_THREADS;
    sum += i < n ? x[i] : 0.0f;
  }
  sum = warp_sum(sum);
  if (thread % 32 == 0) warp_sums[thread / 32] = sum;
  __syncthreads();

  if (thread < 32) {
    sum = warp_sum(thread < REDUCTION_THREADS / 32 ? warp_sums[thread] : 0.0f);
    if (thread == 0) sums[blockIdx.x] = sum;
  }
}
