// A contraction that adds up products of floats, on tensor cores. They work in f64, whatever the floats are.
#pragma once
#include "mma.cuh"
#include "operands.cuh"

namespace skeleton {

// How many terms a sum of f64 takes between two spills.
constexpr int PRODUCT_STRETCH = 8192;

// An operand whose slabs lie as it does in memory, padded so that a warp reads a fragment without conflicts.
template <int Side, int Depth, int Threads, bool AlongK, class T, class Read>
struct Factor : Operand<Side, Depth, Threads, AlongK, Read> {
  static constexpr int PITCH = AlongK ? Depth + 4 : Side + 32 / sizeof(T), SIZE = (AlongK ? Side : Depth) * PITCH;

  static SKELETON int offset(int place, int level) { return AlongK ? place * PITCH + level : level * PITCH + place; }

  SKELETON void stage(T *slab, int levels, T padding) const {
#pragma unroll
    for (int turn = 0; turn < this->TURNS; turn++)
      slab[offset(this->place(turn), this->level(turn))] = this->level(turn) < levels ? this->held[turn] : padding;
  }
  template <int Spacing, class Fragment, int N>
  static SKELETON void take(const T *slab, int first, int step, Fragment (&fragments)[N]) {
#pragma unroll
    for (int nth = 0; nth < N; nth++)
      fragments[nth].load([&](int place, int k) { return slab[offset(first + nth * Spacing + place, step * mma::DEPTH + k)]; });
  }
};

// A block of Down x Across warps makes a tile of Rows x Columns. Its dynamic shared memory holds two slabs of each
// operand, and later the tile, which goes to the sink in runs of Run neighbours. Run divides the width.
template <int Rows, int Columns, int Depth, int Down, int Across, int Run, bool LeftAlongK, bool RightAlongK, bool Spills,
          bool Splits, class Left, class Right, class Op, class T, class Sink>
SKELETON void product(Index height, Index width, Index length, Index parts, const Left &read_left,
                      const Right &read_right, const Op &op, T initial, const Sink &sink) {
  constexpr int THREADS = Down * Across * WARP, STEPS = Depth / mma::DEPTH;
  constexpr int M = Rows / Down / mma::ROWS, N = Columns / Across / mma::COLUMNS;
  using A = Factor<Rows, Depth, THREADS, LeftAlongK, T, Left>;
  using B = Factor<Columns, Depth, THREADS, RightAlongK, T, Right>;
  extern __shared__ __align__(16) char product_memory[];
  T *const memory = reinterpret_cast<T *>(product_memory);

  const Share share = share_of<Rows, Columns, Depth, Splits>(height, width, length, parts);
  A left = {{read_left, share.batch, share.first_i, places(share.first_i, height, Rows) - 1}};
  B right = {{read_right, share.batch, share.first_j, places(share.first_j, width, Columns) - 1}};
  const int own_i = warp_index() / Across * (Rows / Down), own_j = warp_index() % Across * (Columns / Across);

  // The registers are full, and the high parts are seldom needed, so those are kept in local memory.
  double totals[M * N][4];
  volatile double highs[M * N][4];
#pragma unroll
  for (int nth = 0; nth < M * N * 4; nth++) {
    totals[nth / 4][nth % 4] = -0.0;
    if constexpr (Spills) highs[nth / 4][nth % 4] = -0.0;
  }

  // Each step's fragments are loaded while the step before is multiplied, even across a barrier.
  mma::Left a[2][M];
  mma::Right b[2][N];
  int slabs = 0;
  const auto fetch = [&](Index k, int levels) {
    left.fetch(k, levels);
    right.fetch(k, levels);
  };
  // The padding's product is -0.0, which changes no sum.
  const auto stage = [&](int levels) {
    left.stage(memory + slabs, levels, T(-0.0));
    right.stage(memory + slabs + A::SIZE, levels, T(0.0));
    __syncthreads();
  };
  const auto take = [&](int step, int turn) {
    A::template take<mma::ROWS>(memory + slabs, own_i, step, a[turn]);
    B::template take<mma::COLUMNS>(memory + slabs + A::SIZE, own_j, step, b[turn]);
  };
  const auto multiply = [&](int turn) {
#pragma unroll
    for (int m = 0; m < M; m++)
#pragma unroll
      for (int n = 0; n < N; n++) mma::multiply_add(totals[m * N + n], a[turn][m], b[turn][n]);
  };

  // The one slab that may not be full comes first, so that the loop has no edge to mind.
  const int first_levels = int((share.end - share.start - 1) & (Depth - 1)) + 1;
  fetch(share.start, first_levels);
  stage(first_levels);
  take(0, 0);
  for (Index next = share.start + first_levels; next < share.end;) {
    const Index stop = Spills ? least(share.end, next + PRODUCT_STRETCH) : share.end;
#pragma unroll 1
    do {
      fetch(next, Depth);
#pragma unroll
      for (int step = 0; step < STEPS; step++) {
        if (step == STEPS - 1) {
          slabs = A::SIZE + B::SIZE - slabs;
          stage(Depth);
        }
        take((step + 1) % STEPS, (step + 1) % 2);
        multiply(step % 2);
      }
    } while ((next += Depth) < stop);
    if constexpr (Spills) {
#pragma unroll
      for (int nth = 0; nth < M * N * 4; nth++) {
        Running<T, Op> total = {totals[nth / 4][nth % 4], highs[nth / 4][nth % 4]};
        total.spill(op);
        totals[nth / 4][nth % 4] = total.low, highs[nth / 4][nth % 4] = total.high;
      }
    }
  }
#pragma unroll
  for (int step = 0; step < STEPS; step++) {
    if (step + 1 < STEPS) take(step + 1, (step + 1) % 2);
    multiply(step % 2);
  }
  if constexpr (Spills) {
#pragma unroll
    for (int nth = 0; nth < M * N * 4; nth++) totals[nth / 4][nth % 4] += highs[nth / 4][nth % 4];
  }

  constexpr int PITCH = Columns + 8;
  __syncthreads();
#pragma unroll
  for (int m = 0; m < 2 * M; m++)
#pragma unroll
    for (int n = 0; n < N; n++) {
      const int i = own_i + m * mma::ROWS / 2 + mma::group(), j = own_j + n * mma::COLUMNS + 2 * mma::member();
      const double *pair = totals[m / 2 * N + n] + m % 2 * 2;
      store<true>(memory + i * PITCH + j, Pack<T, 2>{{T(pair[0]), T(pair[1])}});
    }
  __syncthreads();

  constexpr int RUNS = Columns / Run;
  const int j = threadIdx.x % RUNS * Run;
  if (j > right.last) return;
#pragma unroll 2
  for (int i = threadIdx.x / RUNS; i <= left.last; i += THREADS / RUNS) {
    auto run = load<true, Run>(memory + i * PITCH + j);
    if constexpr (!Splits) {
#pragma unroll
      for (int k = 0; k < Run; k++) run.items[k] = op(initial, run.items[k]);
    }
    sink.store((share.layer * height + share.first_i + i) * width + share.first_j + j, run.items);
  }
}

}  // namespace skeleton
