// A stable radix sort: one launch counts all digits, then one launch for each byte moves the keys.
//
// `state` is zeroed once. It holds a ticket counter and RADIX counts for each byte of the key, then
// RADIX cells for each tile, through which tiles pass their counts on.
#pragma once
#include "lookback.cuh"
#include "sort_keys.cuh"

namespace skeleton {

constexpr int RADIX = 256;

template <class Key> SKELETON int digit_of(Key key, int pass) { return int(ordered(key) >> 8 * pass) & (RADIX - 1); }

// Any grid will do, if it leaves each block fewer than 2^32 keys.
template <int Threads, class Key>
__global__ void __launch_bounds__(Threads) count_digits(Index size, Bits64 *state, const Key *__restrict__ keys) {
  // Lanes count in different copies, which thins out conflicts among equal digits.
  constexpr int PASSES = sizeof(Key), WIDTH = 16 / sizeof(Key), COPIES = 32 / PASSES;
  __shared__ unsigned counts[PASSES * RADIX][COPIES];
  for (int k = threadIdx.x; k < PASSES * RADIX * COPIES; k += Threads) counts[k / COPIES][k % COPIES] = 0;
  __syncthreads();
  const auto count = [&](Key key) {
#pragma unroll
    for (int pass = 0; pass < PASSES; pass++)
      atomicAdd(&counts[pass * RADIX + digit_of(key, pass)][threadIdx.x % COPIES], 1u);
  };
  for (Index index = thread_index() * WIDTH; index < size; index += Index(gridDim.x) * Threads * WIDTH) {
    if (index + WIDTH <= size) {
      const auto pack = load<true, WIDTH>(keys + index);
#pragma unroll
      for (int k = 0; k < WIDTH; k++) count(pack.items[k]);
    } else {
      for (Index rest = index; rest < size; rest++) count(keys[rest]);
    }
  }
  __syncthreads();
  for (int k = threadIdx.x; k < PASSES * RADIX; k += Threads) {
    Bits64 total = 0;
    for (int copy = 0; copy < COPIES; copy++) total += counts[k][(copy + k) % COPIES];
    if (total) atomicAdd(state + PASSES + k, total);
  }
}

// Each of the first RADIX threads gets the sum of the counts of those before it. The whole block must call.
template <class T> SKELETON T sum_before(T count) {
  __shared__ T totals[RADIX / WARP];
  T through = team_scan(count, lane_index(), WARP, WARP, Plus());
  if (lane_index() == WARP - 1 && threadIdx.x < RADIX) totals[warp_index()] = through;
  __syncthreads();
#pragma unroll
  for (int warp = 0; warp < RADIX / WARP; warp++)
    if (warp < warp_index()) through += totals[warp];
  return through - count;
}

// The lanes whose digit is the same as this one's.
SKELETON unsigned lanes_with(int digit) {
#ifdef SCHEMECU_CPU
  return __match_any_sync(ALL_LANES, digit);
#else
  // The match instruction takes a turn for each distinct value, and the compiler's own ballots take
  // twice the instructions of these.
  unsigned peers = ALL_LANES;
#pragma unroll
  for (int bit = 0; bit < 8; bit++) {
    unsigned same;
    asm volatile("{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
                 "  vote.ballot.sync.b32 %0, set, 0xffffffff; @!set not.b32 %0, %0; }"
                 : "=r"(same)
                 : "r"(digit), "r"(1 << bit));
    peers &= same;
  }
  return peers;
#endif
}

// A cell holds a count under a stamp. Stamps grow from pass to pass, so old ones read as pending.
constexpr int STAMP_SHIFT = 56;
SKELETON Bits64 stamp(int pass, Progress progress) { return Bits64(2 * pass + progress) << STAMP_SHIFT; }

// Where the keys of one digit in this tile start. `cell` is the tile's own, and not the first tile's.
SKELETON Index look_back(const volatile Bits64 *cell, int pass) {
  Index before = 0;
  for (;;) {
    cell -= RADIX;
    Bits64 seen;
    while ((seen = *cell) < stamp(pass, TOTAL)) {
    }
    before += Index(seen & ((Bits64(1) << STAMP_SHIFT) - 1));
    if (seen >= stamp(pass, PREFIX)) return before;
  }
}

// Moves the keys by one byte, a block for each tile. With Tracked, their first positions move with them;
// the first pass makes those up, and the last stores no keys.
template <int Threads, int Items, bool Tracked, class Key>
__global__ void __launch_bounds__(Threads, 3)
    sort_pass(Index size, Bits64 *state, const Key *__restrict__ keys, Key *__restrict__ moved_keys,
              const Index *__restrict__ origins, Index *__restrict__ moved_origins, Index byte) {
  const int pass = int(byte);
  constexpr int PASSES = sizeof(Key), WARPS = Threads / WARP, TILE = Threads * Items;
  static_assert(Threads >= RADIX && TILE < 65536, "a thread for each digit, and ranks of 16 bits");
  __shared__ unsigned short counts[WARPS][RADIX];
  __shared__ Key sorted[TILE];
  __shared__ unsigned short sources[Tracked ? TILE : 1];
  __shared__ Index shifts[RADIX];
  const int lane = lane_index(), warp = warp_index(), offset = warp * WARP * Items + lane;
  const Index tile = claim_tile(state + pass), start = tile * TILE;
  const int present = places(start, size, TILE);

  // The last tile is filled up with a key that sorts behind all others in every byte.
  const Key padding = bit_cast<Key>(~Bits64(0) ^ Bits64(SIGNED_INTEGER<Key>) << (8 * PASSES - 1));
  Key mine[Items];
#pragma unroll
  for (int k = 0; k < Items; k++) mine[k] = offset + k * WARP < present ? keys[start + offset + k * WARP] : padding;
  for (int digit = lane; digit < RADIX; digit += WARP) counts[warp][digit] = 0;
  __syncwarp();

  int ranks[Items];
#pragma unroll
  for (int k = 0; k < Items; k++) {
    const int digit = digit_of(mine[k], pass);
    const unsigned peers = lanes_with(digit);
    ranks[k] = counts[warp][digit] + __popc(peers & ((1u << lane) - 1));
    __syncwarp();
    if (peers >> lane == 1) counts[warp][digit] = ranks[k] + 1;
    __syncwarp();
  }
  __syncthreads();

  const int digit = threadIdx.x;
  const bool owner = digit < RADIX;
  volatile Bits64 *cell = state + PASSES * (RADIX + 1) + tile * RADIX + digit;
  int count = 0;
  if (owner) {
#pragma unroll
    for (int other = 0; other < WARPS; other++) count += counts[other][digit];
    if (tile) *cell = stamp(pass, TOTAL) | count;
  }
  const int first = sum_before(count);
  if (owner) {
    int place = first;
#pragma unroll
    for (int other = 0; other < WARPS; other++) {
      const int held = counts[other][digit];
      counts[other][digit] = place;
      place += held;
    }
  }
  __syncthreads();

#pragma unroll
  for (int k = 0; k < Items; k++) {
    const int place = counts[warp][digit_of(mine[k], pass)] + ranks[k];
    sorted[place] = mine[k];
    if constexpr (Tracked) sources[place] = offset + k * WARP;
  }
  Index before = 0;
  if (tile == 0) before = sum_before(owner ? Index(state[PASSES + pass * RADIX + digit]) : 0);
  else if (owner) before = look_back(cell, pass);
  if (owner) {
    *cell = stamp(pass, PREFIX) | (before + count);
    shifts[digit] = before - first;
  }
  __syncthreads();

#pragma unroll
  for (int k = 0; k < Items; k++) {
    const int place = threadIdx.x + k * Threads;
    if (place >= present) break;
    const Key key = sorted[place];
    const Index target = shifts[digit_of(key, pass)] + place;
    if (!Tracked || pass < PASSES - 1) moved_keys[target] = key;
    if constexpr (Tracked) moved_origins[target] = pass ? origins[start + sources[place]] : start + sources[place];
  }
}

}  // namespace skeleton
