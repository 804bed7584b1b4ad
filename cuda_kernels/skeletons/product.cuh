// A contraction that adds up products of floats, on tensor cores. They work in f64, whatever the floats are.
//
// Shared memory holds a ring of Stages slabs. The one slab that may not be full comes first, so that the loop has no
// edge to mind. Its padding has the product -0.0, which changes no sum.
#pragma once
#include "mma.cuh"
#include "operands.cuh"

namespace skeleton {

// How many terms a sum of f64 takes between two spills.
constexpr int PRODUCT_STRETCH = 8192;

// An operand that is only read from a vector. `locate` gives the index plus one, or 0 after a failure.
//
// Along the axis on which it runs through memory, each Width elements are neighbours there, and aligned.
template <int Width, class T, class Locate> struct Stored {
  const T *vector;
  Locate locate;

  __device__ T operator()(Index, Index, Index) const;
};

template <int Width, class T, class Locate> SKELETON Stored<Width, T, Locate> stored(const T *vector, Locate locate) {
  return {vector, locate};
}

template <class Read> constexpr int STORED_WIDTH = 0;
template <int Width, class T, class Locate> constexpr int STORED_WIDTH<Stored<Width, T, Locate>> = Width;

// An operand whose slabs lie as it does in memory, padded so that a warp reads a fragment without conflicts.
//
// If it is stored, it is copied in the background, all round the ring. Otherwise its next slab waits in registers.
template <int Side, int Depth, int Threads, bool AlongK, class T, class Read>
struct Factor : Operand<Side, Depth, Threads, AlongK, Read> {
  static constexpr bool IS_STORED = STORED_WIDTH<Read>;
  static constexpr int WIDTH = IS_STORED ? STORED_WIDTH<Read> : 1, PLACES = AlongK ? 1 : WIDTH, LEVELS = AlongK ? WIDTH : 1;
  static constexpr int PITCH = AlongK ? Depth + 4 : Side + 32 / sizeof(T), SIZE = (AlongK ? Side : Depth) * PITCH;
  // Threads share out runs of PLACES x LEVELS elements as they would single ones.
  using Runs = Operand<Side / PLACES, Depth / LEVELS, Threads, AlongK, Read>;
  static constexpr int TURNS = Runs::TURNS;

  static SKELETON int place(int turn) { return Runs::place(turn) * PLACES; }
  static SKELETON int level(int turn) { return Runs::level(turn) * LEVELS; }
  static SKELETON int offset(int place, int level) { return AlongK ? place * PITCH + level : level * PITCH + place; }

  SKELETON void copy(T *slab, Index k, int turn, bool is_wanted) const {
    const Index at = this->start + least(place(turn), this->last + 1 - PLACES);
    const Index after = this->read.locate(this->batch, at, k);
    // The others are located only for their checks.
#pragma unroll
    for (int nth = 1; nth < WIDTH; nth++) this->read.locate(this->batch, at + nth % PLACES, k + nth % LEVELS);
    // Wide copies pass the cache by, and are slow if many read one place. No total past the edge is used.
    if constexpr (WIDTH > 1) is_wanted &= place(turn) <= this->last;
    mma::copy_later<WIDTH>(slab + offset(place(turn), level(turn)), this->read.vector + after - 1, is_wanted && after);
  }

  // Begins to fill one of the first slabs, with `levels` values from k on.
  SKELETON void copy_first(T *slab, Index k, int levels, T padding) const {
    if constexpr (IS_STORED) {
#pragma unroll 4
      for (int turn = 0; turn < TURNS; turn++) {
        copy(slab, k + least(level(turn), levels - LEVELS), turn, level(turn) < levels);
#pragma unroll
        for (int nth = 0; nth < WIDTH; nth++)
          if (level(turn) >= levels) slab[offset(place(turn), level(turn)) + nth] = padding;
      }
    }
  }

  // The nth of some pieces of a later slab. Only if this loop's bounds are constants is the caller's unrolled.
  template <int Pieces> SKELETON void copy_piece(T *slab, Index k, int levels, int nth, bool is_wanted) const {
    if constexpr (IS_STORED) {
      constexpr int EACH = (TURNS + Pieces - 1) / Pieces;
#pragma unroll
      for (int own = 0; own < EACH; own++) {
        const int turn = nth * EACH + own;
        if (turn < TURNS) copy(slab, k + least(level(turn), levels - LEVELS), turn, is_wanted);
      }
    }
  }

  SKELETON void compute(Index k, int levels) {
    if constexpr (!IS_STORED) this->fetch(k, levels);
  }

  SKELETON void stage(T *slab, int levels, T padding) const {
    if constexpr (!IS_STORED) {
#pragma unroll
      for (int turn = 0; turn < TURNS; turn++)
        slab[offset(place(turn), level(turn))] = level(turn) < levels ? this->held[turn] : padding;
    }
  }

  template <int Spacing, class Fragment, int N>
  static SKELETON void take(const T *slab, int first, int step, Fragment (&fragments)[N]) {
#pragma unroll
    for (int nth = 0; nth < N; nth++)
      fragments[nth].load([&](int at, int k) { return slab[offset(first + nth * Spacing + at, step * mma::DEPTH + k)]; });
  }
};

// A block of Down x Across warps makes a tile of Rows x Columns. Its dynamic shared memory holds the ring, and later
// the tile, which goes to the sink in runs of Run neighbours. Run divides the width.
template <int Rows, int Columns, int Depth, int Stages, int Down, int Across, int Run, bool LeftAlongK, bool RightAlongK,
          bool Spills, bool Splits, class Left, class Right, class Op, class T, class Sink>
SKELETON void product(Index height, Index width, Index length, Index parts, const Left &read_left,
                      const Right &read_right, const Op &op, T initial, const Sink &sink) {
  constexpr int THREADS = Down * Across * WARP, STEPS = Depth / mma::DEPTH;
  constexpr int M = Rows / Down / mma::ROWS, N = Columns / Across / mma::COLUMNS;
  using A = Factor<Rows, Depth, THREADS, LeftAlongK, T, Left>;
  using B = Factor<Columns, Depth, THREADS, RightAlongK, T, Right>;
  constexpr int STAGE = A::SIZE + B::SIZE;
  extern __shared__ __align__(16) char product_memory[];
  T *const memory = reinterpret_cast<T *>(product_memory);

  const Share share = share_of<Rows, Columns, Depth, Splits>(height, width, length, parts);
  A left = {{read_left, share.batch, share.first_i, places(share.first_i, height, Rows) - 1}};
  B right = {{read_right, share.batch, share.first_j, places(share.first_j, width, Columns) - 1}};
  const int own_i = warp_index() / Across * (Rows / Down), own_j = warp_index() % Across * (Columns / Across);

  // Slabs past the end repeat the last one, so that the user's code sees real elements only.
  const int first_levels = int((share.end - share.start - 1) & (Depth - 1)) + 1;
  const int levels = places(share.start, share.end, Depth);
  const auto within = [&](Index k) { return least(k, share.end - levels); };
  Index next = share.start + first_levels;

#pragma unroll 1
  for (int nth = 0; nth < Stages - 1; nth++) {
    const Index k = nth ? next + (nth - 1) * Depth : share.start;
    if (k < share.end) {
      left.copy_first(memory + nth * STAGE, k, nth ? Depth : first_levels, T(-0.0));
      right.copy_first(memory + nth * STAGE + A::SIZE, k, nth ? Depth : first_levels, T(0.0));
    }
    mma::end_copies();
  }
  left.compute(share.start, first_levels);
  right.compute(share.start, first_levels);
  left.stage(memory, first_levels, T(-0.0));
  right.stage(memory + A::SIZE, first_levels, T(0.0));
  left.compute(within(next), levels);
  right.compute(within(next), levels);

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
  int before = (Stages - 1) * STAGE, now = 0;
  const auto take = [&](int step, int turn) {
    if (step == 0) {
      mma::await_copies<Stages - 2>();
      __syncthreads();
    }
    A::template take<mma::ROWS>(memory + now, own_i, step, a[turn]);
    B::template take<mma::COLUMNS>(memory + now + A::SIZE, own_j, step, b[turn]);
  };

  take(0, 0);
  do {
    const Index stop = Spills ? least(share.end, next + PRODUCT_STRETCH) : share.end;
#pragma unroll 1
    do {
      const int after = now == (Stages - 1) * STAGE ? 0 : now + STAGE;
      left.stage(memory + after, Depth, T());
      right.stage(memory + after + A::SIZE, Depth, T());
      left.compute(within(next + Depth), levels);
      right.compute(within(next + Depth), levels);
      const Index ahead = next + (Stages - 2) * Depth;
#pragma unroll
      for (int step = 0; step < STEPS; step++) {
        if (step < STEPS - 1) {
          left.template copy_piece<STEPS - 1>(memory + before, within(ahead), levels, step, ahead < share.end);
          right.template copy_piece<STEPS - 1>(memory + before + A::SIZE, within(ahead), levels, step, ahead < share.end);
        } else {
          mma::end_copies();
          before = now, now = after;
        }
        take((step + 1) % STEPS, (step + 1) % 2);
#pragma unroll
        for (int nth = 0; nth < M * N; nth++) mma::multiply_add(totals[nth], a[step % 2][nth / N], b[step % 2][nth % N]);
      }
    } while ((next += Depth) <= stop);
    if constexpr (Spills) {
#pragma unroll
      for (int nth = 0; nth < M * N * 4; nth++) {
        Running<T, Op> total = {totals[nth / 4][nth % 4], highs[nth / 4][nth % 4]};
        total.spill(op);
        totals[nth / 4][nth % 4] = total.low, highs[nth / 4][nth % 4] = total.high;
      }
    }
  } while (Spills && next <= share.end);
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
