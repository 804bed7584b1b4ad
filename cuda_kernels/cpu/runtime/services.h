// printf, assert and the heap, for kernels; and what Python asks of the C++ runtime.
#pragma once

#include <cxxabi.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

namespace schemecu_cpu {

// Python writes the output once the launch is over, so that it keeps its place among the program's own.
constexpr size_t output_capacity = 64 << 20;
static char output[output_capacity];
static pthread_mutex_t output_lock = PTHREAD_MUTEX_INITIALIZER;

}  // namespace schemecu_cpu

SCHEMECU_EXPORT int schemecu_printf(const char *format, ...) {
    va_list values;
    // Measuring first means that a bad %s faults before the lock is taken.
    va_start(values, format);
    const int length = vsnprintf(nullptr, 0, format, values);
    va_end(values);
    if (length <= 0 || !worker) return length;
    Shield shield;
    pthread_mutex_lock(&output_lock);
    if (report.dropped_bytes || report.output_bytes + length >= output_capacity) {
        report.dropped_bytes += length;
    } else {
        va_start(values, format);
        vsnprintf(output + report.output_bytes, length + 1, format, values);
        va_end(values);
        report.output = output;
        report.output_bytes += length;
    }
    pthread_mutex_unlock(&output_lock);
    return length;
}

SCHEMECU_EXPORT void schemecu_assert_fail(const char *text, const char *file, unsigned line, const char *) {
    fail(Ending::assertion, CALLER, {0, 0, text, file, line});
}

void schemecu_trap() noexcept { fail(Ending::trap, CALLER); }

// A bad free would end the process in the C library, so each allocation has a mark before it.
struct alignas(16) HeapMark {
    uintptr_t inverted_address;
};

SCHEMECU_EXPORT void *schemecu_malloc(size_t size) {
    Shield shield;
    HeapMark *mark = size > PTRDIFF_MAX ? nullptr : static_cast<HeapMark *>(malloc(sizeof(HeapMark) + size));
    if (!mark) return nullptr;
    mark->inverted_address = ~reinterpret_cast<uintptr_t>(mark);
    return mark + 1;
}

SCHEMECU_EXPORT void schemecu_free(void *memory) {
    if (!memory) return;
    HeapMark *mark = static_cast<HeapMark *>(memory) - 1;
    uintptr_t live = ~reinterpret_cast<uintptr_t>(mark);
    const bool was_live =
        __atomic_compare_exchange_n(&mark->inverted_address, &live, 0, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    if (!was_live && worker) fail(Ending::bad_free, CALLER);
    Shield shield;
    free(mark);
}

// The result lasts until the calling thread's next call.
SCHEMECU_EXPORT const char *schemecu_demangle(const char *symbol) {
    static __thread char *name;
    free(name);
    name = abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr);
    return name ? name : symbol;
}

SCHEMECU_EXPORT bool schemecu_has_avx2() {
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
    return false;
#endif
}
