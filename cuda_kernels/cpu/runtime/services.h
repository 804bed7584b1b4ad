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

SCHEMECU_EXPORT void *schemecu_malloc(size_t size) {
    if (!worker) return malloc(size);
    Shield shield;
    return malloc(size);
}

SCHEMECU_EXPORT void schemecu_free(void *memory) {
    if (!worker) return free(memory);
    Shield shield;
    free(memory);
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
