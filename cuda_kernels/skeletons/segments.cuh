// Rows of any lengths, cut into tiles of equal work; and copying and filtering them.
//
// Write down each row's elements and then a mark for its end, row after row. A tile is a stretch of that
// sequence (the merge path), so neither one huge row nor a million empty ones can hold up a block.
//
//   f.element(row, index)   the element at an index into all rows' elements
//   sink(index, value)      stores a value
#pragma once
#include "lanes.cuh"

namespace skeleton {

struct Segments {
  Index rows, total;
  Index width;  // The length of every row, or -1 if `offsets` has their starts.
  const Index *offsets;
  const Index *tile_rows;  // How many rows end before each tile. One tile alone needs no such table.

  SKELETON Index start(Index row) const { return width < 0 ? offsets[row] : row * width; }
};

// Fills in the table of `tiles` + 1 entries.
template <int Threads>
__global__ void __launch_bounds__(Threads)
    find_tile_rows(Index rows, Index width, const Index *offsets, Index tile_size, Index tiles, Index *tile_rows) {
  const Segments segments = {rows, 0, width, offsets, nullptr};
  const Index tile = thread_index();
  if (tile > tiles) return;
  Index low = 0, high = rows;
  while (low < high) {
    const Index row = (low + high) / 2;
    if (segments.start(row + 1) + row < tile * tile_size)
      low = row + 1;
    else
      high = row;
  }
  tile_rows[tile] = low;
}

// The `size` elements from `first`, and the `rows` rows from `first_row` that end among or right after them.
template <int Threads, int Items> struct Tile {
  static constexpr int SIZE = Threads * Items;
  Index first_row, first;
  int rows, size;
  unsigned short *ends;

  SKELETON Tile(const Segments &segments, Index tile) {
    const Index length = segments.rows + segments.total;
    const bool is_alone = length <= SIZE;
    first_row = is_alone ? 0 : segments.tile_rows[tile];
    rows = int((is_alone ? segments.rows : segments.tile_rows[tile + 1]) - first_row);
    first = tile * SIZE - first_row;
    size = places(tile * SIZE, length, SIZE) - rows;
  }

  // `ends` and `row_of` may be used after the next barrier.
  SKELETON void load_ends(const Segments &segments) {
    __shared__ unsigned short shared_ends[SIZE];
    ends = shared_ends;
#pragma unroll 1
    for (int row = threadIdx.x; row < rows; row += Threads)
      ends[row] = (unsigned short)(segments.start(first_row + row + 1) - first);
  }

  // This has no effects, so it costs nothing where a functor ignores its row.
  SKELETON Index row_of(int place) const {
    int ended = 0;
#pragma unroll 1
    for (int step = rows ? 1 << (31 - __clz(rows)) : 0; step; step >>= 1)
      if (ended + step <= rows && ends[ended + step - 1] <= place) ended += step;
    return first_row + ended;
  }
};

template <int Threads, int Items, class F, class Sink>
SKELETON void copy_rows(const Segments &segments, const F &f, const Sink &sink) {
  Tile<Threads, Items> tile(segments, blockIdx.x);
  tile.load_ends(segments);
  __syncthreads();
#pragma unroll 1
  for (int place = threadIdx.x; place < tile.size; place += Threads)
    sink(tile.first + place, f.element(tile.row_of(place), tile.first + place));
}

// An element's member f0 says whether it is kept. `state` is zeroed, for a `Chain<Index>`.
template <int Threads, int Items, class F, class Sink>
SKELETON void filter_rows(const Segments &segments, unsigned long long *state, Index *offsets, const F &f,
                          const Sink &sink) {
  using Marked = decltype(f.element(0, 0));
  __shared__ Marks<Threads, Items> marks;
  __shared__ Marked elements[Threads * Items];
  const Index index = claim_tile(state);
  Tile<Threads, Items> tile(segments, index);
  tile.load_ends(segments);
  __syncthreads();
#pragma unroll 1
  for (int item = 0; item < Items; item++) {
    const int place = item * Threads + threadIdx.x;
    marks.mark(item, place < tile.size && (elements[place] = f.element(tile.row_of(place), tile.first + place)).f0);
  }
  const Index before = Chain<Index>(state, 0, gridDim.x).prefix(index, marks.count(), 0, Plus());
  for (int place = threadIdx.x; place < tile.size; place += Threads)
    if (marks.has(place)) sink(before + marks.before(place), elements[place]);
  for (int row = threadIdx.x; row < tile.rows; row += Threads)
    offsets[tile.first_row + row + 1] = before + marks.before(tile.ends[row]);
  if (index + threadIdx.x == 0) offsets[0] = 0;
}

}  // namespace skeleton
