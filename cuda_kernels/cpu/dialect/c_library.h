// The part of the C library that device code has. The labels send calls to the runtime's own versions.
#pragma once

#include <float.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>

typedef long clock_t;
typedef unsigned int uint;
typedef unsigned short ushort;
typedef unsigned long ulong;

#ifdef SCHEMECU_CAREFUL
#define SCHEMECU_CHECKED(name) __asm__("schemecu_checked_" #name)
#else
#define SCHEMECU_CHECKED(name)
#endif

#pragma GCC visibility push(default)
extern "C" {
int printf(const char *, ...) __asm__("schemecu_printf");
void *malloc(size_t) noexcept __asm__("schemecu_malloc");
void free(void *) noexcept __asm__("schemecu_free");
clock_t clock() noexcept __asm__("schemecu_nanoseconds");
void *memcpy(void *, const void *, size_t) noexcept SCHEMECU_CHECKED(memcpy);
void *memmove(void *, const void *, size_t) noexcept SCHEMECU_CHECKED(memmove);
void *memset(void *, int, size_t) noexcept SCHEMECU_CHECKED(memset);
int abs(int) noexcept;
long labs(long) noexcept;
long long llabs(long long) noexcept;
void __assert_fail(const char *, const char *, unsigned, const char *) noexcept
    __asm__("schemecu_assert_fail") __attribute__((noreturn));
}
#pragma GCC visibility pop

#define assert(...) \
    ((__VA_ARGS__) ? (void)0 : __assert_fail(#__VA_ARGS__, __FILE__, __LINE__, __PRETTY_FUNCTION__))

SCHEMECU_INLINE long long clock64() { return schemecu_nanoseconds(); }
[[noreturn]] SCHEMECU_INLINE void __trap() { schemecu_trap(); }
[[noreturn]] SCHEMECU_INLINE void __brkpt() { schemecu_trap(); }
