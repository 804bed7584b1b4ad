// Kernels that check themselves. Each takes `int *report`: the first line that failed, and a count of checks.
#pragma once

#define KERNEL extern "C" __global__ void
#define EXPECT(...) (atomicAdd(report + 1, 1), (__VA_ARGS__) ? 0 : atomicCAS(report, 0, __LINE__))

// Keeps a constant from the optimiser, so that the operation on it really runs.
template <class T>
__device__ T hidden(T value) {
    volatile T copy = value;
    return copy;
}
