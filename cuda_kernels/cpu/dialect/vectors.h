// float4 and its kin, with CUDA's sizes and alignments.
#pragma once

#define SCHEMECU_VECTOR4(name, T, alignment) \
    struct __align__(alignment) name {       \
        T x, y, z, w;                        \
    };                                       \
    constexpr name make_##name(T x, T y, T z, T w) { return {x, y, z, w}; }

// uint3 exists already, so the struct of three is left to SCHEMECU_VECTORS.
#define SCHEMECU_VECTORS_BUT_3(stem, T)                                   \
    struct stem##1 { T x; };                                              \
    struct __align__(2 * sizeof(T)) stem##2 { T x, y; };                  \
    constexpr stem##1 make_##stem##1(T x) { return {x}; }                 \
    constexpr stem##2 make_##stem##2(T x, T y) { return {x, y}; }         \
    constexpr stem##3 make_##stem##3(T x, T y, T z) { return {x, y, z}; } \
    SCHEMECU_VECTOR4(stem##4, T, sizeof(T) < 4 ? 4 * sizeof(T) : 16)

#define SCHEMECU_VECTORS(stem, T)  \
    struct stem##3 { T x, y, z; }; \
    SCHEMECU_VECTORS_BUT_3(stem, T)

#define SCHEMECU_WIDE_VECTORS(stem, T)   \
    SCHEMECU_VECTORS(stem, T)            \
    SCHEMECU_VECTOR4(stem##4_16a, T, 16) \
    SCHEMECU_VECTOR4(stem##4_32a, T, 32)

SCHEMECU_VECTORS(char, signed char)
SCHEMECU_VECTORS(uchar, unsigned char)
SCHEMECU_VECTORS(short, short)
SCHEMECU_VECTORS(ushort, unsigned short)
SCHEMECU_VECTORS(int, int)
SCHEMECU_VECTORS_BUT_3(uint, unsigned)
SCHEMECU_VECTORS(float, float)
SCHEMECU_WIDE_VECTORS(long, long)
SCHEMECU_WIDE_VECTORS(ulong, unsigned long)
SCHEMECU_WIDE_VECTORS(longlong, long long)
SCHEMECU_WIDE_VECTORS(ulonglong, unsigned long long)
SCHEMECU_WIDE_VECTORS(double, double)
