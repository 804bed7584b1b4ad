// target[index] = op(target[index], value) for many pairs at once, for any commutative operator.
//
// Contention is taken out in two steps. Lanes of a warp that share a popular index combine their values.
// Then each block gathers values in a table in shared memory, whose slots go to the first index that asks;
// a small target gets several copies there. Only what finds no slot, and the table at the end, goes to memory.
#pragma once
#include "atomics.cuh"

namespace skeleton {

// Three ways to update memory; a generated kernel picks the cheapest that suits its type and operator.
// The first is the device's own atomic functions, of atomics.cuh. This is the second, for one number of 4 or 8 bytes.
template <class Bits, class T, class Op> SKELETON void update_by_swapping(T *cell, T value, const Op &op) {
  Bits *bits = reinterpret_cast<Bits *>(cell);
  Bits seen = *static_cast<volatile Bits *>(bits);
  for (;;) {
    const Bits expected = seen, wanted = bit_cast<Bits>(T(op(bit_cast<T>(seen), value)));
    if (wanted == expected || (seen = atomicCAS(bits, expected, wanted)) == expected) return;
  }
}

// The third is for anything else. `change` must use volatile accesses.
template <class Change> SKELETON void update_under_lock(unsigned *lock, const Change &change) {
  for (bool done = false; !done;) {
    if (atomicCAS(lock, 0u, 1u) == 0) {
      __threadfence();
      change();
      __threadfence();
      atomicExch(lock, 0u);
      done = true;
    }
  }
}

// Leaves one lane `live` for each index that many lanes hold, as far as that pays.
template <class T, class Op> SKELETON void combine_in_warp(Index index, T &value, bool &live, const Op &op) {
  constexpr int POPULAR = 4;
  const int lane = lane_index();
  unsigned rest = __ballot_sync(ALL_LANES, live);
  for (int misses = 0; rest && misses < 2;) {
    const int leader = __ffs(rest) - 1;
    const bool same = index == from_lane(index, leader) && live;
    const unsigned peers = __ballot_sync(ALL_LANES, same);
    rest &= ~peers;
    if (__popc(peers) < POPULAR) {
      misses++;
      continue;
    }
    // Each round, a peer takes in the next one that is left, and every second one drops out.
    int rank = __popc(peers & ((1u << lane) - 1));
    for (unsigned left = peers; left & (left - 1); rank >>= 1) {
      const unsigned above = left & ~(~0u >> (WARP - 1 - lane));
      const T other = from_lane(value, above ? __ffs(above) - 1 : lane);
      const bool stays = (left >> lane & 1) && !(rank & 1);
      if (stays && above) value = op(value, other);
      left = __ballot_sync(ALL_LANES, stays);
    }
    if (same && lane != leader) live = false;
  }
}

template <class T, int Slots> struct ScatterTable {
  static constexpr unsigned EMPTY = 0, BUSY = 1;
  // An even number that tells apart the indices that share the slot, plus BUSY during an update.
  unsigned tags[Slots];
  Words<T> values[Slots];

  template <class Op> SKELETON bool add(int slot, unsigned tag, T value, const Op &op) {
    volatile unsigned *state = tags + slot;
    for (;;) {
      const unsigned seen = *state;
      if (seen != EMPTY && (seen & ~BUSY) != tag) return false;
      if (seen & BUSY || atomicCAS(tags + slot, seen, tag | BUSY) != seen) continue;
      __threadfence_block();
      values[slot] = bit_cast<Words<T>>(seen == EMPTY ? value : T(op(read_fresh(values + slot), value)));
      __threadfence_block();
      *state = tag;
      return true;
    }
  }
};

// The inputs of the first `count` of N neighbours. An element of `targets` is one more than an index, or 0 if that
// was refused.
template <int N, class Targets, class Values> struct Pairs {
  typename Targets::Input target_inputs[N];
  typename Values::Input value_inputs[N];
  int count;

  SKELETON Pairs(Index first, int count, const Targets &targets, const Values &values) : count(count) {
    fetch_some(targets, 0, first, count, target_inputs);
    fetch_some(values, 0, first, count, value_inputs);
  }

  template <class Visit> SKELETON void each(const Targets &targets, const Values &values, const Visit &visit) const {
#pragma unroll
    for (int k = 0; k < N; k++) {
      const Index index = k < count ? targets(target_inputs[k]) - 1 : -1;
      visit(index, index >= 0 ? values(value_inputs[k]) : typename Values::Value{});
    }
  }
};

// Any grid will do. Whole warps call `visit(index, value)` together, with a negative index in the lanes that have
// no pair. A histogram is bound by its instructions, so whole tiles are spared the tests for the end. Each is
// fetched while the one before is visited.
template <int Threads, int Width, class Targets, class Values, class Visit>
SKELETON void for_each_pair(Index size, const Targets &targets, const Values &values, const Visit &visit) {
  constexpr int TILE = Threads * Width;
  const Index step = gridDim.x * Index(TILE);
  Index start = blockIdx.x * Index(TILE);
  if constexpr (Width > 1) {
    if (start + TILE <= size) {
      Pairs<Width, Targets, Values> next(start + threadIdx.x * Width, Width, targets, values);
#pragma unroll 1
      for (bool has_more = true; has_more;) {
        const auto now = next;
        start += step;
        has_more = start + TILE <= size;
        if (has_more) next = {start + threadIdx.x * Width, Width, targets, values};
        now.each(targets, values, visit);
      }
    }
  }
#pragma unroll 1
  for (; start < size; start += Width > 1 ? Threads : step)
    Pairs<1, Targets, Values>(start + threadIdx.x, start + threadIdx.x < size, targets, values).each(targets, values, visit);
}

// The table holds 2^copy_bits copies of the target, which must fit if there is more than one.
template <int Threads, int Width, int Slots, class Targets, class Values, class Op, class Update>
SKELETON void scatter(Index size, int copy_bits, const Targets &targets, const Values &values, const Op &op,
                      const Update &update) {
  using T = typename Values::Value;
  __shared__ ScatterTable<T, Slots> table;
  const int copies = 1 << copy_bits;
  for (int slot = threadIdx.x; slot < Slots; slot += Threads) table.tags[slot] = table.EMPTY;
  __syncthreads();

  for_each_pair<Threads, Width>(size, targets, values, [&](Index index, T value) {
    bool live = index >= 0;
    if (copies < WARP) combine_in_warp(index, value, live, op);
    const unsigned long long key = (unsigned long long)index << copy_bits | (threadIdx.x & (copies - 1));
    if (live && !table.add(int(key % Slots), 2 * unsigned(key / Slots + 1), value, op)) update(index, value);
  });

  for (int distance = 1; distance < copies; distance *= 2) {
    __syncthreads();
    for (int slot = threadIdx.x * 2 * distance; slot < Slots; slot += Threads * 2 * distance)
      if (const unsigned tag = table.tags[slot + distance])
        table.add(slot, tag, bit_cast<T>(table.values[slot + distance]), op);
  }
  __syncthreads();
  for (int slot = threadIdx.x << copy_bits; slot < Slots; slot += Threads << copy_bits)
    if (const unsigned tag = table.tags[slot])
      update((Index(tag / 2 - 1) * Slots + slot) >> copy_bits, bit_cast<T>(table.values[slot]));
}

// For a target that fits in the table, and an operator that is one of the device's atomic functions. That has
// an identity, so slots need neither tags nor locks.
template <int Threads, int Width, int Slots, class Atomic, bool Rows, class Targets, class Values, class Op,
          class Update>
SKELETON void scatter_dense(Index size, int copy_bits, const Targets &targets, const Values &values, const Op &op,
                            typename Values::Value identity, const Update &update) {
  using T = typename Values::Value;
  __shared__ T table[Slots];
  const int copies = 1 << copy_bits;
  // Lanes with values of Rows are a power of two apart, and would all meet in one bank.
  const auto cell = [&](int index, int copy) {
    constexpr int BITS = sizeof(T) > 8 ? 3 : 4;
    const int slot = index << copy_bits | (copy & (copies - 1));
    return table + (Rows ? slot ^ ((slot >> BITS ^ slot >> 2 * BITS) & ((1 << BITS) - 1)) : slot);
  };
  for (int slot = threadIdx.x; slot < Slots; slot += Threads) table[slot] = identity;
  __syncthreads();
  for_each_pair<Threads, Width>(size, targets, values, [&](Index index, T value) {
    if (index >= 0) Atomic::gather(cell(int(index), threadIdx.x), value, op);
  });
  __syncthreads();
  for (int index = threadIdx.x; index < Slots >> copy_bits; index += Threads) {
    T total = identity;
    for (int copy = 0; copy < copies; copy++) total = op(total, *cell(index, copy + index));
    // Comparing bits tells 0.0 from -0.0, and leaves out the slots past the target's end.
    if (bit_cast<Index>(total) != bit_cast<Index>(identity)) update(index, total);
  }
}

}  // namespace skeleton
