// What run.py compares with: fused kernels as an expert would write them, and CUB. Sizes are multiples of 1024.
#include <cub/block/block_reduce.cuh>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

constexpr int THREADS = 256;

__device__ float length_of(float x, float y) { return sqrtf(x * x + y * y); }

__global__ void hypotenuse_kernel(const float4 *__restrict__ a, const float4 *__restrict__ b,
                                  float4 *__restrict__ out) {
  const size_t i = blockIdx.x * size_t(THREADS) + threadIdx.x;
  const float4 x = a[i], y = b[i];
  out[i] = {length_of(x.x, y.x), length_of(x.y, y.y), length_of(x.z, y.z), length_of(x.w, y.w)};
}

__global__ void dot_kernel(const float4 *__restrict__ a, const float4 *__restrict__ b, size_t count, float *out) {
  float total = 0;
#pragma unroll 4
  for (size_t i = blockIdx.x * size_t(THREADS) + threadIdx.x; i < count; i += gridDim.x * size_t(THREADS)) {
    const float4 x = a[i], y = b[i];
    total += x.x * y.x + x.y * y.y + x.z * y.z + x.w * y.w;
  }
  total = cub::BlockReduce<float, THREADS>().Sum(total);
  if (threadIdx.x == 0) atomicAdd(out, total);
}

struct BelowHalf {
  __device__ bool operator()(float x) const { return x < 0.5f; }
};

template <class T> T fetched(const T *from) {
  T value;
  cudaMemcpy(&value, from, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}

// Each takes the same arguments, and returns the number that the Scheme version brings to the host, if any.
#define REFERENCE(name) \
  extern "C" double name(const float *a, const float *b, float *out, int size, void *space, size_t space_bytes)

REFERENCE(hypotenuse) {
  hypotenuse_kernel<<<size / 4 / THREADS, THREADS>>>((const float4 *)a, (const float4 *)b, (float4 *)out);
  return 0;
}

REFERENCE(dot) {
  cudaMemsetAsync(out, 0, sizeof *out);
  dot_kernel<<<4096, THREADS>>>((const float4 *)a, (const float4 *)b, size / 4, out);
  return fetched(out);
}

REFERENCE(sum) {
  cub::DeviceReduce::Sum(space, space_bytes, a, out, size);
  return fetched(out);
}

REFERENCE(prefix_sum) {
  cub::DeviceScan::InclusiveSum(space, space_bytes, a, out, size);
  return 0;
}

REFERENCE(lower_half) {
  int *count = static_cast<int *>(space);
  space_bytes -= 256;
  cub::DeviceSelect::If(count + 64, space_bytes, a, out, count, size, BelowHalf());
  return fetched(count);
}

REFERENCE(histogram) {
  cub::DeviceHistogram::HistogramEven(space, space_bytes, a, (int *)out, 256 + 1, 0.0f, 1.0f, size);
  return 0;
}
