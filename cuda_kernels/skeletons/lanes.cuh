// Work on the lanes of a flattened procedure: a value for each, where each one's row starts, and `if`.
//
//   f.lane(index)        what is computed for a lane
//   sink(index, value)   stores a value
#pragma once
#include "lookback.cuh"

namespace skeleton {

template <int Threads, class F, class Sink> SKELETON void each_lane(Index count, const F &f, const Sink &sink) {
  const Index index = thread_index();
  if (index < count) sink(index, f.lane(index));
}

// A total that no memory could hold stays too large, and does not wrap round to a plausible one.
struct CappedPlus {
  SKELETON Index operator()(Index a, Index b) const { return least(a + b, Index(1) << 61); }
};

// The count + 1 offsets of rows whose lengths are not negative. `state` is zeroed, for a `Chain<Index>`.
template <int Threads, int Items, class F>
SKELETON void lane_offsets(Index count, unsigned long long *state, Index *offsets, const F &f) {
  constexpr int TILE = Threads * Items, WARPS = Threads / WARP;
  __shared__ Index sums[TILE], warp_totals[WARPS];
  const CappedPlus plus;
  const Index tile = claim_tile(state), first = tile * TILE;
  const int size = places(first, count, TILE);
#pragma unroll 1
  for (int k = threadIdx.x; k < TILE; k += Threads) sums[k] = k < size ? least<Index>(f.lane(first + k), 1ll << 61) : 0;
  __syncthreads();

  Index *mine = sums + threadIdx.x * Items, own = 0;
#pragma unroll
  for (int k = 0; k < Items; k++) mine[k] = own = plus(own, mine[k]);
  const Index through = team_scan(own, lane_index(), WARP, WARP, plus), below = from_below(through, 1);
  if (lane_index() == WARP - 1) warp_totals[warp_index()] = through;
  __syncthreads();

  Index earlier = 0, total = 0;
#pragma unroll
  for (int warp = 0; warp < WARPS; warp++) {
    if (warp == warp_index()) earlier = plus(total, lane_index() ? below : 0);
    total = plus(total, warp_totals[warp]);
  }
#pragma unroll
  for (int k = 0; k < Items; k++) mine[k] = plus(earlier, mine[k]);
  const Index before = Chain<Index>(state, 0, gridDim.x).prefix(tile, total, 0, plus);
  __syncthreads();
  for (int k = threadIdx.x; k < size; k += Threads) offsets[first + k + 1] = plus(before, sums[k]);
  if (first + threadIdx.x == 0) offsets[0] = 0;
}

// Counts the marked places of a tile, in which item `k` of thread `t` has the place k * Threads + t.
template <int Threads, int Items> struct Marks {
  static constexpr int WORDS = Threads * Items / WARP, EACH = WORDS / WARP + 1;
  unsigned bits[EACH * WARP];
  int earlier[EACH * WARP];

  SKELETON void mark(int item, bool is_marked) {
    const unsigned votes = __ballot_sync(ALL_LANES, is_marked);
    if (lane_index() == 0) bits[item * (Threads / WARP) + warp_index()] = votes;
  }

  // Once every item is marked or not: how many are. The whole block must call.
  SKELETON int count() {
    __syncthreads();
    if (warp_index() == 0) {
      const int first = lane_index() * EACH;
      int own = 0;
#pragma unroll
      for (int word = first; word < first + EACH; word++) {
        if (word >= WORDS) bits[word] = 0;
        own += __popc(bits[word]);
      }
      int sum = team_scan(own, lane_index(), WARP, WARP, Plus()) - own;
#pragma unroll
      for (int word = first; word < first + EACH; word++) {
        earlier[word] = sum;
        sum += __popc(bits[word]);
      }
    }
    __syncthreads();
    return earlier[WORDS];
  }

  SKELETON bool has(int place) const { return bits[place / WARP] >> place % WARP & 1; }
  SKELETON int before(int place) const {
    return earlier[place / WARP] + __popc(bits[place / WARP] & ((1u << place % WARP) - 1));
  }
};

// Lists the lanes that pass and those that fail. A lane's rank is its place in the first list, or the
// complement of its place in the second. The number that pass follows the last rank.
template <int Threads, int Items, class F>
SKELETON void split_lanes(Index count, unsigned long long *state, Index *ranks, Index *passing, Index *failing,
                          const F &f) {
  __shared__ Marks<Threads, Items> marks;
  const Index tile = claim_tile(state), first = tile * (Threads * Items);
  const int size = places(first, count, Threads * Items);
#pragma unroll 1
  for (int item = 0; item < Items; item++) {
    const int place = item * Threads + threadIdx.x;
    marks.mark(item, place < size && f.lane(first + place));
  }
  const int total = marks.count();
  const Index before = Chain<Index>(state, 0, gridDim.x).prefix(tile, total, 0, Plus());
  for (int place = threadIdx.x; place < size; place += Threads) {
    const Index lane = first + place, passed = before + marks.before(place);
    ranks[lane] = marks.has(place) ? passed : ~(lane - passed);
    (marks.has(place) ? passing[passed] : failing[lane - passed]) = lane;
  }
  if (tile == gridDim.x - 1 && threadIdx.x == 0) ranks[count] = before + total;
}

}  // namespace skeleton
