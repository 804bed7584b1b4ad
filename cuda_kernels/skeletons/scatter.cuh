// target[index] = op(target[index], value) for many pairs at once, for any commutative operator.
//
// Contention is taken out in two steps. Lanes of a warp that share a popular index combine their values.
// Then each block gathers values in a table in shared memory, whose slots go to the first index that asks;
// a small target gets several copies there. Only what finds no slot, and the table at the end, goes to memory.
#pragma once
#include "atomics.cuh"

namespace skeleton {

// Shorter rows of values are taken as single ones are.
constexpr int SHORTEST_ROW = 8;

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

// The inputs of N neighbours, or of N pairs that lie Apart. An element of `targets` is one more than an index, or 0 if
// that was refused.
template <int N, int Apart, class Targets, class Values> struct Pairs {
  static constexpr int RUNS = Apart > 1 ? N : 1, RUN = N / RUNS;
  typename Targets::Input target_inputs[RUNS][RUN];
  typename Values::Input value_inputs[RUNS][RUN];

  SKELETON void fetch(Index tile, const Targets &targets, const Values &values) {
#pragma unroll
    for (int run = 0; run < RUNS; run++) {
      targets.fetch(0, tile + threadIdx.x * RUN + run * Apart, target_inputs[run]);
      values.fetch(0, tile + threadIdx.x * RUN + run * Apart, value_inputs[run]);
    }
  }

  template <class Visit>
  SKELETON void each(bool exists, const Targets &targets, const Values &values, const Visit &visit) const {
#pragma unroll
    for (int k = 0; k < N; k++) {
      const Index index = exists ? targets(target_inputs[k / RUN][k % RUN]) - 1 : -1;
      visit(index, index >= 0 ? values(value_inputs[k / RUN][k % RUN]) : typename Values::Value{});
    }
  }
};

// Any grid will do. Whole warps call `visit(index, value)` together, with a negative index in the lanes that have
// no pair. A histogram is bound by its instructions, so whole tiles are spared the tests for the end. Each is
// fetched while the one before is visited. With Rows of values, neighbouring lanes update neighbouring places.
template <int Threads, int Width, bool Rows, class Targets, class Values, class Visit>
SKELETON void for_each_pair(Index size, const Targets &targets, const Values &values, const Visit &visit) {
  constexpr int TILE = Threads * Width;
  const Index step = gridDim.x * Index(TILE);
  Index start = blockIdx.x * Index(TILE);
  if constexpr (Width > 1) {
    Pairs<Width, Rows ? Threads : 1, Targets, Values> next = {};
    if (start + TILE <= size) next.fetch(start, targets, values);
#pragma unroll 1
    while (start + TILE <= size) {
      const auto now = next;
      if ((start += step) + TILE <= size) next.fetch(start, targets, values);
      now.each(true, targets, values, visit);
    }
  }
#pragma unroll 1
  for (; start < size; start += Width > 1 ? Threads : step) {
    Pairs<1, 1, Targets, Values> pair = {};
    const bool exists = start + threadIdx.x < size;
    if (exists) pair.fetch(start, targets, values);
    pair.each(exists, targets, values, visit);
  }
}

// The table holds 2^copy_bits copies of the target, which must fit if there is more than one. Rows of values
// are long enough that few lanes of a warp can share an index.
template <int Threads, int Width, int Slots, bool Rows, class Targets, class Values, class Op, class Update>
SKELETON void scatter(Index size, int copy_bits, const Targets &targets, const Values &values, const Op &op,
                      const Update &update) {
  using T = typename Values::Value;
  __shared__ ScatterTable<T, Slots> table;
  const int copies = 1 << copy_bits;
  for (int slot = threadIdx.x; slot < Slots; slot += Threads) table.tags[slot] = table.EMPTY;
  __syncthreads();

  for_each_pair<Threads, Width, Rows>(size, targets, values, [&](Index index, T value) {
    bool live = index >= 0;
    if (!Rows && copies < WARP) combine_in_warp(index, value, live, op);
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
template <int Threads, int Width, int Slots, bool Rows, class Atomic, class Targets, class Values, class Op,
          class Update>
SKELETON void scatter_dense(Index size, int copy_bits, const Targets &targets, const Values &values, const Op &op,
                            typename Values::Value identity, const Update &update) {
  using T = typename Values::Value;
  extern __shared__ __align__(16) char table_memory[];
  T *const table = reinterpret_cast<T *>(table_memory);
  const int copies = 1 << copy_bits;
  // Lanes in neighbouring banks must have neighbouring places: along a row, or else among an index's copies.
  const auto cell = [&](int index, int copy) {
    copy &= copies - 1;
    return table + (Rows ? copy * (Slots >> copy_bits) + index : index << copy_bits | copy);
  };
  for (int slot = threadIdx.x; slot < Slots; slot += Threads) table[slot] = identity;
  __syncthreads();
  for_each_pair<Threads, Width, Rows>(size, targets, values, [&](Index index, T value) {
    if (index >= 0) Atomic::gather(cell(int(index), Rows ? threadIdx.x / SHORTEST_ROW : threadIdx.x), value, op);
  });
  __syncthreads();
  for (int index = threadIdx.x; index < Slots >> copy_bits; index += Threads) {
    T total = identity;
    for (int copy = 0; copy < copies; copy++) total = op(total, *cell(index, Rows ? copy : copy + index));
    // Comparing bits tells 0.0 from -0.0, and leaves out the slots past the target's end.
    if (bit_cast<Index>(total) != bit_cast<Index>(identity)) update(index, total);
  }
}

}  // namespace skeleton
