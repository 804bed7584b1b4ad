// Qualifiers, predefined macros and the built-in variables.
#pragma once

#define __CUDACC__ 1
#define __CUDA_ARCH__ 900
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define CUDART_VERSION 13000
#define CUDA_VERSION 13000

#ifdef __clang__
// Kernels that are not wanted are then not compiled, as under GCC's -fwhole-program.
#define __global__ __attribute__((internal_linkage))
#else
#define __global__
#endif
#define __host__
#define __device__
#define __grid_constant__
#define __forceinline__ inline
#define __inline_hint__
// Empty, because the C++ library writes __attribute__((__noinline__)).
#define __noinline__
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)

// A block runs on one thread of the host, from start to end.
#define __shared__ thread_local

// The host reads and writes these variables, so the optimiser may neither drop them nor fold their values.
#ifdef __clang__
#define __constant__ __attribute__((used, retain))
#else
#define __constant__ __attribute__((used))
#define __builtin_assume(condition) ((void)0)
#endif
#define __managed__ __constant__
// What device/cpu/text.py writes for `__device__` on a variable. It is as long, so columns stay.
#define __devvar__ __constant__

#define SCHEMECU_INLINE inline __attribute__((always_inline))

#pragma GCC visibility push(default)
extern SCHEMECU_TLS uint3 threadIdx __asm__("schemecu_thread_index");
extern SCHEMECU_TLS const uint3 blockIdx __asm__("schemecu_block_index");
extern SCHEMECU_TLS const dim3 blockDim __asm__("schemecu_block_size");
extern SCHEMECU_TLS const dim3 gridDim __asm__("schemecu_grid_size");
#pragma GCC visibility pop
constexpr int warpSize = 32;

namespace schemecu_cpu {

// Keeps a parameter out of template argument deduction.
template <class T>
struct Identity {
    using Type = T;
};
template <class T>
using Given = typename Identity<T>::Type;

template <class To, class From>
SCHEMECU_INLINE To same_bits(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
}

SCHEMECU_INLINE unsigned thread_rank() {
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

SCHEMECU_INLINE unsigned lane() { return thread_rank() % 32; }

}  // namespace schemecu_cpu
