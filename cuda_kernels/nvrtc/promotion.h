// C++ computes `sqrt(n)` of an integer, and `pow(x, 2.0)` of mixed types, in double. NVRTC has only the
// float and double overloads, between which such calls are ambiguous.
#pragma once

namespace schemecu_promotion {

template <class T> struct is_number { enum { value = false }; };
#define SCHEMECU_NUMBER(T) template <> struct is_number<T> { enum { value = true }; };
SCHEMECU_NUMBER(int) SCHEMECU_NUMBER(unsigned) SCHEMECU_NUMBER(long) SCHEMECU_NUMBER(unsigned long)
SCHEMECU_NUMBER(long long) SCHEMECU_NUMBER(unsigned long long) SCHEMECU_NUMBER(float) SCHEMECU_NUMBER(double)

template <bool> struct double_if {};
template <> struct double_if<true> { typedef double type; };

// Names double if both are built-in numbers. Where an overload fits exactly, it wins over a template.
template <class A, class B>
using of = typename double_if<!__is_class(A) && !__is_class(B) && is_number<decltype(+A())>::value &&
                              is_number<decltype(+B())>::value>::type;

}  // namespace schemecu_promotion

#define SCHEMECU_UNARY(f) \
    template <class T>    \
    __device__ schemecu_promotion::of<T, T> f(T x) { return f(double(x)); }
#define SCHEMECU_BINARY(f)      \
    template <class A, class B> \
    __device__ schemecu_promotion::of<A, B> f(A x, B y) { return f(double(x), double(y)); }

SCHEMECU_UNARY(acos) SCHEMECU_UNARY(acosh) SCHEMECU_UNARY(asin) SCHEMECU_UNARY(asinh) SCHEMECU_UNARY(atan)
SCHEMECU_UNARY(atanh) SCHEMECU_UNARY(cbrt) SCHEMECU_UNARY(ceil) SCHEMECU_UNARY(cos) SCHEMECU_UNARY(cosh)
SCHEMECU_UNARY(erf) SCHEMECU_UNARY(erfc) SCHEMECU_UNARY(exp) SCHEMECU_UNARY(exp2) SCHEMECU_UNARY(expm1)
SCHEMECU_UNARY(fabs) SCHEMECU_UNARY(floor) SCHEMECU_UNARY(lgamma) SCHEMECU_UNARY(log) SCHEMECU_UNARY(log10)
SCHEMECU_UNARY(log1p) SCHEMECU_UNARY(log2) SCHEMECU_UNARY(logb) SCHEMECU_UNARY(nearbyint) SCHEMECU_UNARY(rint)
SCHEMECU_UNARY(round) SCHEMECU_UNARY(sin) SCHEMECU_UNARY(sinh) SCHEMECU_UNARY(sqrt) SCHEMECU_UNARY(tan)
SCHEMECU_UNARY(tanh) SCHEMECU_UNARY(tgamma) SCHEMECU_UNARY(trunc)

SCHEMECU_BINARY(atan2) SCHEMECU_BINARY(copysign) SCHEMECU_BINARY(fdim) SCHEMECU_BINARY(fmax)
SCHEMECU_BINARY(fmin) SCHEMECU_BINARY(fmod) SCHEMECU_BINARY(hypot) SCHEMECU_BINARY(nextafter)
SCHEMECU_BINARY(pow) SCHEMECU_BINARY(remainder)
