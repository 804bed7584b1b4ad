// Products of f16 or bf16 on the tensor cores, which add them up in f32.
//
// A group of four warps multiplies 64 rows of one slab by all Columns of another. Each warp has 16 of those rows, and
// a lane's totals lie as in mma.cuh, four for each 8 columns. Hopper does that in the background, from shared memory.
#pragma once
#include "../offload/halves.cuh"
#include "mma.cuh"

namespace skeleton::half_mma {

constexpr int DEPTH = 64, STEP = 16, GROUP_ROWS = 64;
// The halves in 16 bytes, and in a line of 128.
constexpr int RUN = 8, LINE = 64;

// The block's dynamic shared memory. A swizzle goes by the address, so this starts at a multiple of 8 lines.
SKELETON void *shared_memory() {
  extern __shared__ __align__(16) char product_memory[];
  return product_memory + mma::distance_to_aligned(product_memory, 2 * RUN * LINE);
}

// DEPTH values of k for each place. A line runs the way that the operand does in memory. Its runs are permuted by its
// number, so that 8 lines have a given run in different banks: this is wgmma's swizzle of 128 bytes.
template <class H, bool AlongK> struct Slab {
  H *items;

  SKELETON H *at(unsigned place, unsigned level) const {
    const unsigned line = AlongK ? place : place / LINE * DEPTH + level, within = AlongK ? level : place % LINE;
    return items + line * LINE + (within ^ line % RUN * RUN);
  }
};

template <class H> constexpr bool IS_BF16 = false;
template <> constexpr bool IS_BF16<scm::BF16> = true;

#if defined(__CUDA_ARCH_FEAT_SM90_ALL) && !defined(SCHEMECU_CPU)

// The address, the bytes to the next 64 places if lines run along those, and the bytes to the next 8 lines.
template <class H, bool AlongK> SKELETON Bits64 descriptor(Slab<H, AlongK> slab, int level) {
  constexpr Bits64 TO_PLACES = AlongK ? 16 : 2 * DEPTH * LINE, TO_LINES = 2 * RUN * LINE, SWIZZLE = 1;
  const unsigned address = unsigned(__cvta_generic_to_shared(slab.items));
  return (address / 16 % (1 << 14) + level * (AlongK ? 1 : LINE) / RUN) | TO_PLACES / 16 << 16 | TO_LINES / 16 << 32 |
         SWIZZLE << 62;
}

#define HALF_MMA_NAMES_32 \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
  "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define HALF_MMA_NAMES_64 HALF_MMA_NAMES_32 ", " \
  "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
  "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define HALF_MMA_NAMES_128 HALF_MMA_NAMES_64 ", " \
  "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, " \
  "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, " \
  "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, " \
  "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define HALF_MMA_4(n) "+f"(totals[n][0]), "+f"(totals[n][1]), "+f"(totals[n][2]), "+f"(totals[n][3])
#define HALF_MMA_16(n) HALF_MMA_4(n), HALF_MMA_4(n + 1), HALF_MMA_4(n + 2), HALF_MMA_4(n + 3)
#define HALF_MMA_32(n) HALF_MMA_16(n), HALF_MMA_16(n + 4)
#define HALF_MMA_64(n) HALF_MMA_32(n), HALF_MMA_32(n + 8)
#define HALF_MMA_128(n) HALF_MMA_64(n), HALF_MMA_64(n + 16)
#define HALF_MMA(type, columns, count, slabs, turns)                                                      \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32." type "." type " {" HALF_MMA_NAMES_##count \
               "}, " slabs ", 1, 1, 1, " turns ";"                                                        \
               : HALF_MMA_##count(0) : "l"(a), "l"(b), "n"(int(!LeftAlongK)), "n"(int(!RightAlongK)))
#define HALF_MMA_ANY(type)                                                                 \
  if constexpr (N == 8) HALF_MMA(type, 64, 32, "%32, %33", "%34, %35");                    \
  else if constexpr (N == 16) HALF_MMA(type, 128, 64, "%64, %65", "%66, %67");             \
  else HALF_MMA(type, 256, 128, "%128, %129", "%130, %131")

// Starts to add the product to the totals, which nothing else may touch until it has been awaited.
template <int N, class H, bool LeftAlongK, bool RightAlongK>
SKELETON void multiply_add(float (&totals)[N][4], Slab<H, LeftAlongK> left, Slab<H, RightAlongK> right) {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int level = 0; level < DEPTH; level += STEP) {
    const Bits64 a = descriptor(left, level), b = descriptor(right, level);
    if constexpr (IS_BF16<H>) {
      HALF_MMA_ANY("bf16");
    } else {
      HALF_MMA_ANY("f16");
    }
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// All but the last few. The compiler must not move a use of the totals across the wait for all.
template <int Pending, int N> SKELETON void await_products(float (&totals)[N][4]) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" :: "n"(Pending) : "memory");
  if constexpr (Pending == 0) {
#pragma unroll
    for (int n = 0; n < N; n++) asm volatile("" : HALF_MMA_4(n) :: "memory");
  }
}

// Lets the tensor cores see what this thread has put in shared memory.
SKELETON void publish() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

#else

template <int Pending, int N> SKELETON void await_products(float (&)[N][4]) {}
SKELETON void publish() {}
SKELETON int first_row() { return warp_index() % 4 * mma::ROWS; }

#if __CUDA_ARCH__ >= 800 && !defined(SCHEMECU_CPU)

// 16 places by 16 values of k, as four matrices of 8 x 8. The second has the later places.
template <class H, bool AlongK> SKELETON Pack<unsigned, 4> fragment(Slab<H, AlongK> slab, int place, int level) {
  const int line = lane_index() % RUN;
  place += lane_index() / RUN % 2 * RUN + (AlongK ? line : 0), level += lane_index() / 16 * RUN + (AlongK ? 0 : line);
  const unsigned address = unsigned(__cvta_generic_to_shared(slab.at(place, level)));
  unsigned a, b, c, d;
#define HALF_MMA_LOAD(turn)                                                                \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" turn ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(address) : "memory")
  if constexpr (AlongK) HALF_MMA_LOAD("");
  else HALF_MMA_LOAD(".trans");
  return {{a, b, c, d}};
}

template <class H> SKELETON void multiply_add(float (&totals)[4], Pack<unsigned, 4> a, unsigned early, unsigned late) {
#define HALF_MMA(type)                                                                                      \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, " \
      "{%0, %1, %2, %3};" : "+f"(totals[0]), "+f"(totals[1]), "+f"(totals[2]), "+f"(totals[3])              \
      : "r"(a.items[0]), "r"(a.items[1]), "r"(a.items[2]), "r"(a.items[3]), "r"(early), "r"(late))
  if constexpr (IS_BF16<H>) HALF_MMA("bf16");
  else HALF_MMA("f16");
}

template <int N, class H, bool LeftAlongK, bool RightAlongK>
SKELETON void multiply_add(float (&totals)[N][4], Slab<H, LeftAlongK> left, Slab<H, RightAlongK> right) {
#pragma unroll
  for (int level = 0; level < DEPTH; level += STEP) {
    const auto a = fragment(left, first_row(), level);
#pragma unroll
    for (int n = 0; n < N; n += 2) {
      const auto b = fragment(right, n * mma::COLUMNS, level);
      multiply_add<H>(totals[n], a, b.items[0], b.items[2]);
      multiply_add<H>(totals[n + 1], a, b.items[1], b.items[3]);
    }
  }
}

#else

template <int N, class H, bool LeftAlongK, bool RightAlongK>
SKELETON void multiply_add(float (&totals)[N][4], Slab<H, LeftAlongK> left, Slab<H, RightAlongK> right) {
  for (int nth = 0; nth < 4 * N; nth++) {
    const int i = first_row() + mma::group() + nth % 4 / 2 * RUN, j = nth / 4 * mma::COLUMNS + 2 * mma::member() + nth % 2;
    for (int k = 0; k < DEPTH; k++) totals[nth / 4][nth % 4] += *left.at(i, k) * *right.at(j, k);
  }
}

#endif
#endif

}  // namespace skeleton::half_mma
