// A contraction by any operators, from left to right. Each of 16 x 16 threads keeps Each x Each totals in registers.
#pragma once
#include "operands.cuh"

namespace skeleton {

// How many terms a sum of floats takes between two spills. In f32 that keeps its error below 1e-4.
constexpr int CONTRACTION_STRETCH = 1024;
constexpr int CONTRACTION_SIDE = 16, CONTRACTION_THREADS = CONTRACTION_SIDE * CONTRACTION_SIDE;

// An operand, with its way through shared memory to registers.
template <int Each, int Depth, bool AlongK, class Read>
struct Panel : Operand<CONTRACTION_SIDE * Each, Depth, CONTRACTION_THREADS, AlongK, Read> {
  using T = typename Panel::Operand::T;
  static constexpr int SIDE = CONTRACTION_SIDE * Each;
  // A thread's values come in runs, each one read of shared memory that its warp makes without conflicts.
  static constexpr int RUN = Each < 4 ? Each : 4;
  using Slab = Pack<T, RUN>[Depth][SIDE / RUN + 1];

  // The place in the tile of the nth value of the thread at `position`.
  static SKELETON int owned(int position, int nth) {
    return (nth / RUN * CONTRACTION_SIDE + position) * RUN + nth % RUN;
  }

  SKELETON void stage(Slab &slab) const {
#pragma unroll
    for (int turn = 0; turn < this->TURNS; turn++)
      slab[this->level(turn)][this->place(turn) / RUN].items[this->place(turn) % RUN] = this->held[turn];
  }
  static SKELETON void take(const Slab &slab, int k, int position, T (&values)[Each]) {
#pragma unroll
    for (int run = 0; run < Each / RUN; run++) {
      const Pack<T, RUN> pack = slab[k][run * CONTRACTION_SIDE + position];
#pragma unroll
      for (int nth = 0; nth < RUN; nth++) values[run * RUN + nth] = pack.items[nth];
    }
  }
};

// If it `Spills`, `op` is a `Summing`.
template <int Each, int Depth, bool LeftAlongK, bool RightAlongK, bool Spills, bool Splits, class Left, class Right,
          class Combine, class Op, class T, class Sink>
SKELETON void contraction(Index height, Index width, Index length, Index parts, const Left &read_left,
                          const Right &read_right, const Combine &combine, const Op &op, T initial, const Sink &sink) {
  using A = Panel<Each, Depth, LeftAlongK, Left>;
  using B = Panel<Each, Depth, RightAlongK, Right>;
  constexpr int SIDE = A::SIDE;
  __shared__ typename A::Slab left_slabs[2];
  __shared__ typename B::Slab right_slabs[2];
  const Share share = share_of<SIDE, SIDE, Depth, Splits>(height, width, length, parts);
  A left = {{read_left, share.batch, share.first_i, places(share.first_i, height, SIDE) - 1}};
  B right = {{read_right, share.batch, share.first_j, places(share.first_j, width, SIDE) - 1}};
  // A warp covers 4 x 8 threads' worth of the tile, which keeps its reads of either slab within 128 bytes.
  const int y = warp_index() / 2 * 4 + lane_index() / 8, x = warp_index() % 2 * 8 + lane_index() % 8;

  // The registers are full, and the high parts are seldom needed. A variable index keeps them in local memory.
  T totals[Each][Each], highs[Each][Each];
#pragma unroll
  for (int i = 0; i < Each; i++)
#pragma unroll
    for (int j = 0; j < Each; j++) totals[i][j] = initial;
  int turn = 0;
  const auto accumulate = [&](int k, bool is_first = false) {
    typename A::T a[Each];
    typename B::T b[Each];
    A::take(left_slabs[turn], k, y, a);
    B::take(right_slabs[turn], k, x, b);
#pragma unroll
    for (int i = 0; i < Each; i++)
#pragma unroll
      for (int j = 0; j < Each; j++) {
        if constexpr (Splits) totals[i][j] = is_first ? combine(a[i], b[j]) : op(totals[i][j], combine(a[i], b[j]));
        else totals[i][j] = op(totals[i][j], combine(a[i], b[j]));
      }
  };

  // The rows of totals move up in turn, so that the code for one is not repeated for each.
  const auto move_up = [&] {
#pragma unroll
    for (int later = 1; later < Each; later++)
#pragma unroll
      for (int j = 0; j < Each; j++) totals[later - 1][j] = totals[later][j];
  };

  const auto spill = [&](bool is_first) {
    if constexpr (Spills) {
#pragma unroll 1
      for (int i = 0; i < Each; i++) {
        T lows[Each];
#pragma unroll
        for (int j = 0; j < Each; j++) {
          Running<T, Op> total = {totals[0][j], is_first ? op.nothing : highs[i][j]};
          total.spill(op);
          lows[j] = total.low, highs[i][j] = total.high;
        }
        move_up();
#pragma unroll
        for (int j = 0; j < Each; j++) totals[Each - 1][j] = lows[j];
      }
    }
  };
  const auto stage = [&] {
    left.stage(left_slabs[turn]);
    right.stage(right_slabs[turn]);
    __syncthreads();
  };
  const auto fetch = [&](Index k, int levels) {
    left.fetch(k, levels);
    right.fetch(k, levels);
  };

  Index start = share.start;
  const Index end = share.end;
  if constexpr (Splits) {
    // The operator has no known identity, so a part starts from its first term.
    fetch(start, Depth);
    stage();
    accumulate(0, true);
#pragma unroll 1
    for (int k = 1; k < Depth; k++) accumulate(k);
    turn ^= 1;
    start += Depth;
  }

  int levels = places(start, end, Depth);
  fetch(start, levels);
  stage();
  const Index first_spill = start + Depth + CONTRACTION_STRETCH;
  for (Index next = start + Depth; next < end;) {
    if (next >= first_spill) spill(next == first_spill);
    const Index stop = Spills ? least(end, next + CONTRACTION_STRETCH) : end;
    do {
      levels = int(least<Index>(end - next, Depth));
      fetch(next, levels);
#pragma unroll
      for (int k = 0; k < Depth; k++) accumulate(k);
      turn ^= 1;
      stage();
    } while ((next += Depth) < stop);
  }
#pragma unroll 1
  for (int k = 0; k < levels; k++) accumulate(k);

#pragma unroll 1
  for (int i = 0; i < Each && A::owned(y, i) <= left.last; i++) {
    const Index row = (share.layer * height + share.first_i + A::owned(y, i)) * width + share.first_j;
#pragma unroll
    for (int j = 0; j < Each; j += B::RUN) {
      T run[B::RUN];
#pragma unroll
      for (int k = 0; k < B::RUN; k++) {
        run[k] = totals[0][j + k];
        if constexpr (Spills) {
          if (end > first_spill) run[k] = op.settle(highs[i][j + k], run[k]);
        }
      }
      store_some(sink, row + B::owned(x, j), places(B::owned(x, j), right.last + 1, B::RUN), run);
    }
    move_up();
  }
}

}  // namespace skeleton
