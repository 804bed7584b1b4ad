// A warp's product of 16 x 4 by 4 x 8 doubles, on the tensor cores if there are any, and the copies that feed it.
//
// A lane has a `group` from 0 to 7 and is a `member` of it from 0 to 3. Its four totals are in the rows group and
// group + 8, and the columns 2 * member and the next. The fragments take `at(row or column, k)`.
#pragma once
#include "base.cuh"

namespace skeleton::mma {

constexpr int ROWS = 16, COLUMNS = 8, DEPTH = 4;

SKELETON int group() { return lane_index() / 4; }
SKELETON int member() { return lane_index() % 4; }

#if __CUDA_ARCH__ >= 800 && !defined(SCHEMECU_CPU)

struct Left {
  double upper, lower;
  template <class At> SKELETON void load(const At &at) { upper = at(group(), member()), lower = at(group() + 8, member()); }
};

struct Right {
  double value;
  template <class At> SKELETON void load(const At &at) { value = at(group(), member()); }
};

SKELETON void multiply_add(double (&totals)[4], const Left &left, const Right &right) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(totals[0]), "+d"(totals[1]), "+d"(totals[2]), "+d"(totals[3])
      : "d"(left.upper), "d"(left.lower), "d"(right.value));
#else
#pragma unroll
  for (int half = 0; half < 2; half++)
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(totals[2 * half]), "+d"(totals[2 * half + 1])
        : "d"(half ? left.lower : left.upper), "d"(right.value));
#endif
}

// From global to shared memory. A thread ends a group of copies, and later awaits all but its last few groups.
template <int N, class T> SKELETON void copy_later(T *to, const T *from, bool is_wanted) {
  const unsigned address = unsigned(__cvta_generic_to_shared(to));
  if constexpr (N * sizeof(T) == 16)
    asm volatile("{ .reg .pred wanted; setp.ne.b32 wanted, %2, 0; @wanted cp.async.cg.shared.global [%0], [%1], 16; }"
                 :: "r"(address), "l"(from), "r"(int(is_wanted)));
  else
    asm volatile("{ .reg .pred wanted; setp.ne.b32 wanted, %2, 0; @wanted cp.async.ca.shared.global [%0], [%1], %3; }"
                 :: "r"(address), "l"(from), "r"(int(is_wanted)), "n"(N * sizeof(T)));
}
SKELETON void end_copies() { asm volatile("cp.async.commit_group;"); }
template <int Pending> SKELETON void await_copies() { asm volatile("cp.async.wait_group %0;" :: "n"(Pending) : "memory"); }

SKELETON unsigned distance_to_aligned(const void *shared, unsigned alignment) {
  return -unsigned(__cvta_generic_to_shared(shared)) % alignment;
}

// Tells the compiler that a number is the same in all lanes.
SKELETON int uniform(int number) { return __shfl_sync(ALL_LANES, number, 0); }

#else

SKELETON unsigned distance_to_aligned(const void *, unsigned) { return 0; }
SKELETON int uniform(int number) { return number; }

template <int N, class T> SKELETON void copy_later(T *to, const T *from, bool is_wanted) {
  for (int nth = 0; nth < N && is_wanted; nth++) to[nth] = from[nth];
}
SKELETON void end_copies() {}
template <int Pending> SKELETON void await_copies() {}

// Without tensor cores, each lane reads all that its own totals need.
template <bool IsLeft> struct Fragment {
  double values[2][DEPTH];

  template <class At> SKELETON void load(const At &at) {
#pragma unroll
    for (int nth = 0; nth < 2; nth++)
#pragma unroll
      for (int k = 0; k < DEPTH; k++) values[nth][k] = at(IsLeft ? group() + 8 * nth : 2 * member() + nth, k);
  }
};

using Left = Fragment<true>;
using Right = Fragment<false>;

SKELETON void multiply_add(double (&totals)[4], const Left &left, const Right &right) {
#pragma unroll
  for (int k = 0; k < DEPTH; k++)
#pragma unroll
    for (int nth = 0; nth < 4; nth++) totals[nth] += left.values[nth / 2][k] * right.values[nth % 2][k];
}

#endif

}  // namespace skeleton::mma
