// Stencils, tiled over the last two axes. A tile and its halo are computed once, into shared memory.
#pragma once
#include "base.cuh"

namespace skeleton {

// The neighbourhood of one element.
template <class T, int Pitch> struct Window {
  const T *centre;
  SKELETON T operator()(int dy, int dx) const { return centre[dy * Pitch + dx]; }
};

// The array is planes of height x width. `inside(plane, y, x)` reads an element that exists, and
// `outside` any, by the boundary rule. `compute(window)` gives a result. A thread takes a strip of
// Strip rows, whose windows overlap in its registers; a block takes Threads / Columns such strips.
template <int Threads, int Columns, int Strip, int HaloY, int HaloX, class Inside, class Outside, class Compute,
          class Sink>
SKELETON void stencil(Index height, Index width, const Inside &inside, const Outside &outside,
                      const Compute &compute, const Sink &sink) {
  using T = decltype(inside(0, 0, 0));
  // A single row has no strips to run down: there a thread takes elements Threads apart.
  constexpr bool FLAT = Columns > Threads;
  constexpr int ROWS = FLAT ? 1 : Threads / Columns * Strip, PITCH = Columns + 2 * HaloX;
  constexpr int CELLS = (ROWS + 2 * HaloY) * PITCH, TURNS = (CELLS + Threads - 1) / Threads;
  __shared__ T tile[CELLS];
  const unsigned across = unsigned(pieces<Index>(width, Columns)), down = unsigned(pieces<Index>(height, ROWS));
  const Index plane = blockIdx.x / across / down;
  const Index left = Index(blockIdx.x % across) * Columns, top = Index(blockIdx.x / across % down) * ROWS;
  const int rows = places(top, height, ROWS), columns = places(left, width, Columns);

  if (top >= HaloY && top + ROWS + HaloY <= height && left >= HaloX && left + Columns + HaloX <= width) {
    T held[TURNS];
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
      const unsigned cell = least<unsigned>(threadIdx.x + turn * Threads, CELLS - 1);
      held[turn] = inside(plane, top - HaloY + cell / PITCH, left - HaloX + cell % PITCH);
    }
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++)
      if (threadIdx.x + turn * Threads < CELLS) tile[threadIdx.x + turn * Threads] = held[turn];
  } else {
#pragma unroll 2
    for (int cell = threadIdx.x; cell < (rows + 2 * HaloY) * PITCH; cell += Threads)
      if (cell % PITCH < columns + 2 * HaloX)
        tile[cell] = outside(plane, top - HaloY + cell / PITCH, left - HaloX + cell % PITCH);
  }
  __syncthreads();

  const int first_y = FLAT ? 0 : threadIdx.x / Columns * Strip, first_x = threadIdx.x % Columns;
  const auto produce = [&](int k) {
    const int y = FLAT ? 0 : first_y + k, x = FLAT ? first_x + k * Threads : first_x;
    const Window<T, PITCH> window = {tile + (y + HaloY) * PITCH + x + HaloX};
    put(sink, (plane * height + top + y) * width + left + x, compute(window));
  };
  if (rows == ROWS && columns == Columns) {
#pragma unroll
    for (int k = 0; k < Strip; k++) produce(k);
  } else if (first_x < columns) {
    const int count = FLAT ? pieces(columns - first_x, Threads) : least(Strip, rows - first_y);
#pragma unroll 1
    for (int k = 0; k < count; k++) produce(k);
  }
}

}  // namespace skeleton
