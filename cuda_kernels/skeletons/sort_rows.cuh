// A stable sort of short rows, in one launch: a bitonic network over keys that carry their columns.
//
// A block has Threads * Items slots. Each row gets a power of two of them, and each thread holds Items neighbours
// in registers. Slots that lie further apart meet through shared memory.
#pragma once
#include "sort_keys.cuh"

namespace skeleton {

// The column breaks ties. It also puts a row's spare slots, which have the largest key, behind its last element.
template <class Bits> struct alignas(2 * sizeof(Bits)) RowEntry {
  Bits key;
  unsigned column;

  SKELETON bool operator<(const RowEntry &other) const {
    if constexpr (sizeof(Bits) == 4) return (Bits64(key) << 32 | column) < (Bits64(other.key) << 32 | other.column);
    else return (key < other.key) | ((key == other.key) & (column < other.column));
  }
};

// Orders each entry with the one whose place differs from its own by the bits of Mask.
template <int Mask, int Items, class Entry> SKELETON void order_pairs(Entry (&entries)[Items]) {
#pragma unroll
  for (int low = 0; low < Items; low++) {
    if ((low ^ Mask) < low) continue;
    const Entry a = entries[low], b = entries[low ^ Mask];
    const bool swaps = b < a;
    entries[low] = swaps ? b : a;
    entries[low ^ Mask] = swaps ? a : b;
  }
}

// Sorts bitonic runs of Size entries.
template <int Size, int Items, class Entry> SKELETON void sort_bitonic(Entry (&entries)[Items]) {
  if constexpr (Size > 1) {
    order_pairs<Size / 2>(entries);
    sort_bitonic<Size / 2>(entries);
  }
}

// Sorts runs of Size entries, or of `slots` if those are fewer.
template <int Size, int Items, class Entry> SKELETON void sort_runs(Entry (&entries)[Items], int slots) {
  if constexpr (Size > 1) {
    sort_runs<Size / 2>(entries, slots);
    if (Size > slots) return;
    order_pairs<Size - 1>(entries);
    sort_bitonic<Size / 2>(entries);
  }
}

// Each row gets 2^bits slots. The results are the sorted keys; or, if Tracked, the places that those came from.
template <int Threads, int Items, bool Tracked, class Key, class Result>
__global__ void __launch_bounds__(Threads)
    sort_rows(Index rows, Index length, Index bits, const Key *__restrict__ keys, Result *__restrict__ results) {
  using Bits = decltype(ordered(Key()));
  using Entry = RowEntry<Bits>;
  // The padding spares the last, transposed read its bank conflicts.
  extern __shared__ __align__(16) char sort_memory[];
  const auto exchanged = reinterpret_cast<Entry(*)[Threads + 2]>(sort_memory);
  static_assert(sizeof(Entry) == 2 * (sizeof(Key) > 4 ? sizeof(Key) : 4), "sorting.py allows for this size");
  const int slot_bits = int(bits), slots = 1 << slot_bits, thread = threadIdx.x;
  const Index first_row = Index(blockIdx.x) * (Threads * Items >> slot_bits);
  const int present = places(first_row, rows, Threads * Items >> slot_bits), width = int(length);
  const Index start = first_row * width;

  Entry mine[Items];
#pragma unroll
  for (int k = 0; k < Items; k++) {
    const int slot = thread * Items + k, row = slot >> slot_bits, column = slot & (slots - 1);
    const bool is_real = row < present && column < width;
    mine[k] = {is_real ? ordered(keys[start + row * width + column]) : ~Bits(0), unsigned(column)};
  }
  const auto publish = [&] {
    __syncthreads();
#pragma unroll
    for (int k = 0; k < Items; k++) exchanged[k][thread] = mine[k];
    __syncthreads();
  };

  sort_runs<Items>(mine, slots);
#pragma unroll 1
  for (int team = 2; team * Items <= slots; team *= 2) {
#pragma unroll 1
    for (int distance = team / 2; distance; distance /= 2) {
      // Two sorted runs become bitonic ones if the first is compared with the second in reverse.
      const bool reverses = 2 * distance == team, is_lower = !(thread & distance);
      const int partner = thread ^ (reverses ? team - 1 : distance);
      publish();
#pragma unroll
      for (int k = 0; k < Items; k++) {
        const Entry theirs = exchanged[reverses ? Items - 1 - k : k][partner];
        if ((theirs < mine[k]) == is_lower) mine[k] = theirs;
      }
    }
    sort_bitonic<Items>(mine);
  }

  publish();
#pragma unroll
  for (int k = 0; k < Items; k++) {
    const int slot = k * Threads + thread, row = slot >> slot_bits, column = slot & (slots - 1);
    if (row >= present || column >= width) continue;
    const Index row_start = start + row * width, origin = row_start + exchanged[slot % Items][slot / Items].column;
    if constexpr (Tracked) results[row_start + column] = origin;
    else results[row_start + column] = keys[origin];
  }
}

}  // namespace skeleton
