// A warp's totals in a product of half types: from the slabs that it multiplies to the sink.
#pragma once
#include "half_mma.cuh"
#include "operands.cuh"

namespace skeleton {

// Tensor cores cut off what they add, and do not round it. So a total takes only so many slabs between two spills.
constexpr int HALF_STRETCH = 36;

// A stage has a slab of Rows places, and then the other operand's.
template <int Rows, bool LeftAlongK, bool RightAlongK, int N, class H>
SKELETON void multiply_stage(float (&totals)[N][4], H *stage, int warp) {
  using half_mma::DEPTH, half_mma::Slab;
  half_mma::multiply_add(totals, Slab<H, LeftAlongK>{stage + warp / 4 * half_mma::GROUP_ROWS * DEPTH},
                         Slab<H, RightAlongK>{stage + Rows * DEPTH});
}

// A spill takes the upper half of each total's bits, and leaves the rest, which is at most 1/128 of it. The halves are
// kept in pairs, since the registers have no room for more.
template <int N> SKELETON void spill(float (&totals)[N][4], unsigned (&highs)[N][2]) {
#pragma unroll
  for (int nth = 0; nth < 4 * N; nth++) {
    float &total = totals[nth / 4][nth % 4];
    unsigned &pair = highs[nth / 4][nth % 4 / 2];
    const unsigned bits = bit_cast<unsigned>(total) & 0xffff0000;
    pair = nth % 2 ? pair | bits : bits >> 16;
    total = total == bit_cast<float>(bits) ? 0 : total - bit_cast<float>(bits);
  }
}

template <int N> SKELETON void take_back(float (&totals)[N][4], const unsigned (&highs)[N][2]) {
#pragma unroll
  for (int nth = 0; nth < 4 * N; nth++) {
    const unsigned pair = highs[nth / 4][nth % 4 / 2];
    totals[nth / 4][nth % 4] += bit_cast<float>(nth % 2 ? pair & 0xffff0000 : pair << 16);
  }
}

// Calls `multiply` for each slab, and `rest` whenever no product is under way. The first spill is so many slabs `early`.
template <bool Spills, int N, class Multiply, class Rest>
SKELETON void add_slabs(float (&totals)[N][4], int slabs, int early, const Multiply &multiply, const Rest &rest) {
  unsigned highs[N][2] = {};
  for (int stretch = HALF_STRETCH - early;; stretch = HALF_STRETCH) {
    const int later = Spills ? greatest(slabs - stretch, 0) : 0;
#pragma unroll 1
    do multiply();
    while (--slabs > later);
    half_mma::await_products<0>(totals);
    rest();
    if constexpr (Spills) take_back(totals, highs);
    if (!Spills || !slabs) return;
    spill(totals, highs);
  }
}

// A warp's own shared memory, through which its totals go to the sink a few columns at a time.
struct HalfStaging {
  static constexpr int COLUMNS = 32;
  alignas(16) float items[mma::ROWS][COLUMNS + 8];
};

// The sink gets runs of Run neighbours, which divides the width.
template <int Run, int N, class Finish, class Sink>
SKELETON void hand_out(const float (&totals)[N][4], HalfStaging &staging, const Share &share, int warp, Index height,
                       Index width, const Finish &finish, const Sink &sink) {
  constexpr int EACH = HalfStaging::COLUMNS / mma::COLUMNS, RUNS = HalfStaging::COLUMNS / Run;
  const Index first_i = share.first_i + warp * mma::ROWS, corner = (share.layer * height + first_i) * width + share.first_j;
  const int rows = places(first_i, height, mma::ROWS), columns = places(share.first_j, width, N * mma::COLUMNS);
#pragma unroll
  for (int first = 0; first < N; first += EACH) {
#pragma unroll
    for (int nth = 0; nth < 2 * EACH; nth++) {
      const float *pair = totals[first + nth / 2] + nth % 2 * 2;
      const int i = nth % 2 * mma::ROWS / 2 + mma::group(), j = nth / 2 * mma::COLUMNS + 2 * mma::member();
      store<true>(&staging.items[i][j], Pack<float, 2>{{pair[0], pair[1]}});
    }
    __syncwarp();
    const int within = lane_index() % RUNS * Run, j = first * mma::COLUMNS + within;
#pragma unroll 4
    for (int turn = 0; turn < mma::ROWS * RUNS / WARP; turn++) {
      const int i = turn * WARP / RUNS + lane_index() / RUNS;
      auto run = load<true, Run>(&staging.items[i][within]);
      if (i >= rows || j >= columns) continue;
#pragma unroll
      for (int k = 0; k < Run; k++) run.items[k] = finish(run.items[k]);
      sink.store(corner + i * width + j, run.items);
    }
    __syncwarp();
  }
}

}  // namespace skeleton
