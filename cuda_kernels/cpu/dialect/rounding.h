// Arithmetic and conversions that name their rounding: _rn to nearest, _rz to zero, _ru up and _rd down.
#pragma once

namespace schemecu_cpu {

template <Arithmetic op, Rounding mode, class T>
SCHEMECU_INLINE T rounded(T a, T b = 0, T c = 0) {
    if constexpr (mode != Rounding::rn && sizeof(T) == 4) return schemecu_round_float(op, mode, a, b, c);
    else if constexpr (mode != Rounding::rn) return schemecu_round_double(op, mode, a, b, c);
    else if constexpr (op == Arithmetic::add) return a + b;
    else if constexpr (op == Arithmetic::multiply) return a * b;
    else if constexpr (op == Arithmetic::divide) return a / b;
    else if constexpr (op == Arithmetic::root) return sqrt(a);
    else return fma(a, b, c);
}

template <class To, Rounding mode, class From>
SCHEMECU_INLINE To to_real(From x) {
    if constexpr (mode == Rounding::rn) return To(x);
    else if constexpr (sizeof(To) == 4) return schemecu_narrow_float(mode, x);
    else return schemecu_narrow_double(mode, x);
}

// A GPU saturates. It makes a NaN 0 between 32-bit types, and otherwise the top bit alone.
template <class To, Rounding mode, class From>
inline To to_integer(From x) {
    constexpr To top_bit = To(1ull << (8 * sizeof(To) - 1));
    constexpr To least = top_bit < 0 ? top_bit : 0, most = ~least;
    if (x != x) return sizeof(To) == 4 && sizeof(From) == 4 ? 0 : top_bit;
    x = mode == Rounding::rn ? rint(x) : mode == Rounding::ru ? ceil(x) : mode == Rounding::rd ? floor(x) : x;
    return x <= From(least) ? least : x >= From(most) ? most : To(x);
}

}  // namespace schemecu_cpu

// Each is a template so that only those in use cost a compilation any time.
#define SCHEMECU_ROUNDED(T, name, op, mode, parameters, ...)                                            \
    template <class Same = T>                                                                           \
    SCHEMECU_INLINE T name##_##mode parameters {                                                        \
        return schemecu_cpu::rounded<schemecu_cpu::Arithmetic::op, schemecu_cpu::Rounding::mode, Same>( \
            __VA_ARGS__);                                                                               \
    }
#define SCHEMECU_ARITHMETIC(T, stem, fused_name, mode)               \
    SCHEMECU_ROUNDED(T, stem##add, add, mode, (T a, T b), a, b)      \
    SCHEMECU_ROUNDED(T, stem##sub, add, mode, (T a, T b), a, -b)     \
    SCHEMECU_ROUNDED(T, stem##mul, multiply, mode, (T a, T b), a, b) \
    SCHEMECU_ROUNDED(T, stem##div, divide, mode, (T a, T b), a, b)   \
    SCHEMECU_ROUNDED(T, stem##rcp, divide, mode, (T a), 1, a)        \
    SCHEMECU_ROUNDED(T, stem##sqrt, root, mode, (T a), a)            \
    SCHEMECU_ROUNDED(T, fused_name, fused, mode, (T a, T b, T c), a, b, c)
#define SCHEMECU_CONVERSION(name, how, To, From, mode)                   \
    template <class Same = To>                                           \
    SCHEMECU_INLINE To name##_##mode(From x) {                           \
        return schemecu_cpu::how<Same, schemecu_cpu::Rounding::mode>(x); \
    }
#define SCHEMECU_CONVERSIONS(stem, Integer, mode)                           \
    SCHEMECU_CONVERSION(__float2##stem, to_integer, Integer, float, mode)   \
    SCHEMECU_CONVERSION(__double2##stem, to_integer, Integer, double, mode) \
    SCHEMECU_CONVERSION(__##stem##2float, to_real, float, Integer, mode)    \
    SCHEMECU_CONVERSION(__##stem##2double, to_real, double, Integer, mode)
#define SCHEMECU_ROUNDING(mode)                         \
    SCHEMECU_ARITHMETIC(float, __f, __fmaf, mode)       \
    SCHEMECU_ARITHMETIC(double, __d, __fma, mode)       \
    SCHEMECU_CONVERSIONS(int, int, mode)                \
    SCHEMECU_CONVERSIONS(uint, unsigned, mode)          \
    SCHEMECU_CONVERSIONS(ll, long long, mode)           \
    SCHEMECU_CONVERSIONS(ull, unsigned long long, mode) \
    SCHEMECU_CONVERSION(__double2float, to_real, float, double, mode)

SCHEMECU_ROUNDING(rn)
SCHEMECU_ROUNDING(rz)
SCHEMECU_ROUNDING(ru)
SCHEMECU_ROUNDING(rd)

inline float __frsqrt_rn(float x) { return float(1 / sqrt(double(x))); }
