// Several passes over each row in one launch: folds and scans whose totals the later passes use, and then the result.
//
// A row stays with one team of threads, so only the first pass reads it from memory. Rows are not empty, their
// length is a multiple of Width, and all threads of a block must make every call.
#pragma once
#include "fold.cuh"

namespace skeleton {

// A thread's share of a row. If it is Partial, chunks past the row's end hold nothing that may be used.
template <class T, int Width, int Chunks, bool Partial> struct Held {
  T items[Chunks][Width];
};

template <class T> constexpr bool IS_PARTIAL = false;
template <class T, int Width, int Chunks> constexpr bool IS_PARTIAL<Held<T, Width, Chunks, true>> = true;

template <class T> SKELETON T value_at(const T &of_row, int, int) { return of_row; }
template <class T, int Width, int Chunks, bool Partial>
SKELETON T value_at(const Held<T, Width, Chunks, Partial> &held, int chunk, int k) {
  return held.items[chunk][k];
}

// A source whose elements also depend on the results of earlier passes. If its axes do not divide into rows and
// columns it is flat, and its rows start `pitch` apart.
template <class Source, class Apply, bool Partial> struct Bound {
  using Input = typename Source::Input;
  using Value = typename Source::Value;
  static constexpr bool PARTIAL = Partial;
  const Source &source;
  Index pitch;
  Apply apply;

  template <int N> SKELETON void fetch(Index row, Index column, Input (&inputs)[N]) const {
    source.fetch(pitch ? 0 : row, row * pitch + column, inputs);
  }
  SKELETON Value operator()(const Input &input, int chunk = 0, int k = 0) const { return apply(input, chunk, k); }
};

template <class Source, class... Values> SKELETON auto bound(const Source &source, Index pitch, Values... values) {
  const auto apply = [&source, values...](const typename Source::Input &input, int chunk, int k) {
    return source(input, value_at(values, chunk, k)...);
  };
  return Bound<Source, decltype(apply), (IS_PARTIAL<Values> || ...)>{source, pitch, apply};
}

// The first lane of each warp gets the fold of what those of the first `count` hold. A Pass may call this once.
template <class Pass, int Warps, class T, class Op> SKELETON T across_warps(T part, int count, const Op &op) {
  __shared__ Words<T> parts[Warps];
  if (lane_index() == 0) parts[warp_index()] = bit_cast<Words<T>>(part);
  __syncthreads();
  return team_fold(bit_cast<T>(parts[least(lane_index(), Warps - 1)]), lane_index(), count, Warps, op);
}

// What both kinds of team do with a source that has one element for each row.
struct RowOwner {
  Index row;
  bool leads;

  template <class Source> SKELETON typename Source::Value own(const Source &source) const {
    return element(source, 0, row);
  }
  template <class Source, class Sink> SKELETON void store_own(const Source &source, const Sink &sink) const {
    if (leads) put(sink, row, own(source));
  }
};

// The threads that keep a row in their registers: a block of several Warps, or else some Lanes of one.
//
// A thread repeats the last elements, or the last row, where it has none of its own. With no branch between them,
// all of its loads are in flight together.
template <int Warps, int Lanes, int Width, int Chunks> struct RowTeam : RowOwner {
  int length, member, start;
  bool has_row;

  SKELETON RowTeam(Index rows, Index row_length)
      : length(int(row_length)), member(threadIdx.x % Lanes), start(Warps > 1 ? warp_index() * WARP * Width * Chunks : 0) {
    const Index wanted = Warps > 1 ? blockIdx.x : Bits64(thread_index()) / Lanes;
    has_row = Warps > 1 || wanted < rows;
    row = has_row ? wanted : rows - 1;
    leads = has_row && member == 0 && start == 0;
  }

  SKELETON int column(int chunk) const { return start + (chunk * Lanes + member) * Width; }
  SKELETON bool has(int chunk) const { return column(chunk) < length; }
  // How many members have a chunk, and how many warps have any.
  SKELETON int holders(int chunk) const { return tile_places(start / Width + chunk * Lanes, length / Width, Lanes); }
  SKELETON int busy_warps() const { return pieces(length, WARP * Width * Chunks); }
  template <class T> SKELETON T from_member(const T &value, int other) const {
    return from_lane(value, lane_index() - member + other);
  }

  template <class Source> SKELETON auto hold(const Source &source) const {
    typename Source::Input inputs[Chunks][Width];
    Held<typename Source::Value, Width, Chunks, Source::PARTIAL> held = {};
#pragma unroll
    for (int chunk = 0; chunk < Chunks; chunk++) source.fetch(row, least(column(chunk), length - Width), inputs[chunk]);
#pragma unroll
    for (int chunk = 0; chunk < Chunks; chunk++)
#pragma unroll
      for (int k = 0; k < Width; k++)
        if (!Source::PARTIAL || has(chunk)) held.items[chunk][k] = source(inputs[chunk][k], chunk, k);
    return held;
  }

  // `initial` and then the parts of the first `count` warps.
  template <class Source, class T, class Op> SKELETON T join(T initial, T part, int count, const Op &op) const {
    if constexpr (Warps > 1) part = across_warps<Source, Warps>(part, count, op);
    part = from_member(part, 0);
    return count ? op(initial, part) : initial;
  }

  // Every member gets the total. Unless the operator Commutes, lanes meet once for each chunk.
  template <bool Commutes, class Source, class Op>
  SKELETON typename Source::Value fold(const Source &source, const Op &op, typename Source::Value initial) const {
    const auto terms = hold(source);
    typename Source::Value part = {};
#pragma unroll
    for (int chunk = 0; chunk < Chunks; chunk++) {
      auto run = terms.items[chunk][0];
#pragma unroll
      for (int k = 1; k < Width; k++)
        if (!Source::PARTIAL || has(chunk)) run = op(run, terms.items[chunk][k]);
      if constexpr (!Commutes) run = team_fold(run, member, holders(chunk), Lanes, op);
      if (chunk == 0) part = run;
      else if (has(chunk) && (Commutes || member == 0)) part = op(part, run);
    }
    if constexpr (Commutes) part = team_fold(part, member, holders(0), Lanes, op);
    return join<Source>(initial, part, Warps > 1 ? busy_warps() : 1, op);
  }

  template <bool Inclusive, class Source, class Op>
  SKELETON auto scan(const Source &source, const Op &op, typename Source::Value carry) const {
    using T = typename Source::Value;
    auto terms = hold(source);
    auto &own = terms.items;
    T below[Chunks], whole[Chunks];
#pragma unroll
    for (int chunk = 0; chunk < Chunks; chunk++) {
#pragma unroll
      for (int k = 1; k < Width; k++)
        if (has(chunk)) own[chunk][k] = op(own[chunk][k - 1], own[chunk][k]);
      const T through = team_scan(own[chunk][Width - 1], member, holders(chunk), Lanes, op);
      below[chunk] = from_below(through, 1);
      whole[chunk] = from_member(through, Lanes - 1);
    }
    if constexpr (Warps > 1) {
      // Only a full warp has a later one that needs its total.
      T part = whole[0];
#pragma unroll
      for (int chunk = 1; chunk < Chunks; chunk++)
        if (warp_index() + 1 < busy_warps()) part = op(part, whole[chunk]);
      carry = join<Source>(carry, part, holders(0) ? warp_index() : 0, op);
    }
    Held<T, Width, Chunks, true> totals = {};
#pragma unroll
    for (int chunk = 0; chunk < Chunks; chunk++) {
      if (!has(chunk)) continue;
      if (chunk) carry = op(carry, whole[chunk - 1]);
      const T before = member ? op(carry, below[chunk]) : carry;
#pragma unroll
      for (int k = 0; k < Width; k++)
        totals.items[chunk][k] = Inclusive || k ? op(before, own[chunk][greatest(k - !Inclusive, 0)]) : before;
    }
    return totals;
  }

  template <class Source, class Sink> SKELETON void store_row(const Source &source, const Sink &sink) const {
    const auto values = hold(source);
#pragma unroll
    for (int chunk = 0; chunk < Chunks; chunk++)
      if (has_row && has(chunk)) sink.store(row * length + column(chunk), values.items[chunk]);
  }
};

// A block with a row that is too long for its registers. Later passes find much of it in the cache.
template <int Warps, int, int Width, int Chunks> struct LongRowTeam : RowOwner {
  static constexpr int STEP = Warps * WARP * Width;
  int length;

  SKELETON LongRowTeam(Index, Index row_length) : RowOwner{blockIdx.x, threadIdx.x == 0}, length(int(row_length)) {}

  // Calls visit(column, values) for each of the thread's runs.
  template <class Source, class Visit> SKELETON void for_each_run(const Source &source, const Visit &visit) const {
    for (int first = threadIdx.x * Width; first < length; first += Chunks * STEP) {
      typename Source::Input inputs[Chunks][Width];
#pragma unroll
      for (int chunk = 0; chunk < Chunks; chunk++)
        source.fetch(row, least(first + chunk * STEP, length - Width), inputs[chunk]);
#pragma unroll
      for (int chunk = 0; chunk < Chunks; chunk++) {
        typename Source::Value values[Width];
#pragma unroll
        for (int k = 0; k < Width; k++) values[k] = source(inputs[chunk][k]);
        if (first + chunk * STEP < length) visit(first + chunk * STEP, values);
      }
    }
  }

  template <bool Commutes, class Source, class Op>
  SKELETON typename Source::Value fold(const Source &source, const Op &op, typename Source::Value initial) const {
    using T = typename Source::Value;
    T part = {};
    int count = Warps;
    if constexpr (Commutes) {
      for_each_run(source, [&](int column, const T (&values)[Width]) {
        T run = values[0];
#pragma unroll
        for (int k = 1; k < Width; k++) run = op(run, values[k]);
        part = column < STEP ? run : op(part, run);
      });
      part = team_fold(part, lane_index(), WARP, WARP, op);
    } else {
      const int span = pieces(length, STEP * Chunks) * WARP * Width * Chunks, start = warp_index() * span;
      if (start < length) part = fold_range<Width, Chunks>(source, row, start, least(start + span, length), WARP, true, op);
      count = pieces(length, span);
    }
    return op(initial, from_lane(across_warps<Source, Warps>(part, count, op), 0));
  }

  template <class Source, class Sink> SKELETON void store_row(const Source &source, const Sink &sink) const {
    for_each_run(source, [&](int column, const typename Source::Value (&values)[Width]) {
      sink.store(row * length + column, values);
    });
  }
};

}  // namespace skeleton
