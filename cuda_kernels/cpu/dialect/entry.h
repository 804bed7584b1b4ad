// The function that the runtime calls for a block: a loop over its threads, with the kernel inlined.
#pragma once

// Every `extern __shared__` array is bound to this one when its module is loaded.
SCHEMECU_EXPORT __thread char schemecu_dynamic_shared[];

namespace schemecu_cpu {

// Reads arguments that are laid out as in a struct.
template <class T>
SCHEMECU_INLINE const T &next_argument(const char *arguments, size_t &offset) {
    offset = (offset + alignof(T) - 1) / alignof(T) * alignof(T) + sizeof(T);
    return *reinterpret_cast<const T *>(arguments + offset - sizeof(T));
}

// This is a constructor because braces, unlike a call, evaluate their arguments from left to right.
template <auto kernel, class... Parameters>
struct Threads {
    // Runs from the current thread to the block's last, or until a barrier has moved the rest to fibers.
#ifdef __clang__
    __attribute__((flatten))
#endif
    SCHEMECU_INLINE Threads(Parameters... arguments) {
        for (unsigned x = threadIdx.x;;) {
            threadIdx.x = x;
            kernel(arguments...);
            if (__builtin_expect(++x < schemecu_row_end, 1)) continue;
            if (schemecu_row_end == 0) return;
            x = 0;
            if (++threadIdx.y < blockDim.y) continue;
            threadIdx.y = 0;
            if (++threadIdx.z == blockDim.z) return;
        }
    }
};

template <auto kernel, class... Parameters>
SCHEMECU_INLINE void run_threads(void (*)(Parameters...), const char *arguments) {
    size_t offset = 0;
    Threads<kernel, Parameters...>{next_argument<Parameters>(arguments, offset)...};
}

}  // namespace schemecu_cpu

#ifdef __clang__
#define SCHEMECU_ROOT SCHEMECU_EXPORT
#else
#define SCHEMECU_ROOT SCHEMECU_EXPORT __attribute__((externally_visible))
#endif

#define SCHEMECU_ENTRY(index, ...)                                                 \
    SCHEMECU_ROOT void schemecu_entry_##index(const char *schemecu_arguments) {    \
        schemecu_cpu::run_threads<&__VA_ARGS__>(&__VA_ARGS__, schemecu_arguments); \
    }

// The C library allocates a thread's shared memory at its first use, which Ctrl-C must not cut short. So
// the runtime calls this beforehand.
#define SCHEMECU_MODULE                                \
    SCHEMECU_ROOT char *schemecu_touch_shared() {      \
        static __thread volatile char schemecu_anchor; \
        schemecu_anchor = 0;                           \
        return schemecu_dynamic_shared;                \
    }
