// c = a + b, one element a thread.
extern "C" __global__ void vector_add(const float *__restrict__ a, const float *__restrict__ b,
                                      float *__restrict__ c, long long n) {
  long long i = blockIdx.x * (long long) blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
