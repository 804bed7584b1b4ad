// The CUDA-C twin of n-body.scm.
// Build it with --use_fast_math, as the Scheme program builds its kernels.
#include "../twin_main.cuh"
#include "cases/n_body.cu"

struct NBody : twin::Case {
  long long n, steps;
  twin::Buffer &bodies = add(twin::INPUT | twin::OUTPUT, 4 * n);
  twin::Buffer &velocities = add(twin::INPUT | twin::OUTPUT, 3 * n);

  explicit NBody(const twin::Sizes &sizes) : n(sizes.at(0)), steps(sizes.at(1)) {}

  long long launch(cudaStream_t stream) override {
    const float dt = 0.01f;
    unsigned blocks = twin::blocks_for(n, N_BODY_THREADS);
    for (long long step = 0; step < steps; step++) {
      accelerate<<<blocks, N_BODY_THREADS, 0, stream>>>(n, dt, bodies.floats(), velocities.floats());
      drift<<<blocks, N_BODY_THREADS, 0, stream>>>(n, dt, bodies.floats(), velocities.floats());
    }
    return 2 * steps;
  }
};

int main(int count, char **arguments) {
  return twin::main<NBody>(count, arguments, "[BODIES [STEPS]]", {4096, 40});
}
