// Half precision. Arithmetic is done in float and rounded, which gives the correctly rounded result.
#pragma once

namespace schemecu_cpu {

inline unsigned short half_bits(double x) {
    const unsigned sign = signbit(x) ? 0x8000 : 0;
    x = fabs(x);
    if (x != x) return 0x7fff;
    if (x >= 65520) return sign | 0x7c00;
    // A significand that rounds up to the next power of two carries into the exponent.
    const int exponent = x < 0x1p-14 ? -14 : ilogb(x);
    return sign | (((exponent + 14) << 10) + int(rint(ldexp(x, 10 - exponent))));
}

inline float half_value(unsigned short bits) {
    const unsigned rest = bits & 0x7fff;
    const float size = rest > 0x7c00    ? NAN
                       : rest == 0x7c00 ? INFINITY
                                        : same_bits<float>(rest << 13) * 0x1p112f;
    return bits & 0x8000 ? -size : size;
}

}  // namespace schemecu_cpu

struct __half {
    unsigned short __x;

    __half() = default;
    template <class T, class = schemecu_cpu::Real<T>>
    __half(T value) : __x(schemecu_cpu::half_bits(value)) {}
    operator float() const { return schemecu_cpu::half_value(__x); }
};

struct __align__(4) __half2 {
    __half x, y;

    __half2() = default;
    __half2(__half x, __half y) : x(x), y(y) {}
};

typedef __half half;
typedef __half2 half2;

#define SCHEMECU_HALF_ARITHMETIC(name, op)                                          \
    inline half operator op(half a, half b) { return float(a) op float(b); }        \
    inline half2 operator op(half2 a, half2 b) { return {a.x op b.x, a.y op b.y}; } \
    inline half &operator op## = (half & a, half b) { return a = a op b; }          \
    inline half2 &operator op## = (half2 & a, half2 b) { return a = a op b; }       \
    inline half __h##name(half a, half b) { return a op b; }                        \
    inline half2 __h##name##2(half2 a, half2 b) { return a op b; }
SCHEMECU_HALF_ARITHMETIC(add, +)
SCHEMECU_HALF_ARITHMETIC(sub, -)
SCHEMECU_HALF_ARITHMETIC(mul, *)
SCHEMECU_HALF_ARITHMETIC(div, /)

#define SCHEMECU_HALF_TEST(name, op) \
    inline bool __h##name(half a, half b) { return float(a) op float(b); }
SCHEMECU_HALF_TEST(eq, ==)
SCHEMECU_HALF_TEST(lt, <)
SCHEMECU_HALF_TEST(le, <=)
SCHEMECU_HALF_TEST(gt, >)
SCHEMECU_HALF_TEST(ge, >=)
SCHEMECU_HALF_TEST(neu, !=)
inline bool __hne(half a, half b) { return __hlt(a, b) || __hgt(a, b); }
inline bool __hisnan(half a) { return __hneu(a, a); }

#define SCHEMECU_HALF_MATH(name)                       \
    inline half h##name(half a) { return name##f(a); } \
    inline half2 h2##name(half2 a) { return {h##name(a.x), h##name(a.y)}; }
SCHEMECU_HALF_MATH(sqrt)
SCHEMECU_HALF_MATH(rsqrt)
SCHEMECU_HALF_MATH(sin)
SCHEMECU_HALF_MATH(cos)
SCHEMECU_HALF_MATH(exp)
SCHEMECU_HALF_MATH(exp2)
SCHEMECU_HALF_MATH(log)
SCHEMECU_HALF_MATH(log2)
SCHEMECU_HALF_MATH(floor)
SCHEMECU_HALF_MATH(ceil)
SCHEMECU_HALF_MATH(rint)
SCHEMECU_HALF_MATH(trunc)

inline half operator-(half a) { return -float(a); }
inline half __hneg(half a) { return -a; }
inline half __habs(half a) { return fabsf(a); }
inline half __hmin(half a, half b) { return fminf(a, b); }
inline half __hmax(half a, half b) { return fmaxf(a, b); }
inline half __hfma(half a, half b, half c) { return fma(double(a), double(b), double(c)); }
inline half2 __hfma2(half2 a, half2 b, half2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }

inline half __float2half(float x) { return x; }
inline half __float2half_rn(float x) { return x; }
inline half __double2half(double x) { return x; }
inline half __int2half_rn(int x) { return x; }
inline float __half2float(half x) { return x; }
inline int __half2int_rn(half x) { return __float2int_rn(x); }
inline int __half2int_rz(half x) { return __float2int_rz(x); }
SCHEMECU_REINTERPRET(__half_as_ushort, unsigned short, half)
SCHEMECU_REINTERPRET(__half_as_short, short, half)
SCHEMECU_REINTERPRET(__ushort_as_half, half, unsigned short)
SCHEMECU_REINTERPRET(__short_as_half, half, short)

inline half2 make_half2(half x, half y) { return {x, y}; }
inline half2 __halves2half2(half x, half y) { return {x, y}; }
inline half2 __half2half2(half x) { return {x, x}; }
inline half2 __float2half2_rn(float x) { return {x, x}; }
inline half2 __floats2half2_rn(float x, float y) { return {x, y}; }
inline half2 __float22half2_rn(float2 v) { return {v.x, v.y}; }
inline float2 __half22float2(half2 v) { return {v.x, v.y}; }
inline half __low2half(half2 v) { return v.x; }
inline half __high2half(half2 v) { return v.y; }
inline float __low2float(half2 v) { return v.x; }
inline float __high2float(half2 v) { return v.y; }

SCHEMECU_SHUFFLES(half)
SCHEMECU_SHUFFLES(half2)
SCHEMECU_UPDATE(atomicAdd, half, old + value)
SCHEMECU_UPDATE(atomicAdd, half2, old + value)
