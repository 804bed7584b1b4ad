// A `half_product` of two operands that lie in memory with fixed strides, as plain matrices do.
//
// On Hopper one thread has the copy engine fill the ring, as far ahead as there is room. The two groups of warps that
// multiply wait only for that, so while one spills or stores its totals, the other has the tensor cores to itself.
#pragma once
#include "half_product.cuh"
#include "tma.cuh"

namespace skeleton {

// In elements. `line` leads from one run of neighbours in memory to the next. All of it lies within its vector.
struct Strides {
  Index origin, line, batch;
};

#ifdef SKELETON_HAS_TMA

template <int Side, bool AlongK, class Read> struct StridedFactor {
  static constexpr int DEPTH = half_mma::DEPTH, LINE = half_mma::LINE;
  const Read &read;
  Strides strides;
  Index extent, length;
  tma::Map *map;

  SKELETON void describe(tma::Map *draft, Index batches) const {
    map->describe(draft, read.vector + strides.origin,
                  {AlongK ? length : extent, AlongK ? extent : length, strides.batch ? batches : 1},
                  {2 * strides.line, 2 * (strides.batch ? strides.batch : strides.line)}, {LINE, AlongK ? Side : DEPTH});
  }

  template <class H> SKELETON void copy(H *slab, tma::Barrier &barrier, int batch, int first, int k) const {
#pragma unroll
    for (int place = 0; place < Side; place += AlongK ? Side : LINE)
      map->copy(slab + place * DEPTH, barrier, AlongK ? k : first + place, AlongK ? first : k, strides.batch ? batch : 0);
  }

  // Locates every element once, for its checks alone. If it has none, no code is left.
  SKELETON void check(Index batches, unsigned warp, unsigned warps) const {
    for (Index line = warp; line < batches * extent; line += warps)
      for (Index k = lane_index(); k < length; k += WARP) read.locate(line / extent, line % extent, k);
  }
};

#endif

// The block has a third group of warps. `maps` has room for two for each block, and one more. The rest is as for
// `half_product`.
template <class H, int Rows, int Columns, int Stages, int Run, bool LeftAlongK, bool RightAlongK, bool Spills, class Left,
          class Right, class Op, class Sink>
SKELETON void strided_product(Index height, Index width, Index length, Index shares, unsigned *maps, Strides left_strides,
                              Strides right_strides, const Left &read_left, const Right &read_right, const Op &op,
                              float initial, const Sink &sink) {
  constexpr int WARPS = Rows / mma::ROWS;
  static_assert(WARPS == 8, "the registers are shared out among three groups");
#ifdef SKELETON_HAS_TMA
  constexpr int DEPTH = half_mma::DEPTH, STAGE = (Rows + Columns) * DEPTH;
  // The second group spills so many slabs before the first.
  constexpr int STAGGER = 6;
  struct Memory {
    H ring[Stages][STAGE];
    HalfStaging staging[WARPS];
    tma::Map draft;
    tma::Barrier filled[Stages], emptied[Stages];
  };
  Memory &memory = *static_cast<Memory *>(half_mma::shared_memory());
  if (threadIdx.x < Stages) memory.filled[threadIdx.x].start(1), memory.emptied[threadIdx.x].start(WARPS);
  half_mma::publish();
  __syncthreads();

  const int warp = mma::uniform(warp_index()), slabs = int(pieces<Index>(length, DEPTH));
  const auto share_at = [&](unsigned nth) {
    return share_of<Rows, Columns, DEPTH, false, HALF_BAND>(height, width, length, 1, nth, unsigned(shares));
  };
  // A slab's place in the ring, and how often the ring has gone round.
  unsigned stage = 0, round = 0;
  const auto advance = [&] {
    if (++stage == Stages) stage = 0, round++;
  };

  if (warp >= WARPS) {
    tma::keep_registers<40>();
    tma::Map *const own = reinterpret_cast<tma::Map *>(pieces<Bits64>(Bits64(maps), 128) * 128) + 2 * blockIdx.x;
    const StridedFactor<Rows, LeftAlongK, Left> left = {read_left, left_strides, height, length, own};
    const StridedFactor<Columns, RightAlongK, Right> right = {read_right, right_strides, width, length, own + 1};
    const Index batches = share_at(shares - 1).batch + 1;
    if (warp > WARPS) {
      left.check(batches, 3 * blockIdx.x + warp - WARPS - 1, 3 * gridDim.x);
      right.check(batches, 3 * blockIdx.x + warp - WARPS - 1, 3 * gridDim.x);
      return;
    }
    left.describe(&memory.draft, batches);
    right.describe(&memory.draft, batches);
    if (lane_index()) return;
    for (unsigned nth = blockIdx.x; nth < shares; nth += gridDim.x) {
      const Share share = share_at(nth);
#pragma unroll 1
      for (int slab = 0; slab < slabs; slab++, advance()) {
        memory.emptied[stage].await(round - 1);
        memory.filled[stage].arrive_and_expect(STAGE * sizeof(H));
        left.copy(memory.ring[stage], memory.filled[stage], share.batch, share.first_i, slab * DEPTH);
        right.copy(memory.ring[stage] + Rows * DEPTH, memory.filled[stage], share.batch, share.first_j, slab * DEPTH);
      }
    }
  } else {
    tma::take_registers<232>();
    // The stage that is being multiplied, if any.
    int held = -1;
    const auto release = [&] {
      memory.emptied[greatest(held, 0)].arrive(held >= 0 && lane_index() == 0);
      held = -1;
    };
    for (unsigned nth = blockIdx.x; nth < shares; nth += gridDim.x) {
      float totals[Columns / mma::COLUMNS][4] = {};
      const auto multiply = [&] {
        memory.filled[stage].await(round);
        multiply_stage<Rows, LeftAlongK, RightAlongK>(totals, memory.ring[stage], warp);
        half_mma::await_products<1>(totals);
        release();
        held = stage;
        advance();
      };
      add_slabs<Spills>(totals, slabs, warp / 4 * STAGGER, multiply, release);
      hand_out<Run>(totals, memory.staging[warp], share_at(nth), warp, height, width,
                    [&](float total) { return op(initial, total); }, sink);
    }
  }
#else
  const auto strided = [](const auto &read, Strides strides, bool is_along_k) {
    return stored<half_mma::RUN>(read.vector, [&read, strides, is_along_k](Index batch, Index place, Index k) {
      const Index index = batch * strides.batch + (is_along_k ? place * strides.line + k : k * strides.line + place);
      return read.locate(batch, place, k) ? strides.origin + index + 1 : 0;
    });
  };
  if (warp_index() < WARPS)
    half_product<H, Rows, Columns, Stages, Run, LeftAlongK, RightAlongK, Spills, false>(
        height, width, length, 1, shares, strided(read_left, left_strides, LeftAlongK),
        strided(read_right, right_strides, RightAlongK), op, initial, sink);
#endif
}

}  // namespace skeleton
