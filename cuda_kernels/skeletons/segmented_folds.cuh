// Folds and scans of rows of any lengths. Each row may have an operator and an initial value of its own:
//
//   f.combine(row, a, b)   f.initial(row)   f.finish(row, total)
//   f.settle(high, low)   f.residue(high, low)   f.nothing()
//
// The last three are as in running.cuh.
// `f.safe_element` is `f.element` without its checks, for a launch that is known to pass them.
#pragma once
#include "running.cuh"
#include "segments.cuh"

namespace skeleton {

// Scans each row's part of a tile in place. `starts` marks the elements that follow the end of a row.
template <int Threads, int Items, class F, class T>
SKELETON void scan_parts(const Tile<Threads, Items> &tile, const F &f, const bool *starts, T *values) {
  __shared__ T warp_totals[Threads / WARP];
  __shared__ bool warp_starts[Threads / WARP];
  const auto op = [&](int place, const T &a, const T &b) { return T(f.combine(tile.row_of(place), a, b)); };
  const int lane = lane_index(), begin = threadIdx.x * Items, count = tile_places(begin, tile.size, Items);

  // The first `leading` of this thread's elements continue a row from the thread before.
  int leading = count;
  T total = {};
#pragma unroll
  for (int k = 0; k < Items; k++) {
    if (k >= count) break;
    const T value = values[begin + k];
    const bool is_start = starts[begin + k];
    if (is_start) leading = least(leading, k);
    values[begin + k] = total = k && !is_start ? op(begin + k, total, value) : value;
  }

  const unsigned starting = __ballot_sync(ALL_LANES, leading < count);
  const int reach = count ? lane - (31 - __clz((starting & (ALL_LANES >> (31 - lane))) | 1)) : 0;
#pragma unroll
  for (int distance = 1; distance < WARP; distance *= 2) {
    const T previous = from_below(total, distance);
    if (distance <= reach) total = op(begin, previous, total);
  }
  T carry = from_below(total, 1);
  if (lane == WARP - 1) warp_totals[warp_index()] = total, warp_starts[warp_index()] = starting != 0;
  __syncthreads();

  if (leading && threadIdx.x) {
    bool is_whole = starting & ((1u << lane) - 1), is_empty = lane == 0;
#pragma unroll 1
    for (int warp = warp_index() - 1; warp >= 0 && !is_whole; warp--) {
      carry = is_empty ? warp_totals[warp] : op(begin, warp_totals[warp], carry);
      is_whole = warp_starts[warp], is_empty = false;
    }
#pragma unroll
    for (int k = 0; k < Items; k++)
      if (k < leading) values[begin + k] = op(begin, carry, values[begin + k]);
  }
  __syncthreads();
}

// Computes a tile's elements into shared memory, and scans each row's part of them.
// Unless they go `ByRow`, or the safe ones `SafeByRow`, they do not wait for the rows' ends.
template <class T, bool ByRow, bool SafeByRow, int Threads, int Items, class F>
SKELETON const T *scanned_parts(const Segments &segments, Tile<Threads, Items> &tile, bool is_safe, const F &f) {
  __shared__ T values[Threads * Items];
  __shared__ bool starts[Threads * Items];
  const auto compute = [&](bool has_ends) {
    const auto row_of = [&](int place) { return has_ends ? tile.row_of(place) : tile.first_row; };
    if (is_safe && tile.size) {
      if (has_ends != SafeByRow) return;
      // With no branch between them, all of a thread's loads are in flight together.
#pragma unroll
      for (int item = 0; item < Items; item++) {
        const int slot = item * Threads + threadIdx.x, place = least(slot, tile.size - 1);
        values[slot] = f.safe_element(row_of(place), tile.first + place);
      }
    } else if (has_ends == ByRow) {
#pragma unroll 1
      for (int place = threadIdx.x; place < tile.size; place += Threads)
        values[place] = f.element(row_of(place), tile.first + place);
    }
  };
  tile.load_ends(segments);
#pragma unroll
  for (int item = 0; item < Items; item++) starts[item * Threads + threadIdx.x] = false;
  compute(false);
  __syncthreads();
#pragma unroll 1
  for (int row = threadIdx.x; row < tile.rows; row += Threads) starts[tile.ends[row]] = true;
  compute(true);
  __syncthreads();
  scan_parts(tile, f, starts, values);
  return values;
}

// The folds of a tile's parts of the rows that cross its edges.
template <class T> struct Edges {
  T entering, leaving;
};

// Finishes the rows that lie within one tile, and leaves the parts of the others in `edges`.
template <int Threads, int Items, bool ByRow, bool SafeByRow, class T, class F, class Sink>
SKELETON void fold_within_tiles(bool is_safe, const Segments &segments, Edges<T> *edges, const F &f, const Sink &sink) {
  Tile<Threads, Items> tile(segments, blockIdx.x);
  const bool is_entered = threadIdx.x == 0 && segments.start(tile.first_row) < tile.first;
  const T *values = scanned_parts<T, ByRow, SafeByRow>(segments, tile, is_safe, f);
#pragma unroll 1
  for (int local = threadIdx.x; local < tile.rows; local += Threads) {
    const int begin = local ? tile.ends[local - 1] : 0, end = tile.ends[local];
    const Index row = tile.first_row + local;
    if (local == 0 && is_entered) {
      if (end) edges[blockIdx.x].entering = values[end - 1];
    } else {
      const T initial = f.initial(row);
      sink(row, f.finish(row, end > begin ? T(f.combine(row, initial, values[end - 1])) : initial));
    }
  }
  if (threadIdx.x == 0 && tile.size && gridDim.x > 1) edges[blockIdx.x].leaving = values[tile.size - 1];
}

// A thread for each tile finishes the row that enters it and ends there. Its warp helps with a long one.
template <int Threads, int Items, class T, class F, class Sink>
SKELETON void fold_across_tiles(const Segments &segments, const Edges<T> *edges, const F &f, const Sink &sink) {
  constexpr int SIZE = Threads * Items;
  const auto fold = [&](Index row, Index from, Index to) {
    const auto op = summing([&](const T &a, const T &b) { return T(f.combine(row, a, b)); },
                            [&](const T &high, const T &low) { return T(f.settle(high, low)); },
                            [&](const T &high, const T &low) { return T(f.residue(high, low)); }, T(f.nothing()));
    auto total = running(edges[from].leaving, op);
    for (Index tile = from + 1; tile < to; tile++) extend(total, edges[tile].leaving, op);
    return total.total(op);
  };
  const Index last = least(thread_index(), pieces<Index>(segments.rows + segments.total, SIZE) - 1);
  const Tile<Threads, Items> tile(segments, last);
  const Index row = tile.first_row, start = segments.start(row), first = (start + row) / SIZE;
  const bool has_row = last == thread_index() && tile.rows && start < tile.first;
  const bool is_long = has_row && last - first >= WARP;
  T total = {};
  if (has_row && !is_long) total = fold(row, first, last);
  for (unsigned waiting = __ballot_sync(ALL_LANES, is_long); waiting; waiting &= waiting - 1) {
    const int owner = __ffs(waiting) - 1, lane = lane_index();
    const Index their_row = from_lane(row, owner), from = from_lane(first, owner), count = from_lane(last, owner) - from;
    const T part = fold(their_row, from + count * lane / WARP, from + count * (lane + 1) / WARP);
    const auto op = [&](const T &a, const T &b) { return T(f.combine(their_row, a, b)); };
    const T whole = from_lane(team_fold(part, lane, WARP, WARP, op), 0);
    if (lane == owner) total = whole;
  }
  if (!has_row) return;
  if (segments.start(row + 1) > tile.first) total = f.combine(row, total, edges[last].entering);
  sink(row, f.finish(row, f.combine(row, f.initial(row), total)));
}

// The fold of the last row that some tiles have elements of. Without any, `row` is -1.
template <class T> struct LastRow {
  Index row;
  T total;
};

// Inclusive, but for the last element of each row unless `ToEnd`. `state` is zeroed, for a `Chain<LastRow<T>>`.
template <int Threads, int Items, bool ToEnd, class T, class F, class Sink>
SKELETON void scan_rows(const Segments &segments, unsigned long long *state, const F &f, const Sink &sink) {
  using Last = LastRow<T>;
  const Index index = claim_tile(state);
  Tile<Threads, Items> tile(segments, index);
  const T *values = scanned_parts<T, true, true>(segments, tile, false, f);
  const auto join = [&](const Last &a, const Last &b) {
    return b.row < 0 ? a : a.row != b.row ? b : Last{b.row, T(f.combine(b.row, a.total, b.total))};
  };
  const Last none = {-1, {}}, own = tile.size ? Last{tile.row_of(tile.size - 1), values[tile.size - 1]} : none;
  // A high part counts only as long as its row goes on.
  const auto high_of = [&](const Last &high, const Last &low) { return high.row == low.row ? high.total : T(f.nothing()); };
  const auto settle = [&](const Last &a, const Last &b) { return Last{b.row, T(f.settle(high_of(a, b), b.total))}; };
  const auto residue = [&](const Last &a, const Last &b) { return Last{b.row, T(f.residue(high_of(a, b), b.total))}; };
  const Last before = Chain<Last>(state, 0, gridDim.x).prefix(index, own, none, summing(join, settle, residue, none));
  const int continued = before.row != tile.first_row ? 0 : tile.rows ? tile.ends[0] : tile.size;
#pragma unroll 1
  for (int place = threadIdx.x; place < tile.size; place += Threads) {
    const Index row = tile.row_of(place);
    if (!ToEnd && tile.first + place + 1 == segments.start(row + 1)) continue;
    const T total = place < continued ? T(f.combine(row, before.total, values[place])) : values[place];
    sink(tile.first + place, f.finish(row, f.combine(row, f.initial(row), total)));
  }
}

}  // namespace skeleton
