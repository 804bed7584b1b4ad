// Exchanges two axes through shared memory, so that both reads and writes are coalesced.
#pragma once
#include "base.cuh"

namespace skeleton {

// The result has the shape (outer, height, middle, width). `read(outer, y, middle, x)` gives its element,
// and runs through memory along y. A block takes a tile of Side x Side.
template <int Threads, int Side, class Read, class Sink>
SKELETON void transpose(Index height, Index middles, Index width, const Read &read, const Sink &sink) {
  using T = decltype(read(0, 0, 0, 0));
  constexpr int STEP = Threads / Side;
  __shared__ T tile[Side][Side + 1];
  const unsigned across = unsigned(pieces<Index>(width, Side)), down = unsigned(pieces<Index>(height, Side));
  const unsigned plane = blockIdx.x / across / down;
  const Index left = Index(blockIdx.x % across) * Side, top = Index(blockIdx.x / across % down) * Side;
  const Index outer = plane / unsigned(middles), middle = plane % unsigned(middles);
  const int fast = threadIdx.x % Side, slow = threadIdx.x / Side;
  const int rows = places(top, height, Side), columns = places(left, width, Side);

  T held[Side / STEP] = {};
#pragma unroll
  for (int k = 0; k < Side / STEP; k++)
    if (fast < rows && slow + k * STEP < columns) held[k] = read(outer, top + fast, middle, left + slow + k * STEP);
#pragma unroll
  for (int k = 0; k < Side / STEP; k++) tile[slow + k * STEP][fast] = held[k];
  __syncthreads();
  const Index first = ((outer * height + top + slow) * middles + middle) * width + left + fast;
#pragma unroll
  for (int k = 0; k < Side / STEP; k++)
    if (fast < columns && slow + k * STEP < rows)
      put(sink, first + k * STEP * middles * width, tile[fast][slow + k * STEP]);
}

}  // namespace skeleton
