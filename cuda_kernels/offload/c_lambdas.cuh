// What the C of a c-lambda has on the device. The host's side is ffi/device_code.py.
#pragma once

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "support.cuh"

namespace scm {

// A result of the integer type T, which knows whether what it was made from fits.
template <class T> struct Integer {
    T value;
    bool is_whole;

    template <class Given> SCM_INLINE Integer(Given given) : value(0) {
        using Number = decltype(+given);
        if constexpr (is_float<Number>) is_whole = truncates_to<T>(given);
        else is_whole = fits<T>(+given);
        if (is_whole) value = T(given);
    }
};

template <class Parameter, class Given> SCM_INLINE bool holds(Given given) {
    if constexpr (is_float<Parameter>) return true;
    else if constexpr (is_float<Given>) return is_whole(given) && truncates_to<Parameter>(given);
    else return Given(Parameter(given)) == given && (Parameter(given) < 0) == (given < 0);
}

template <class Result, class... Parameters, class... Given>
SCM_INLINE auto takes(Result (*)(Parameters...), Given... given) -> decltype((holds<Parameters>(given) && ...)) {
    return (holds<Parameters>(given) && ...);
}

}  // namespace scm

// The second overload is for a name that is no single function.
#define SCM_DEFINE_TAKES(name)                                                                              \
    template <class... T> SCM_INLINE auto ___takes(int, T... given) -> decltype(scm::takes(name, given...)) { \
        return scm::takes(name, given...);                                                                  \
    }                                                                                                       \
    template <class... T> SCM_INLINE bool ___takes(long, T...) { return true; }

// The C goes into namespaces within this one, where the library has C's types and none of C++'s overloads:
// the exp of a float is a double, and abs takes an int.
namespace c_library {

#define SCM_UNARY(name) SCM_INLINE double name(double x) { return ::name(x); }
#define SCM_BINARY(name) SCM_INLINE double name(double x, double y) { return ::name(x, y); }
SCM_UNARY(sin) SCM_UNARY(cos) SCM_UNARY(tan) SCM_UNARY(asin) SCM_UNARY(acos) SCM_UNARY(atan)
SCM_UNARY(sinh) SCM_UNARY(cosh) SCM_UNARY(tanh) SCM_UNARY(asinh) SCM_UNARY(acosh) SCM_UNARY(atanh)
SCM_UNARY(exp) SCM_UNARY(exp2) SCM_UNARY(expm1) SCM_UNARY(log) SCM_UNARY(log2) SCM_UNARY(log10) SCM_UNARY(log1p)
SCM_UNARY(sqrt) SCM_UNARY(cbrt) SCM_UNARY(erf) SCM_UNARY(erfc) SCM_UNARY(tgamma) SCM_UNARY(lgamma)
SCM_UNARY(fabs) SCM_UNARY(floor) SCM_UNARY(ceil) SCM_UNARY(trunc) SCM_UNARY(round) SCM_UNARY(rint)
SCM_BINARY(pow) SCM_BINARY(atan2) SCM_BINARY(hypot) SCM_BINARY(fmod) SCM_BINARY(remainder)
SCM_BINARY(fdim) SCM_BINARY(fmin) SCM_BINARY(fmax) SCM_BINARY(copysign) SCM_BINARY(nextafter)
#undef SCM_UNARY
#undef SCM_BINARY
SCM_INLINE double fma(double x, double y, double z) { return ::fma(x, y, z); }
SCM_INLINE double ldexp(double x, int exponent) { return ::ldexp(x, exponent); }
SCM_INLINE int abs(int x) { return scm::abs(x); }
SCM_INLINE int isinf(double x) { return scm::is_infinite(x) * (x < 0 ? -1 : 1); }

}  // namespace c_library
