#include "expect.cuh"

#define LANE int(threadIdx.x % 32)
#define ALL 0xffffffffu

KERNEL shuffles(int *report) {
    EXPECT(__shfl_sync(ALL, LANE * 10, 3) == 30);
    EXPECT(__shfl_sync(ALL, LANE, LANE - 1) == (LANE + 31) % 32);
    EXPECT(__shfl_sync(ALL, LANE + 0.5, 9, 8) == LANE / 8 * 8 + 1.5);
    EXPECT(__shfl_up_sync(ALL, LANE, 3, 16) == (LANE % 16 < 3 ? LANE : LANE - 3));
    EXPECT(__shfl_down_sync(ALL, float(LANE), 5, 8) == (LANE % 8 < 3 ? LANE + 5 : LANE));
    EXPECT(__shfl_xor_sync(ALL, (long long)LANE << 40, 6) == (long long)(LANE ^ 6) << 40);
    // A segment may read an earlier one, but not a later one.
    EXPECT(__shfl_xor_sync(ALL, LANE, 16, 16) == LANE % 16);
}

KERNEL masks_that_differ(int *report) {
    if (LANE % 2) EXPECT(__shfl_sync(0xaaaaaaaa, LANE, 1) == 1);
    else EXPECT(__ballot_sync(0x55555555, LANE < 8) == 0x55);
    if (LANE < 16) EXPECT(__reduce_add_sync(0xffff, LANE) == 120);
    EXPECT(__shfl_xor_sync(ALL, LANE, 31) == 31 - LANE);
}

KERNEL votes(int *report) {
    EXPECT(__ballot_sync(ALL, LANE % 3 == 0) == 0x49249249);
    EXPECT(__any_sync(ALL, LANE == 31) && !__all_sync(ALL, LANE != 31) && __all_sync(ALL, LANE + 1));
    EXPECT(__uni_sync(ALL, 0) && !__uni_sync(ALL, LANE));
    EXPECT(__match_any_sync(ALL, LANE / 4) == 0xfu << LANE / 4 * 4);
    int same;
    EXPECT(__match_all_sync(ALL, 2.5f, &same) == ALL && same);
    EXPECT(__match_all_sync(ALL, LANE, &same) == 0 && !same);
}

KERNEL reductions(int *report) {
    EXPECT(__reduce_add_sync(ALL, LANE - 16) == -16);
    EXPECT(__reduce_min_sync(ALL, LANE - 16) == -16 && __reduce_max_sync(ALL, unsigned(LANE - 16)) == ALL);
    EXPECT(__reduce_or_sync(ALL, 1u << LANE) == ALL && __reduce_and_sync(ALL, LANE | 64u) == 64);
    EXPECT(__reduce_xor_sync(ALL, LANE == 5 ? 9u : 3u) == 10);
}

KERNEL active_lanes(int *report) {
    const unsigned whole = __activemask();
    unsigned some = 0;
    if (LANE < 5) some = __activemask();
    EXPECT(whole == ALL && some == (LANE < 5 ? 31 : 0));
}

KERNEL lanes_that_return(int *report) {
    if (LANE < 3 || LANE > 20) return;
    EXPECT(__ballot_sync(ALL, 1) == 0x1ffff8);
}

KERNEL warp_barrier(int *report) {
    __shared__ int slots[128];
    slots[threadIdx.x] = threadIdx.x;
    __syncwarp();
    EXPECT(slots[threadIdx.x ^ 31] == (threadIdx.x ^ 31));
}

KERNEL barrier_votes(int *report) {
    EXPECT(__syncthreads_count(threadIdx.x % 4 == 0) == 32);
    EXPECT(__syncthreads_and(7) && !__syncthreads_and(threadIdx.x != 77));
    EXPECT(__syncthreads_or(threadIdx.x == 127) && !__syncthreads_or(0));
}

KERNEL threads_that_return(int *report) {
    __shared__ int slots[128];
    if (threadIdx.x < 40 || threadIdx.x >= 100) return;
    slots[threadIdx.x] = threadIdx.x + blockIdx.x;
    __syncthreads();
    EXPECT(slots[139 - threadIdx.x] == 139 - threadIdx.x + blockIdx.x);
}

KERNEL waiting_for_a_later_warp(int *report) {
    __shared__ volatile int flag;
    __shared__ int gate;
    if (threadIdx.x == 0) flag = gate = 0;
    __syncthreads();
    if (threadIdx.x == 0) while (!flag) __nanosleep(20);
    if (threadIdx.x == 32) while (atomicCAS(&gate, 1, 2) != 1) continue;
    if (threadIdx.x == 127) flag = 1, atomicExch(&gate, 1);
    __syncthreads();
    EXPECT(gate == 2);
}
