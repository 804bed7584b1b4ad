// A contraction that adds up products of f16, or of bf16, in f32 on tensor cores.
//
// As in product.cuh, shared memory holds a ring of Stages slabs, and the one that may not be full comes first. While a
// slab is multiplied, so may be the one before it, and the others are on their way.
#pragma once
#include "half_totals.cuh"
#include "product.cuh"

namespace skeleton {

// Blocks that run together share their operands in the cache, if they go through bands of so many rows of tiles.
constexpr int HALF_BAND = 16;

// Each thread moves runs of neighbours along the axis on which the operand runs through memory.
template <int Side, int Threads, bool AlongK, class H, class Read> struct HalfFactor {
  static constexpr int RUN = half_mma::RUN, DEPTH = half_mma::DEPTH, SIZE = Side * DEPTH;
  static constexpr int PLACES = AlongK ? 1 : RUN, LEVELS = AlongK ? RUN : 1;
  using Runs = Operand<Side / PLACES, DEPTH / LEVELS, Threads, AlongK, Read>;
  using Slab = half_mma::Slab<H, AlongK>;

  const Read &read;
  Index batch, start;
  int last;

  SKELETON H element(Index place, Index k) const {
    if constexpr (STORED_WIDTH<Read>) {
      const Index after = read.locate(batch, place, k);
      return after ? read.vector[after - 1] : H();
    } else {
      return read(batch, place, k);
    }
  }

  // Turns lie a multiple of 8 lines apart, so their runs are permuted alike.
  static SKELETON H *target(Slab slab, int turn) {
    constexpr int LINES = Threads / ((AlongK ? DEPTH : Side) / RUN);
    static_assert(LINES % RUN == 0);
    return slab.at(Runs::place(0) * PLACES, Runs::level(0) * LEVELS) + turn * LINES * half_mma::LINE;
  }

  // Begins to fill a slab with `levels` values from k on, and zeros. The user's code sees real elements only.
  SKELETON void fill(Slab slab, Index k, int levels) const {
    if constexpr (STORED_WIDTH<Read> == RUN) {
#pragma unroll
      for (int turn = 0; turn < Runs::TURNS; turn++) {
        const int place = Runs::place(turn) * PLACES, level = Runs::level(turn) * LEVELS;
        const Index at = start + least(place, last + 1 - PLACES), from = k + least(level, levels - LEVELS);
        const Index after = read.locate(batch, at, from);
        // The others are located only for their checks.
#pragma unroll
        for (int nth = 1; nth < RUN; nth++) read.locate(batch, at + nth % PLACES, from + nth % LEVELS);
        if (levels < DEPTH && level >= levels) store<true>(target(slab, turn), Pack<H, RUN>{});
        else mma::copy_later<RUN>(target(slab, turn), read.vector + after - 1, place <= last && after);
      }
    } else {
#pragma unroll 4
      for (int turn = 0; turn < Runs::TURNS; turn++) {
        const int place = Runs::place(turn) * PLACES, level = Runs::level(turn) * LEVELS;
        Pack<H, RUN> run;
#pragma unroll
        for (int nth = 0; nth < RUN; nth++) {
          const int own = level + nth % LEVELS;
          run.items[nth] = element(start + least(place + nth % PLACES, last), k + least(own, levels - 1));
          if (levels < DEPTH && own >= levels) run.items[nth] = H();
        }
        store<true>(target(slab, turn), run);
      }
    }
  }
};

// A block has a group of four warps for each 64 of its Rows. It takes several of the `shares` in turn, and asks for one's
// first slabs before it stores the totals of the one before. The rest is as for `product`.
template <class H, int Rows, int Columns, int Stages, int Run, bool LeftAlongK, bool RightAlongK, bool Spills, bool Splits,
          class Left, class Right, class Op, class Sink>
SKELETON void half_product(Index height, Index width, Index length, Index parts, Index shares, const Left &read_left,
                           const Right &read_right, const Op &op, float initial, const Sink &sink) {
  constexpr int WARPS = Rows / mma::ROWS, DEPTH = half_mma::DEPTH, AHEAD = Stages - 2;
  using A = HalfFactor<Rows, WARPS * WARP, LeftAlongK, H, Left>;
  using B = HalfFactor<Columns, WARPS * WARP, RightAlongK, H, Right>;
  constexpr int STAGE = A::SIZE + B::SIZE;
  static_assert(WARPS * sizeof(HalfStaging) <= STAGE * sizeof(H), "the totals leave through one stage");
  H *const ring = static_cast<H *>(half_mma::shared_memory());

  // The slab in the stage `now` is the next to be multiplied, and the one after it starts at `next`.
  unsigned now = 0;
  Index next;
  Share share;
  const auto stage = [&](unsigned later) { return ring + (now + later) % Stages * STAGE; };
  const auto fill = [&](unsigned later, Index k, int levels) {
    if (k < share.end) {
      const A left = {read_left, share.batch, share.first_i, places(share.first_i, height, Rows) - 1};
      const B right = {read_right, share.batch, share.first_j, places(share.first_j, width, Columns) - 1};
      left.fill({stage(later)}, k, levels);
      right.fill({stage(later) + A::SIZE}, k, levels);
    }
    mma::end_copies();
  };
  const auto begin = [&](unsigned nth) {
    share = share_of<Rows, Columns, DEPTH, Splits, HALF_BAND>(height, width, length, parts, nth, unsigned(shares));
    next = share.start + ((share.end - share.start - 1) & (DEPTH - 1)) + 1;
#pragma unroll 1
    for (int later = 0; later < AHEAD; later++)
      fill(later, later ? next + (later - 1) * DEPTH : share.start, later ? DEPTH : int(next - share.start));
  };

  const int warp = mma::uniform(warp_index());
  begin(blockIdx.x);
  for (unsigned nth = blockIdx.x; nth < shares;) {
    float totals[Columns / mma::COLUMNS][4] = {};
    const auto multiply = [&] {
      mma::await_copies<AHEAD - 1>();
      half_mma::publish();
      __syncthreads();
      multiply_stage<Rows, LeftAlongK, RightAlongK>(totals, stage(0), warp);
      fill(AHEAD, next + (AHEAD - 1) * DEPTH, DEPTH);
      half_mma::await_products<1>(totals);
      now = (now + 1) % Stages, next += DEPTH;
    };
    // All warps spill at once, since they wait for each other anyway.
    add_slabs<Spills>(totals, int(pieces<Index>(share.end - share.start, DEPTH)), 0, multiply, [] {});

    const Share done = share;
    __syncthreads();
    if ((nth += gridDim.x) < shares) begin(nth);
    hand_out<Run>(totals, reinterpret_cast<HalfStaging *>(stage(AHEAD))[warp], done, warp, height, width,
                  [&](float total) { return Splits ? total : op(initial, total); }, sink);
  }
}

}  // namespace skeleton
