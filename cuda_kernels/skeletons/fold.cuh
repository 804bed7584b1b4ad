// Folds along rows: long ones, short ones, and ones whose elements lie far apart in memory.
#pragma once
#include "running.cuh"

namespace skeleton {

// The fold of `count` neighbours, at least one, by one thread.
template <class Source, class Op>
SKELETON typename Source::Value fold_run(const Source &source, Index row, Index column, int count, const Op &op) {
  auto total = element(source, row, column);
#pragma unroll 1
  for (int k = 1; k < count; k++) total = op(total, element(source, row, column + k));
  return total;
}

// The same, of inputs that have been fetched.
template <int N, class Source, class Op>
SKELETON typename Source::Value fold_inputs(const Source &source, Index row, Index column,
                                            const typename Source::Input (&inputs)[N], const Op &op) {
  typename Source::Value values[N];
  bool holds = true;
#pragma unroll
  for (int k = 0; k < N; k++) {
    if constexpr (HASTY<Source> && N > 1) values[k] = source.attempt(holds, inputs[k]);
    else values[k] = source(inputs[k]);
  }
  if (__builtin_expect(!holds, 0)) return fold_run(source, row, column, N, op);
#pragma unroll
  for (int k = 1; k < N; k++) values[0] = op(values[0], values[k]);
  return values[0];
}

// A team's first member gets the fold of the columns from `start` to `end`, of which there are some.
// All teams of a warp must have as many; one that is not `active` only keeps the others company.
// If the operator commutes, each member keeps a total of its own, and the team meets only at the end.
// Otherwise it meets for each chunk; or once for them all, if a member's chunks are Adjacent.
template <int Width, int Chunks, bool Commutes = false, bool Adjacent = false, class Source, class Op>
SKELETON typename Source::Value fold_range(const Source &source, Index row, Index start, Index end, int lanes,
                                           bool active, const Op &op) {
  using T = typename Source::Value;
  const int member = threadIdx.x & (lanes - 1), step = lanes * Width;
  auto total = running(T{}, op);
  const auto add = [&](Index column, const T &part) {
    if (column == start) total.low = part;
    else extend(total, part, op);
  };
  const auto holders = [&](Index column) { return active ? pieces(places(column, end, step), Width) : 0; };
  Index column = start;
#pragma unroll 1
  for (; column + Chunks * step <= end; column += Chunks * step) {
    typename Source::Input inputs[Chunks][Width];
    T parts[Chunks] = {};
    const auto first = [&](int chunk) {
      return column + (Adjacent ? member * Chunks + chunk : chunk * lanes + member) * Width;
    };
    if (active) {
#pragma unroll
      for (int chunk = 0; chunk < Chunks; chunk++) source.fetch(row, first(chunk), inputs[chunk]);
#pragma unroll
      for (int chunk = 0; chunk < Chunks; chunk++) parts[chunk] = fold_inputs(source, row, first(chunk), inputs[chunk], op);
    }
    if constexpr (!Commutes && !Adjacent) {
#pragma unroll
      for (int chunk = 0; chunk < Chunks; chunk++)
        parts[chunk] = team_fold(parts[chunk], member, active ? lanes : 0, lanes, op);
    }
    if (active && (Commutes || Adjacent || member == 0)) {
#pragma unroll
      for (int chunk = 1; chunk < Chunks; chunk++) parts[0] = op(parts[0], parts[chunk]);
    }
    if constexpr (Adjacent) parts[0] = team_fold(parts[0], member, active ? lanes : 0, lanes, op);
    if (active && (Commutes || member == 0)) add(column, parts[0]);
  }
#pragma unroll 1
  for (; column < end; column += step) {
    const Index mine = column + member * Width;
    const int count = active ? places(mine, end, Width) : 0;
    T part = {};
    if (count == Width) {
      typename Source::Input inputs[Width];
      source.fetch(row, mine, inputs);
      part = fold_inputs(source, row, mine, inputs, op);
    } else if (count) {
      part = fold_run(source, row, mine, count, op);
    }
    if constexpr (!Commutes) part = team_fold(part, member, holders(column), lanes, op);
    if (count && (Commutes || member == 0)) add(column, part);
  }
  if constexpr (Commutes) return team_fold(total.total(op), member, holders(start), lanes, op);
  else return total.total(op);
}

// Thread 0 gets the fold of what the first lanes of the first `count` warps hold.
template <int Threads, class T, class Op> SKELETON T fold_warps(T value, int count, const Op &op) {
  __shared__ T totals[Threads / WARP];
  if (lane_index() == 0) totals[warp_index()] = value;
  __syncthreads();
  if (threadIdx.x == 0) {
#pragma unroll 1
    for (int warp = 1; warp < count; warp++) value = op(value, totals[warp]);
  }
  return value;
}

// Each row, not empty, is shared by `blocks` blocks, whose warps take `span` columns each. With more than
// one, they leave their totals in `state`, and the last to arrive folds those. It starts with a counter for
// each row, which is zero before and after.
template <int Threads, int Width, int Chunks, bool Commutes, bool Adjacent, class Source, class Op, class Sink>
SKELETON void fold_long(Index rows, Index length, Index span, int blocks, unsigned *state,
                        const Source &source, const Op &op, typename Source::Value initial, const Sink &sink) {
  using T = typename Source::Value;
  constexpr int WARPS = Threads / WARP;
  // Neighbouring blocks take the same columns, so rows that interleave in memory meet in the cache.
  const Index row = blockIdx.x % unsigned(rows), block = blockIdx.x / unsigned(rows);
  const Index block_start = block * WARPS * span, start = block_start + warp_index() * span;
  T total = {};
  if (start < length)
    total = fold_range<Width, Chunks, Commutes, Adjacent>(source, row, start, least(start + span, length), WARP, true, op);
  total = fold_warps<Threads>(total, int(least<Index>(WARPS, pieces(length - block_start, span))), op);

  if (blocks > 1) {
    __shared__ bool last;
    Words<T> *totals = reinterpret_cast<Words<T> *>(state + rows) + row * blocks;
    if (threadIdx.x == 0) {
      totals[block] = bit_cast<Words<T>>(total);
      __threadfence();
      last = atomicAdd(state + row, 1u) == unsigned(blocks - 1);
      __threadfence();
    }
    __syncthreads();
    if (!last) return;
    if (threadIdx.x == 0) state[row] = 0;
    const int each = pieces(blocks, Threads), first = threadIdx.x * each;
    const int count = places(first, blocks, each), holders = pieces(blocks, each);
    if (count) total = read_fresh(totals + first);
#pragma unroll 4
    for (int k = 1; k < count; k++) total = op(total, read_fresh(totals + first + k));
    total = team_fold(total, lane_index(), places(warp_index() * WARP, holders, WARP), WARP, op);
    total = fold_warps<Threads>(total, pieces(holders, WARP), op);
  }
  if (threadIdx.x == 0) put(sink, row, op(initial, total));
}

// Each row, not empty, is folded by a team of 2^lane_bits lanes.
template <int Width, int Chunks, bool Commutes, bool Adjacent, class Source, class Op, class Sink>
SKELETON void fold_short(Index rows, Index length, int lane_bits, const Source &source, const Op &op,
                         typename Source::Value initial, const Sink &sink) {
  const int lanes = 1 << lane_bits;
  const Index row = thread_index() >> lane_bits;
  const auto total = fold_range<Width, Chunks, Commutes, Adjacent>(source, row, 0, length, lanes, row < rows, op);
  if (row < rows && (threadIdx.x & (lanes - 1)) == 0) put(sink, row, op(initial, total));
}

// Partial totals, in layers of `size`: the sink of one launch, and the source of `fold_strided` in the next.
template <class T> struct Layers {
  using Input = T;
  using Value = T;
  unsigned *words;
  Index size;

  template <int N> SKELETON void store(Index index, const T (&values)[N]) const {
#pragma unroll
    for (int k = 0; k < N; k++) reinterpret_cast<Words<T> *>(words)[index + k] = bit_cast<Words<T>>(values[k]);
  }
  template <int N> SKELETON void fetch(Index index, Index layer, T (&inputs)[N]) const {
#pragma unroll
    for (int k = 0; k < N; k++)
      inputs[k] = bit_cast<T>(reinterpret_cast<const Words<T> *>(words)[(layer + k) * size + index]);
  }
  SKELETON T operator()(const T &input) const { return input; }
};

// The fold of the columns from `start` to `end`, of which there are some, by one thread.
template <int Chunks, class Source, class Op>
SKELETON typename Source::Value fold_span(const Source &source, Index row, Index start, Index end, const Op &op) {
  constexpr int TURNS_TO_SPILL = 64;
  auto total = running(typename Source::Value{}, op);
  Index column = start;
  const auto add = [&](const typename Source::Value &part) { total.low = column == start ? part : op(total.low, part); };
  while (column + Chunks <= end) {
    const Index stop = least(end, column + TURNS_TO_SPILL * Chunks);
#pragma unroll 1
    do {
      typename Source::Input inputs[Chunks];
      source.fetch(row, column, inputs);
      add(fold_inputs(source, row, column, inputs, op));
    } while ((column += Chunks) + Chunks <= stop);
    total.spill(op);
  }
  if (column < end) add(fold_run(source, row, column, int(end - column), op));
  return total.total(op);
}

// For rows that lie side by side in memory. A block takes `lanes` neighbouring rows, and Threads / lanes spans of each.
// If it Splits, further blocks take the further spans, and the sink gets a layer from each, without `initial`.
template <int Threads, int Chunks, bool Splits, class Source, class Op, class Sink>
SKELETON void fold_strided(Index rows, Index length, Index span, unsigned lanes, unsigned across, const Source &source,
                           const Op &op, typename Source::Value initial, const Sink &sink) {
  using T = typename Source::Value;
  __shared__ Words<T> totals[Threads];
  const unsigned parts = Threads / lanes, part = threadIdx.x / lanes, layer = Splits ? blockIdx.x / across : 0;
  const Index row = Index(blockIdx.x - layer * across) * lanes + (threadIdx.x - part * lanes);
  const Index start = (Index(layer) * parts + part) * span;
  const bool has_span = part < parts && row < rows && start < length;
  T total = {};
  if (has_span) total = fold_span<Chunks>(source, row, start, least(start + span, length), op);
#pragma unroll 1
  for (unsigned distance = 1; distance < parts; distance *= 2) {
    const unsigned place = part & (2 * distance - 1);
    if (place == distance) totals[threadIdx.x] = bit_cast<Words<T>>(total);
    __syncthreads();
    if (place == 0 && has_span && part + distance < parts && start + distance * span < length)
      total = op(total, bit_cast<T>(totals[threadIdx.x + distance * lanes]));
  }
  if (has_span && part == 0) put(sink, layer * rows + row, Splits ? total : op(initial, total));
}

}  // namespace skeleton
