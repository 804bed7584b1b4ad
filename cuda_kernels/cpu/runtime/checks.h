// Careful runs. Kernels are compiled with the sanitizers' instrumentation, and these are the hooks that it
// calls. The sanitizers' own libraries cannot be loaded into a running Python.
#pragma once

#include <string.h>

namespace schemecu_cpu {

struct Range {
    uintptr_t start, end;
};

// Within `device_memory`, kernels may touch the `allowed` ranges alone, which are sorted.
static Range device_memory;
static const Range *allowed;
static size_t allowed_count;
constexpr size_t dynamic_shared_capacity = 256 * 1024;

static bool is_allowed(uintptr_t address, size_t size) {
    size_t low = 0, high = allowed_count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (allowed[middle].start <= address) low = middle + 1;
        else high = middle;
    }
    return low > 0 && address < allowed[low - 1].end && size <= allowed[low - 1].end - address;
}

static void check_access(const void *pointer, size_t size, bool writes, uintptr_t caller) {
    // A module's constructors run when it is loaded, outside any launch.
    if (!worker || size == 0) return;
    const uintptr_t address = reinterpret_cast<uintptr_t>(pointer);
    const uintptr_t shared_offset = address - reinterpret_cast<uintptr_t>(worker->dynamic_shared);
    if (address >= device_memory.start && address < device_memory.end) {
        if (!is_allowed(address, size))
            fail(writes ? Ending::bad_write : Ending::bad_read, caller, {address, size});
    } else if (shared_offset < dynamic_shared_capacity && shared_offset + size > request.shared_bytes) {
        fail(writes ? Ending::shared_write : Ending::shared_read, caller, {shared_offset, size});
    }
}

// The records that the undefined-behaviour sanitizer passes.
struct SourcePlace {
    const char *file;
    uint32_t line, column;
};

struct TypeDescription {
    uint16_t kind, info;
    char name[1];
};

struct BadIndex {
    SourcePlace place;
    const TypeDescription *array, *index;
};

struct BadCast {
    SourcePlace place;
    const TypeDescription *from, *to;
};

}  // namespace schemecu_cpu

SCHEMECU_EXPORT void schemecu_allow(uintptr_t start, uintptr_t end, const Range *ranges, size_t count) {
    device_memory = {start, end};
    allowed = ranges;
    allowed_count = count;
}

#define ACCESS_HOOKS(suffix, size, ...)                                            \
    SCHEMECU_EXPORT void __asan_load##suffix##_noabort(void *at, ##__VA_ARGS__) {  \
        check_access(at, size, false, CALLER);                                     \
    }                                                                              \
    SCHEMECU_EXPORT void __asan_store##suffix##_noabort(void *at, ##__VA_ARGS__) { \
        check_access(at, size, true, CALLER);                                      \
    }
ACCESS_HOOKS(1, 1)
ACCESS_HOOKS(2, 2)
ACCESS_HOOKS(4, 4)
ACCESS_HOOKS(8, 8)
ACCESS_HOOKS(16, 16)
ACCESS_HOOKS(N, size, size_t size)
SCHEMECU_EXPORT void __asan_handle_no_return() {}
SCHEMECU_EXPORT void __asan_before_dynamic_init(const char *) {}
SCHEMECU_EXPORT void __asan_after_dynamic_init() {}

SCHEMECU_EXPORT void __ubsan_handle_type_mismatch_v1(void *, uintptr_t address) {
    if (worker) fail(Ending::misaligned, CALLER, {address});
}

SCHEMECU_EXPORT void __ubsan_handle_out_of_bounds(const BadIndex *data, uintptr_t index) {
    const bool is_signed = data->index->info & 1;
    const unsigned bits = 1u << (data->index->info >> 1);
    if (is_signed && bits < 64) index = intptr_t(index << (64 - bits)) >> (64 - bits);
    if (worker) fail(Ending::bad_index, CALLER, {index, 0, data->array->name});
}

SCHEMECU_EXPORT void __ubsan_handle_float_cast_overflow(const BadCast *data, uintptr_t) {
    if (worker) fail(Ending::bad_cast, CALLER, {0, 0, data->to->name});
}

#define CHECKED_COPY(name)                                                                   \
    SCHEMECU_EXPORT void *schemecu_checked_##name(void *to, const void *from, size_t size) { \
        check_access(from, size, false, CALLER);                                             \
        check_access(to, size, true, CALLER);                                                \
        return memmove(to, from, size);                                                      \
    }
CHECKED_COPY(memcpy)
CHECKED_COPY(memmove)

SCHEMECU_EXPORT void *schemecu_checked_memset(void *to, int byte, size_t size) {
    check_access(to, size, true, CALLER);
    return memset(to, byte, size);
}
