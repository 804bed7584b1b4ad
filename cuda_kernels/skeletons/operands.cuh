// What the kernels for contractions share: a block's place in the work, and the operands' way from memory.
//
// A contraction is result[b][i][j] = the fold over k of combine(left(b, i, k), right(b, j, k)). A block makes a tile
// of that, and its operands pass through shared memory in slabs of Depth values of k.
//
// If it `Splits`, k is cut into `parts` ranges of several slabs, each with blocks of its own. The sink then gets
// result[part][b][i][j], without `initial`.
#pragma once
#include "fold.cuh"

namespace skeleton {

// An extent, with what `divided` needs.
struct Divisor {
  Index extent, reciprocal, shift;
};

// Any of b, i, j and k may stand for several axes. This gives their coordinates, from all extents but the first.
template <class... Divisors> SKELETON auto coordinates(Index flat, const Divisors &...given) {
  const Divisor divisors[] = {given...};
  Pack<int, 1 + sizeof...(given)> at;
  unsigned rest = unsigned(flat);
#pragma unroll
  for (int axis = sizeof...(given); axis > 0; axis--) {
    const Divisor &by = divisors[axis - 1];
    const unsigned above = unsigned(divided(rest, by.reciprocal, by.shift));
    at.items[axis] = rest - above * unsigned(by.extent);
    rest = above;
  }
  at.items[0] = rest;
  return at;
}

// This block's tile, and its range of k, which is not empty. A layer is one part of one batch.
struct Share {
  Index layer, batch, first_i, first_j, start, end;
};

// The nth of `count` shares. They go down a Band of rows of tiles before they go across.
template <int Rows, int Columns, int Depth, bool Splits, int Band = 1>
SKELETON Share share_of(Index height, Index width, Index length, Index parts, unsigned nth = blockIdx.x,
                        unsigned count = gridDim.x) {
  const unsigned across = unsigned(pieces<Index>(width, Columns)), down = unsigned(pieces<Index>(height, Rows));
  const unsigned layer = nth / across / down;
  unsigned i = nth / across % down, j = nth % across;
  if constexpr (Band > 1) {
    const unsigned top = i - i % Band, band = least<unsigned>(Band, down - top), within = i % Band * across + j;
    i = top + within % band, j = within / band;
  }
  const Index first_i = Index(i) * Rows, first_j = Index(j) * Columns;
  if constexpr (!Splits) return {layer, layer, first_i, first_j, 0, length};
  const unsigned batches = count / across / down / unsigned(parts);
  const Index part = layer / batches, slabs = pieces<Index>(length, Depth);
  const Index start = part * slabs / parts * Depth, end = least(length, (part + 1) * slabs / parts * Depth);
  return {layer, layer % batches, first_i, first_j, start, end};
}

// A thread's share of one operand's next slab. AlongK says that the operand runs through memory along k.
template <int Side, int Depth, int Threads, bool AlongK, class Read> struct Operand {
  using T = decltype((*static_cast<const Read *>(nullptr))(0, 0, 0));
  static constexpr int TURNS = Side * Depth / Threads;
  static_assert(TURNS * Threads == Side * Depth && Threads % (AlongK ? Depth : Side) == 0, "all threads move as many");

  const Read &read;
  Index batch, start;
  int last;
  T held[TURNS];

  static SKELETON int place(int turn) {
    return AlongK ? threadIdx.x / Depth + turn * (Threads / Depth) : threadIdx.x % Side;
  }
  static SKELETON int level(int turn) {
    return AlongK ? threadIdx.x % Depth : threadIdx.x % Threads / Side + turn * (Threads / Side);
  }

  // Places past the edge repeat the last one, so that the user's code sees real elements only.
  SKELETON void fetch(Index k, int levels) {
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++)
      held[turn] = read(batch, start + least(place(turn), last), k + least(level(turn), levels - 1));
  }
};

// A sink for a result whose axes are not in the order b, i, j. If it is Aligned, neighbours stay neighbours.
template <bool Aligned, class Sink, class Place> struct Rearranged {
  const Sink &sink;
  Place place;

  template <class T, int N> SKELETON void store(Index index, const T (&values)[N]) const {
    if constexpr (Aligned) {
      sink.store(place(index), values);
    } else {
#pragma unroll
      for (int k = 0; k < N; k++) put(sink, place(index + k), values[k]);
    }
  }
};

template <bool Aligned, class Sink, class Place>
SKELETON Rearranged<Aligned, Sink, Place> rearranged(const Sink &sink, Place place) {
  return {sink, place};
}

}  // namespace skeleton
