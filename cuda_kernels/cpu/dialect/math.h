// The math library, with the overloads and extra functions that CUDA gives it.
//
// Overloads that <cmath> also has are templates ending in an empty pack. That ranks them below the
// library's own, so a source that includes <cmath> meets neither a clash nor an ambiguity.
#pragma once

#include "../../math_macros.h"

namespace schemecu_cpu {

// The type in which a math function works on these arguments: float if all are, else double.
double *real_of(int), *real_of(long), *real_of(long long);
double *real_of(unsigned), *real_of(unsigned long), *real_of(unsigned long long);
float *real_of(float);
double *real_of(double);
template <class... T>
using Real = decltype((+*real_of(T()) + ...));

}  // namespace schemecu_cpu

#define SCHEMECU_OVERLOAD_1(name, Result)                              \
    template <class T, class... None, class R = schemecu_cpu::Real<T>> \
    SCHEMECU_INLINE Result name(T x, None...) {                        \
        if constexpr (sizeof(R) == 4) return name##f(x);               \
        else return name(double(x));                                   \
    }
#define SCHEMECU_OVERLOAD_2(name)                                                  \
    template <class T, class U, class... None, class R = schemecu_cpu::Real<T, U>> \
    SCHEMECU_INLINE R name(T x, U y, None...) {                                    \
        if constexpr (sizeof(R) == 4) return name##f(x, y);                        \
        else return name(double(x), double(y));                                    \
    }
#define SCHEMECU_C extern "C" __attribute__((visibility("default")))
#define SCHEMECU_MATH_1(name)                 \
    SCHEMECU_C double name(double) noexcept;  \
    SCHEMECU_C float name##f(float) noexcept; \
    SCHEMECU_OVERLOAD_1(name, R)
#define SCHEMECU_MATH_2(name)                        \
    SCHEMECU_C double name(double, double) noexcept; \
    SCHEMECU_C float name##f(float, float) noexcept; \
    SCHEMECU_OVERLOAD_2(name)
#define SCHEMECU_MATH_TO(Integer, name)         \
    SCHEMECU_C Integer name(double) noexcept;   \
    SCHEMECU_C Integer name##f(float) noexcept; \
    SCHEMECU_OVERLOAD_1(name, Integer)
// A function whose second parameter has its own type.
#define SCHEMECU_MATH_WITH(name, ForDouble, ForFloat)          \
    SCHEMECU_C double name(double, ForDouble) noexcept;        \
    SCHEMECU_C float name##f(float, ForFloat) noexcept;        \
    template <class... None>                                   \
    SCHEMECU_INLINE float name(float x, ForFloat y, None...) { \
        return name##f(x, y);                                  \
    }

SCHEMECU_MATH_1(sin)
SCHEMECU_MATH_1(cos)
SCHEMECU_MATH_1(tan)
SCHEMECU_MATH_1(asin)
SCHEMECU_MATH_1(acos)
SCHEMECU_MATH_1(atan)
SCHEMECU_MATH_1(sinh)
SCHEMECU_MATH_1(cosh)
SCHEMECU_MATH_1(tanh)
SCHEMECU_MATH_1(asinh)
SCHEMECU_MATH_1(acosh)
SCHEMECU_MATH_1(atanh)
SCHEMECU_MATH_1(exp)
SCHEMECU_MATH_1(exp2)
SCHEMECU_MATH_1(exp10)
SCHEMECU_MATH_1(expm1)
SCHEMECU_MATH_1(log)
SCHEMECU_MATH_1(log2)
SCHEMECU_MATH_1(log10)
SCHEMECU_MATH_1(log1p)
SCHEMECU_MATH_1(logb)
SCHEMECU_MATH_1(sqrt)
SCHEMECU_MATH_1(cbrt)
SCHEMECU_MATH_1(fabs)
SCHEMECU_MATH_1(floor)
SCHEMECU_MATH_1(ceil)
SCHEMECU_MATH_1(trunc)
SCHEMECU_MATH_1(round)
SCHEMECU_MATH_1(rint)
SCHEMECU_MATH_1(nearbyint)
SCHEMECU_MATH_1(erf)
SCHEMECU_MATH_1(erfc)
SCHEMECU_MATH_1(tgamma)
SCHEMECU_MATH_1(lgamma)
SCHEMECU_MATH_1(j0)
SCHEMECU_MATH_1(j1)
SCHEMECU_MATH_1(y0)
SCHEMECU_MATH_1(y1)
SCHEMECU_MATH_2(pow)
SCHEMECU_MATH_2(atan2)
SCHEMECU_MATH_2(hypot)
SCHEMECU_MATH_2(fmod)
SCHEMECU_MATH_2(remainder)
SCHEMECU_MATH_2(fdim)
SCHEMECU_MATH_2(fmin)
SCHEMECU_MATH_2(fmax)
SCHEMECU_MATH_2(copysign)
SCHEMECU_MATH_2(nextafter)
SCHEMECU_MATH_TO(long, lrint)
SCHEMECU_MATH_TO(long long, llrint)
SCHEMECU_MATH_TO(int, ilogb)
SCHEMECU_MATH_TO(long, lround)
SCHEMECU_MATH_TO(long long, llround)
SCHEMECU_MATH_WITH(ldexp, int, int)
SCHEMECU_MATH_WITH(scalbn, int, int)
SCHEMECU_MATH_WITH(scalbln, long, long)
SCHEMECU_MATH_WITH(frexp, int *, int *)
SCHEMECU_MATH_WITH(modf, double *, float *)

SCHEMECU_C double fma(double, double, double) noexcept;
SCHEMECU_C float fmaf(float, float, float) noexcept;
SCHEMECU_C double remquo(double, double, int *) noexcept;
SCHEMECU_C float remquof(float, float, int *) noexcept;
SCHEMECU_C void sincos(double, double *, double *) noexcept;
SCHEMECU_C void sincosf(float, float *, float *) noexcept;
SCHEMECU_C double jn(int, double) noexcept;
SCHEMECU_C float jnf(int, float) noexcept;
SCHEMECU_C double yn(int, double) noexcept;
SCHEMECU_C float ynf(int, float) noexcept;
SCHEMECU_C double nan(const char *) noexcept;
SCHEMECU_C float nanf(const char *) noexcept;

template <class T, class U, class V, class... None, class R = schemecu_cpu::Real<T, U, V>>
SCHEMECU_INLINE R fma(T x, U y, V z, None...) {
    if constexpr (sizeof(R) == 4) return fmaf(x, y, z);
    else return fma(double(x), double(y), double(z));
}
inline void sincos(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }

template <class T, class... None, class R = schemecu_cpu::Real<T>>
SCHEMECU_INLINE auto abs(T x, None...) -> decltype(+x) {
    if constexpr (T(0.5) != T(0)) return fabs(x);
    else return x < 0 ? -x : x;
}

#define SCHEMECU_CLASSIFY(name)                                        \
    template <class T, class... None, class R = schemecu_cpu::Real<T>> \
    SCHEMECU_INLINE bool name(T x, None...) {                          \
        return __builtin_##name(R(x));                                 \
    }
SCHEMECU_CLASSIFY(isnan)
SCHEMECU_CLASSIFY(isinf)
SCHEMECU_CLASSIFY(isfinite)
SCHEMECU_CLASSIFY(signbit)

#define SCHEMECU_MIN_MAX(Result, A, B)                                             \
    SCHEMECU_INLINE Result min(A a, B b) { return (Result)a < (Result)b ? a : b; } \
    SCHEMECU_INLINE Result max(A a, B b) { return (Result)a > (Result)b ? a : b; }
#define SCHEMECU_MIN_MAX_INTEGER(T)                      \
    SCHEMECU_MIN_MAX(T, T, T)                            \
    SCHEMECU_MIN_MAX(unsigned T, unsigned T, unsigned T) \
    SCHEMECU_MIN_MAX(unsigned T, T, unsigned T)          \
    SCHEMECU_MIN_MAX(unsigned T, unsigned T, T)
// These pass over a NaN, as fmin and fmax do, without a call of the library.
#define SCHEMECU_MIN_MAX_REAL(Result, A, B)                                  \
    SCHEMECU_INLINE Result min(A a, B b) { return a < b || b != b ? a : b; } \
    SCHEMECU_INLINE Result max(A a, B b) { return a > b || b != b ? a : b; }
SCHEMECU_MIN_MAX_INTEGER(int)
SCHEMECU_MIN_MAX_INTEGER(long)
SCHEMECU_MIN_MAX_INTEGER(long long)
SCHEMECU_MIN_MAX_REAL(float, float, float)
SCHEMECU_MIN_MAX_REAL(double, double, double)
SCHEMECU_MIN_MAX_REAL(double, float, double)
SCHEMECU_MIN_MAX_REAL(double, double, float)

// The compiler would call the library for these.
#define SCHEMECU_OPEN_CODED(T, name, as) \
    extern "C" SCHEMECU_INLINE __attribute__((gnu_inline)) T name(T a, T b) noexcept { return as(a, b); }
#ifndef __clang__
SCHEMECU_OPEN_CODED(float, fminf, min)
SCHEMECU_OPEN_CODED(double, fmin, min)
SCHEMECU_OPEN_CODED(float, fmaxf, max)
SCHEMECU_OPEN_CODED(double, fmax, max)
#endif

inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }
inline unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
inline unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }

// Newer C libraries have some of CUDA's own functions. Declared in the same way, the two are one function.
#define SCHEMECU_EXTRA(name, formula)                                     \
    extern "C" inline double name(double x) noexcept { return formula; }  \
    extern "C" inline float name##f(float x) noexcept { return formula; } \
    SCHEMECU_OVERLOAD_1(name, R)
SCHEMECU_EXTRA(rsqrt, 1 / sqrt(x))
SCHEMECU_EXTRA(rcbrt, 1 / cbrt(x))
SCHEMECU_EXTRA(sinpi, schemecu_sinpi(x))
SCHEMECU_EXTRA(cospi, schemecu_cospi(x))
SCHEMECU_EXTRA(erfinv, schemecu_erfinv(x))
SCHEMECU_EXTRA(erfcinv, schemecu_erfcinv(x))
SCHEMECU_EXTRA(erfcx, schemecu_erfcx(x))
SCHEMECU_EXTRA(normcdf, 0.5 * erfc(-0.70710678118654752440 * x))
SCHEMECU_EXTRA(normcdfinv, -1.41421356237309504880 * schemecu_erfcinv(2.0 * x))

#define SCHEMECU_EXTRAS_OF(T, suffix)                                                               \
    inline void sincospi##suffix(T x, T *sine, T *cosine) { *sine = sinpi(x), *cosine = cospi(x); } \
    inline T rhypot##suffix(T x, T y) { return 1 / hypot(x, y); }                                   \
    inline T norm3d##suffix(T x, T y, T z) { return hypot(hypot(x, y), z); }                        \
    inline T norm4d##suffix(T x, T y, T z, T w) { return hypot(hypot(x, y), hypot(z, w)); }         \
    inline T rnorm3d##suffix(T x, T y, T z) { return 1 / norm3d##suffix(x, y, z); }                 \
    inline T rnorm4d##suffix(T x, T y, T z, T w) { return 1 / norm4d##suffix(x, y, z, w); }         \
    inline T norm##suffix(int count, const T *values) {                                             \
        T length = 0;                                                                               \
        for (int i = 0; i < count; i++) length = hypot(length, values[i]);                          \
        return length;                                                                              \
    }                                                                                               \
    inline T rnorm##suffix(int count, const T *values) { return 1 / norm##suffix(count, values); }
SCHEMECU_EXTRAS_OF(double, )
SCHEMECU_EXTRAS_OF(float, f)
inline void sincospi(float x, float *sine, float *cosine) { sincospif(x, sine, cosine); }

// The fast intrinsics are as accurate as the functions here. glibc declares these names, in this way.
#define SCHEMECU_FAST(name) \
    extern "C" inline float __##name(float x) noexcept { return name(x); }
SCHEMECU_FAST(sinf)
SCHEMECU_FAST(cosf)
SCHEMECU_FAST(tanf)
SCHEMECU_FAST(tanhf)
SCHEMECU_FAST(expf)
SCHEMECU_FAST(exp10f)
SCHEMECU_FAST(logf)
SCHEMECU_FAST(log2f)
SCHEMECU_FAST(log10f)
extern "C" inline float __powf(float x, float y) noexcept { return powf(x, y); }
extern "C" inline void __sincosf(float x, float *sine, float *cosine) noexcept { sincosf(x, sine, cosine); }
inline float __fdividef(float x, float y) { return x / y; }
inline float fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return x > 0 ? (x < 1 ? x : 1) : 0; }

#define INFINITY (__builtin_inff())
#define NAN (__builtin_nanf(""))
#define HUGE_VAL (__builtin_huge_val())
#define HUGE_VALF (__builtin_huge_valf())
