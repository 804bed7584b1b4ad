// What `display` leaves for the host to print. The host's side is offload/output.py.
#pragma once

#include "support.cuh"

namespace scm {

constexpr u64 output_words = 1 << 21;

struct Output {
    volatile u64 *has_news;  // In host memory.
    u64 asked, taken;        // The words that threads have wanted, and how many of them they were given.
    u64 words[output_words];
};

SCM_INLINE s64 thread_number() {
    const s64 block = (s64(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    return ((block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

// A record is who prints, what, and its numbers. Says whether there was room.
template <class... Numbers> __device__ __noinline__ bool print(u64 address, s64 writer, u64 form, Numbers... numbers) {
    constexpr u64 size = 2 + sizeof...(numbers);
    Output *output = (Output *)address;
    const u64 start = atomicAdd(&output->asked, size);
    if (start + size > output_words) return false;
    if (!start) *output->has_news = 1;
    atomicAdd(&output->taken, size);
    u64 *next = output->words + start;
    *next++ = writer;
    *next++ = form;
    ((*next++ = word(numbers)), ...);
    return true;
}

}  // namespace scm
