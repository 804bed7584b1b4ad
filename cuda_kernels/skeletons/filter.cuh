// Compaction, in one pass over memory and in order.
#pragma once
#include "lookback.cuh"

namespace skeleton {

// Packs what a warp keeps of its `size` elements from `start` into `kept`, and counts it.
template <bool Full, int Width, int Chunks, class Source, class Test>
SKELETON int pack_kept(Index start, int size, const Source &source, const Test &test, typename Source::Value *kept) {
  const int lane = lane_index();
  const auto offset = [&](int chunk) { return (chunk * WARP + lane) * Width; };
  const auto mine = [&](int chunk) { return Full ? Width : tile_places(offset(chunk), size, Width); };
  typename Source::Input inputs[Chunks][Width];
#pragma unroll
  for (int chunk = 0; chunk < Chunks; chunk++)
    fetch_some(source, 0, start + offset(chunk), mine(chunk), inputs[chunk]);
  int total = 0;
#pragma unroll
  for (int chunk = 0; chunk < Chunks; chunk++) {
    typename Source::Value values[Width];
    bool keep[Width];
    int count = 0;
#pragma unroll
    for (int k = 0; k < Width; k++) {
      keep[k] = k < mine(chunk) && test(values[k] = source(inputs[chunk][k]));
      count += keep[k];
    }
    const int through = team_scan(count, lane, WARP, WARP, Plus());
    int place = total + through - count;
#pragma unroll
    for (int k = 0; k < Width; k++)
      if (keep[k]) kept[place++] = values[k];
    total += from_lane(through, WARP - 1);
  }
  return total;
}

// A block for each tile. `state` is zeroed, and laid out as `Chain<Index>` says.
template <int Threads, int Width, int Chunks, class Source, class Test, class Sink>
SKELETON void filter(Index size, unsigned long long *state, Index *kept_count, const Source &source,
                     const Test &test, const Sink &sink) {
  constexpr int WARPS = Threads / WARP, SPAN = WARP * Width * Chunks;
  __shared__ typename Source::Value kept[WARPS][SPAN];
  __shared__ int counts[WARPS];
  const int lane = lane_index(), warp = warp_index();
  const Index tile = claim_tile(state), start = (tile * WARPS + warp) * SPAN;
  const int count = start + SPAN <= size
                        ? pack_kept<true, Width, Chunks>(start, SPAN, source, test, kept[warp])
                        : pack_kept<false, Width, Chunks>(start, places(start, size, SPAN), source, test, kept[warp]);
  if (lane == 0) counts[warp] = count;
  __syncthreads();

  int earlier = 0, total = 0;
#pragma unroll
  for (int other = 0; other < WARPS; other++) {
    if (other == warp) earlier = total;
    total += counts[other];
  }
  const Index before = Chain<Index>(state, 0, gridDim.x).prefix(tile, total, 0, Plus());
  if (tile == gridDim.x - 1 && threadIdx.x == 0) *kept_count = before + total;
  // Starting on a multiple of the warp's size makes each store cover whole sectors.
  const Index first = before + earlier;
#pragma unroll 4
  for (int place = lane - int(first % WARP); place < count; place += WARP)
    if (place >= 0) put(sink, first + place, kept[warp][place]);
}

}  // namespace skeleton
