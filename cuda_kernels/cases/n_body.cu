// Gravity between all pairs. A body is four floats, x, y, z and mass, and a velocity is three.
// Built with --use_fast_math.

constexpr int N_BODY_THREADS = 128;
constexpr float N_BODY_SOFTENING = 0.01f;  // added to each squared distance

// One thread a body. A block takes the other bodies through shared memory, a tile at a time.
extern "C" __global__ void accelerate(int n, float dt, const float *__restrict__ bodies,
                                      float *__restrict__ velocities) {
  __shared__ float tile[4 * N_BODY_THREADS];
  int thread = threadIdx.x;
  int i = blockIdx.x * N_BODY_THREADS + thread;
  // Past the last body come bodies with no mass.
  auto field = [&](int index) { return index < 4 * n ? bodies[index] : 0.0f; };
  float x = field(4 * i), y = field(4 * i + 1), z = field(4 * i + 2);

  float ax = 0, ay = 0, az = 0;
  for (int start = 0; start < n; start += N_BODY_THREADS) {
    for (int part = 0; part < 4 * N_BODY_THREADS; part += N_BODY_THREADS) {
      tile[part + thread] = field(4 * start + part + thread);
    }
    __syncthreads();
#pragma unroll
    for (int j = 0; j < N_BODY_THREADS; j++) {
      float dx = tile[4 * j] - x, dy = tile[4 * j + 1] - y, dz = tile[4 * j + 2] - z;
      float inverse = rsqrtf(N_BODY_SOFTENING + dx * dx + dy * dy + dz * dz);
      float pull = tile[4 * j + 3] * inverse * inverse * inverse;
      ax += pull * dx;
      ay += pull * dy;
      az += pull * dz;
    }
    __syncthreads();
  }

  if (i < n) {
    velocities[3 * i] += dt * ax;
    velocities[3 * i + 1] += dt * ay;
    velocities[3 * i + 2] += dt * az;
  }
}

extern "C" __global__ void drift(int n, float dt, float *__restrict__ bodies,
                                 const float *__restrict__ velocities) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    for (int axis = 0; axis < 3; axis++) bodies[4 * i + axis] += dt * velocities[3 * i + axis];
  }
}
