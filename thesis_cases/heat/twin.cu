// The CUDA-C twin of heat.scm.
#include "../twin_main.cuh"
#include "cases/heat.cu"

struct Heat : twin::Case {
  long long side, steps;
  twin::Buffer &plate = add(twin::INPUT | twin::OUTPUT, side * side);
  twin::Buffer &spare = add(twin::SCRATCH, side * side);

  explicit Heat(const twin::Sizes &sizes) : side(sizes.at(0)), steps(sizes.at(1)) {
    as_graph = sizes.size() > 2 && sizes[2] != 0;
  }

  // Steps go in pairs, there and back, so that the result ends in `plate`.
  long long launch(cudaStream_t stream) override {
    dim3 block(32, 8), grid(twin::blocks_for(side, block.x), twin::blocks_for(side, block.y));
    long long step = 0;
    for (; step < steps; step += 2) {
      heat_step<<<grid, block, 0, stream>>>(side, plate.floats(), spare.floats());
      heat_step<<<grid, block, 0, stream>>>(side, spare.floats(), plate.floats());
    }
    return step;
  }
};

int main(int count, char **arguments) {
  return twin::main<Heat>(count, arguments, "[SIDE [STEPS [1, for a graph]]]", {256, 2000, 0});
}
