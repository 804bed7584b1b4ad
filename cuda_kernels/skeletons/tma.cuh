// Hopper's engine for copying boxes of a tensor to shared memory, and the barriers that tell when it is done.
#pragma once
#include "base.cuh"

// Before CUDA 12.8, releases differ in the unit that `tensormap.replace` takes for a stride.
#if defined(__CUDA_ARCH_FEAT_SM90_ALL) && !defined(SCHEMECU_CPU) && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
#define SKELETON_HAS_TMA

namespace skeleton::tma {

SKELETON unsigned address_of(const void *shared) { return unsigned(__cvta_generic_to_shared(shared)); }

// A phase ends once so many threads have arrived, and all bytes that were expected have come.
struct Barrier {
  Bits64 state;

  SKELETON void start(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" :: "r"(address_of(this)), "r"(arrivals) : "memory");
  }
  SKELETON void arrive(bool is_wanted) {
    asm volatile("{ .reg .pred wanted; setp.ne.b32 wanted, %1, 0; @wanted mbarrier.arrive.shared::cta.b64 _, [%0]; }"
                 :: "r"(address_of(this)), "r"(int(is_wanted)) : "memory");
  }
  SKELETON void arrive_and_expect(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" :: "r"(address_of(this)), "r"(bytes) : "memory");
  }
  // For the end of a phase, which must be this one or the one before. The phase before the first has ended.
  SKELETON void await(unsigned phase) {
    int has_ended;
    do {
      asm volatile("{ .reg .pred ended; mbarrier.try_wait.parity.shared::cta.b64 ended, [%1], %2; selp.b32 %0, 1, 0, ended; }"
                   : "=r"(has_ended) : "r"(address_of(this)), "r"(phase % 2) : "memory");
    } while (!has_ended);
  }
};

// Describes a tensor of 16-bit elements with three axes, of which the first is contiguous, and a box of it. The box lands
// with the swizzle of 128 bytes, and has zeros where it lies outside the tensor.
struct alignas(128) Map {
  unsigned words[WARP];

  // A kernel learns addresses only as it starts, so one of its warps makes the map, in global memory, from a `draft`.
  SKELETON void describe(Map *draft, const void *origin, const Index (&extents)[3], const Index (&byte_strides)[2],
                         const int (&box)[2]) {
    const unsigned at = address_of(draft);
    draft->words[lane_index()] = 0;
    __syncwarp();
#define TMA_SET(field, width, operands, ...) \
  asm volatile("tensormap.replace.tile." field ".shared::cta.b1024." width " [%0], " operands ";" :: "r"(at), __VA_ARGS__ : "memory")
#define TMA_AXIS(axis, size)                                                     \
  TMA_SET("global_dim", "b32", #axis ", %1", "r"(unsigned(extents[axis])));      \
  TMA_SET("box_dim", "b32", #axis ", %1", "r"(size));                            \
  TMA_SET("element_stride", "b32", #axis ", %1", "r"(1))
    if (lane_index() == 0) {
      TMA_SET("global_address", "b64", "%1", "l"(origin));
      TMA_SET("rank", "b32", "%1", "r"(3 - 1));
      TMA_AXIS(0, box[0]);
      TMA_AXIS(1, box[1]);
      TMA_AXIS(2, 1);
      TMA_SET("global_stride", "b64", "0, %1", "l"(byte_strides[0]));
      TMA_SET("global_stride", "b64", "1, %1", "l"(byte_strides[1]));
      constexpr int U16 = 1, NONE = 0, OF_128_BYTES = 3, ZEROS = 0;
      TMA_SET("elemtype", "b32", "%1", "n"(U16));
      TMA_SET("interleave_layout", "b32", "%1", "n"(NONE));
      TMA_SET("swizzle_mode", "b32", "%1", "n"(OF_128_BYTES));
      TMA_SET("fill_mode", "b32", "%1", "n"(ZEROS));
    }
    __syncwarp();
    asm volatile("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], 128;"
                 :: "l"(this), "r"(at) : "memory");
    asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" :: "l"(this) : "memory");
    __syncwarp();
  }

  SKELETON void copy(void *to, Barrier &barrier, int x, int y, int z) const {
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.tile.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4, %5}], [%2];"
                 :: "r"(address_of(to)), "l"(this), "r"(address_of(&barrier)), "r"(x), "r"(y), "r"(z) : "memory");
  }
};

// Groups of four warps may trade registers.
template <int Count> SKELETON void keep_registers() { asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" :: "n"(Count)); }
template <int Count> SKELETON void take_registers() { asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" :: "n"(Count)); }

}  // namespace skeleton::tma

#endif
