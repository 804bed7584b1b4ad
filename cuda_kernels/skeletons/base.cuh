// What all skeletons share: wide accesses, and warp operations on values of any type.
//
// A skeleton is the body of a kernel, as a template over generated functors. Most read a source and
// write a sink, and see an array as rows of equal length; a flat skeleton sees the single row 0.
//
//   Source::Input                          all that one element needs from memory, and its position
//   Source::Value                          an element
//   source.fetch(row, column, inputs[N])   the inputs of N neighbours, with wide loads where it can
//   source(input)                          the element, with every fused producer applied
//   source.attempt(holds, input)           if it is HASTY: the same with no retry in f64, unless it clears `holds`
//   sink.store(index, values[N])           N neighbours, by flat index, through every fused consumer
//
// `column` is always a multiple of N. Fetching is apart from computing so that a thread has all of its
// loads in flight before the first branch of the user's code.
//
// An operator is associative, but has no known identity and need not commute. It is applied only to
// neighbouring ranges of real elements, never to padding, in an order that the shape alone decides.
#pragma once

#define SKELETON __device__ __forceinline__

namespace skeleton {

using Index = long long;
using Bits64 = unsigned long long;
constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffu;

template <class T> SKELETON T least(T a, T b) { return b < a ? b : a; }
template <class T> SKELETON T greatest(T a, T b) { return a < b ? b : a; }
template <class T> SKELETON T pieces(T total, T size) { return (total + size - 1) / size; }
SKELETON int lane_index() { return threadIdx.x % WARP; }
SKELETON int warp_index() { return threadIdx.x / WARP; }
SKELETON Index thread_index() { return blockIdx.x * Index(blockDim.x) + threadIdx.x; }

// The quotient of a number below 2^31 by a divisor of at most 2^shift, and over half that. The reciprocal is
// 2^(31 + shift) / divisor rounded down, plus one.
SKELETON Index divided(Index number, Index reciprocal, Index shift) {
  return __umulhi(2 * unsigned(number), unsigned(reciprocal)) >> unsigned(shift);
}

// How many of the `size` places from `start` lie before `end`.
SKELETON int places(Index start, Index end, int size) {
  return int(greatest<Index>(0, least<Index>(end - start, size)));
}

// The same within a tile.
SKELETON int tile_places(int start, int end, int size) { return least(greatest(end - start, 0), size); }

template <class To, class From> SKELETON To bit_cast(From from) {
  To to = {};
  memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

// N elements, aligned for the widest access that their size allows.
template <class T, int N> struct alignas((sizeof(T) * N) % 16 ? (sizeof(T) * N) & -(sizeof(T) * N) : 16) Pack {
  T items[N];
};

// A host compiler may assume that a pack and its items are never the same memory.
#ifdef SCHEMECU_CPU
constexpr bool WIDE_ACCESSES = false;
#else
constexpr bool WIDE_ACCESSES = true;
#endif

template <bool Aligned, int N, class T> SKELETON Pack<T, N> load(const T *from) {
  Pack<T, N> pack;
  if constexpr (Aligned && WIDE_ACCESSES) {
    pack = *reinterpret_cast<const Pack<T, N> *>(from);
  } else {
#pragma unroll
    for (int k = 0; k < N; k++) pack.items[k] = from[k];
  }
  return pack;
}

template <bool Aligned, int N, class T> SKELETON void store(T *to, const Pack<T, N> &pack) {
  if constexpr (Aligned && WIDE_ACCESSES) {
    *reinterpret_cast<Pack<T, N> *>(to) = pack;
  } else {
#pragma unroll
    for (int k = 0; k < N; k++) to[k] = pack.items[k];
  }
}

// The type I holds the number of any row and of any column.
template <int Rank, class I> struct Position {
  Index flat;
  I axes[Rank ? Rank : 1];
};

// A shape, whose first RowRank axes number the rows. A kernel pays only for the coordinates that it uses.
template <int Rank, int RowRank, class I> struct Grid {
  Index extents[Rank ? Rank : 1];

  SKELETON Position<Rank, I> locate(Index row, Index column) const {
    Position<Rank, I> at = {row};
#pragma unroll
    for (int axis = RowRank; axis < Rank; axis++) at.flat *= extents[axis];
    at.flat += column;
    I rests[] = {I(row), I(column)};
#pragma unroll
    for (int axis = Rank - 1; axis >= 0; axis--) {
      I &rest = rests[axis >= RowRank];
      const I above = axis == RowRank || axis == 0 ? 0 : rest / I(extents[axis]);
      at.axes[axis] = rest - above * I(extents[axis]);
      rest = above;
    }
    return at;
  }

  // To the next column, without dividing. If it Stays within the last axis, the other coordinates do not change.
  template <bool Stays> SKELETON void advance(Position<Rank, I> &at) const {
    at.flat++;
    bool carry = true;
#pragma unroll
    for (int axis = Rank - 1; axis >= RowRank; axis--) {
      at.axes[axis] += carry;
      carry = !Stays && axis > RowRank && at.axes[axis] == I(extents[axis]);
      if (carry) at.axes[axis] = 0;
    }
  }
};

template <class Source, class = void> constexpr bool HASTY = false;
template <class Source> constexpr bool HASTY<Source, typename Source::Hasty> = true;

template <class Source> SKELETON typename Source::Value element(const Source &source, Index row, Index column) {
  typename Source::Input input[1];
  source.fetch(row, column, input);
  return source(input[0]);
}

template <class Sink, class T> SKELETON void put(const Sink &sink, Index index, const T &value) {
  const T values[1] = {value};
  sink.store(index, values);
}

// The first `count` of N neighbours.
template <int N, class Source>
SKELETON void fetch_some(const Source &source, Index row, Index column, int count,
                         typename Source::Input (&inputs)[N]) {
  if (count == N) return source.fetch(row, column, inputs);
#pragma unroll
  for (int k = 0; k < N; k++) {
    typename Source::Input one[1] = {};
    if (k < count) source.fetch(row, column + k, one);
    inputs[k] = one[0];
  }
}

template <int N, class Sink, class T>
SKELETON void store_some(const Sink &sink, Index index, int count, const T (&values)[N]) {
  if (count == N) return sink.store(index, values);
#pragma unroll
  for (int k = 0; k < N; k++)
    if (k < count) put(sink, index + k, values[k]);
}

template <class T> struct Words {
  static constexpr int count = (sizeof(T) + 3) / 4;
  unsigned items[count];
};

template <class T, class Move> SKELETON T by_words(const T &value, Move move) {
  auto words = bit_cast<Words<T>>(value);
#pragma unroll
  for (int k = 0; k < Words<T>::count; k++) words.items[k] = move(words.items[k]);
  return bit_cast<T>(words);
}

template <class T> SKELETON T from_lane(const T &value, int lane) {
  return by_words(value, [=](unsigned word) { return __shfl_sync(ALL_LANES, word, lane); });
}

template <class T> SKELETON T from_above(const T &value, int distance) {
  return by_words(value, [=](unsigned word) { return __shfl_down_sync(ALL_LANES, word, distance); });
}

template <class T> SKELETON T from_below(const T &value, int distance) {
  return by_words(value, [=](unsigned word) { return __shfl_up_sync(ALL_LANES, word, distance); });
}

// A team is `lanes` neighbouring lanes, a power of two, of which the first `count` hold a value.
// Its first member gets their fold. The whole warp must call.
template <class T, class Op> SKELETON T team_fold(T value, int member, int count, int lanes, const Op &op) {
#pragma unroll
  for (int distance = 1; distance < lanes; distance *= 2) {
    const T next = from_above(value, distance);
    if (member + distance < count) value = op(value, next);
  }
  return value;
}

// Each member gets the fold of the values up to its own.
template <class T, class Op> SKELETON T team_scan(T value, int member, int count, int lanes, const Op &op) {
#pragma unroll
  for (int distance = 1; distance < lanes; distance *= 2) {
    const T previous = from_below(value, distance);
    if (member >= distance && member < count) value = op(previous, value);
  }
  return value;
}

// What another block of this launch wrote, past this processor's cache.
template <class T> SKELETON T read_fresh(const Words<T> *from) {
  Words<T> words;
#pragma unroll
  for (int k = 0; k < Words<T>::count; k++) words.items[k] = static_cast<const volatile unsigned *>(from->items)[k];
  return bit_cast<T>(words);
}

struct Plus {
  template <class T> SKELETON T operator()(T a, T b) const { return a + b; }
};

}  // namespace skeleton
