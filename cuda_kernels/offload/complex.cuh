// Complex numbers, with the host's formulas: a real operand is never made complex, so it adds no zero and no NaN.
#pragma once

#include "support.cuh"

namespace scm {

template <class T> struct alignas(2 * sizeof(T)) Complex {
    T re, im;

    Complex() = default;
    SCM_INLINE Complex(T re, T im) : re(re), im(im) {}
    template <class Real, class = decltype(T(Real()))>
    SCM_INLINE explicit Complex(Real real) : re(T(real)), im(0) {}
    template <class U> SCM_INLINE explicit Complex(Complex<U> other) : re(T(other.re)), im(T(other.im)) {}
    static SCM_INLINE Complex polar(T size, T angle) { return {size * cos(angle), size * sin(angle)}; }

    // As templates, these leave the type trivial to copy.
    template <class = void> SCM_INLINE Complex(const volatile Complex &other) : re(other.re), im(other.im) {}
    template <class = void> SCM_INLINE void operator=(const volatile Complex &other) { re = other.re, im = other.im; }
    template <class = void> SCM_INLINE void operator=(const Complex &other) volatile { re = other.re, im = other.im; }

    friend SCM_INLINE bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
    friend SCM_INLINE bool operator!=(Complex a, Complex b) { return !(a == b); }
    friend SCM_INLINE Complex operator-(Complex a) { return {-a.re, -a.im}; }
    friend SCM_INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
    friend SCM_INLINE Complex operator+(Complex a, T b) { return {a.re + b, a.im}; }
    friend SCM_INLINE Complex operator+(T a, Complex b) { return b + a; }
    friend SCM_INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
    friend SCM_INLINE Complex operator-(Complex a, T b) { return {a.re - b, a.im}; }
    friend SCM_INLINE Complex operator-(T a, Complex b) { return -b + a; }
    friend SCM_INLINE Complex operator*(Complex a, T b) { return {a.re * b, a.im * b}; }
    friend SCM_INLINE Complex operator*(T a, Complex b) { return b * a; }
    friend SCM_INLINE Complex operator*(Complex a, Complex b) {
        return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    }
    friend SCM_INLINE Complex operator/(Complex a, T b) { return {a.re / b, a.im / b}; }
    friend SCM_INLINE Complex operator/(T a, Complex b) { return Complex(a) / b; }
    // Smith's method, which squares nothing.
    friend SCM_INLINE Complex operator/(Complex a, Complex b) {
        const bool is_wide = fabs(b.re) >= fabs(b.im);
        const T large = is_wide ? b.re : b.im, small = is_wide ? b.im : b.re, ratio = small / large;
        const Complex turned = is_wide ? Complex(a.re + a.im * ratio, a.im - a.re * ratio)
                                       : Complex(a.re * ratio + a.im, a.im * ratio - a.re);
        return turned / (large + small * ratio);
    }

    // Each part is updated atomically, by itself.
    friend SCM_INLINE Complex atomicAdd(Complex *element, Complex term) {
        return {::atomicAdd(&element->re, term.re), ::atomicAdd(&element->im, term.im)};
    }
};

using C64 = Complex<float>;
using C128 = Complex<double>;

template <class T> constexpr bool is_float<Complex<T>> = true;

// Unlike atomicAdd, this gives an old value whose parts are from one moment.
SCM_INLINE C64 atomic_add_whole(C64 *vector, s64 index, C64 term) {
    return update(vector + index, [=](C64 old) { return old + term; });
}

template <class T> SCM_INLINE T real_part(Complex<T> z) { return z.re; }
template <class T> SCM_INLINE T imag_part(Complex<T> z) { return z.im; }
template <class T> SCM_INLINE T magnitude(Complex<T> z) { return hypot(z.re, z.im); }
template <class T> SCM_INLINE T angle(Complex<T> z) { return atan2(z.im, z.re); }
template <class T> SCM_INLINE Complex<T> conjugate(Complex<T> z) { return {z.re, -z.im}; }

// For the tests of retries.cuh, which a NaN in either part must fail.
template <class T> SCM_INLINE T size_of(Complex<T> z) { return fabs(z.re) + fabs(z.im); }

template <class T> SCM_INLINE bool is_finite(Complex<T> z) { return is_finite(z.re) && is_finite(z.im); }
template <class T> SCM_INLINE bool is_infinite(Complex<T> z) { return is_infinite(z.re) || is_infinite(z.im); }
template <class T> SCM_INLINE bool is_whole(Complex<T> z) { return is_whole(z.re) && is_whole(z.im); }
SCM_INLINE double exact_size(Complex<double> z, s64 exactness, double limit) {
    return exact_size(z.re, exactness, limit) + exact_size(z.im, exactness, limit);
}
template <class T> SCM_INLINE bool is_same(Complex<T> a, Complex<T> b) {
    return is_same(a.re, b.re) && is_same(a.im, b.im);
}

// A real number below `low` counts as just above the axis, and one above `high` as just below it.
template <class T> SCM_INLINE bool is_across_cut(Complex<T> z, T low, T high) {
    return z.im == 0 && (signbit(z.im) ? z.re < low : z.re > high);
}

// A product is kept as a fraction and an exponent, as that of floats is.
SCM_INLINE s64 exponent_of(C128 z, s64 scale = 0, s64 other_scale = 0) {
    return exponent_of(max(fabs(z.re), fabs(z.im)), scale, other_scale);
}
SCM_INLINE C128 scaled(C128 fraction, s64 exponent) {
    return {scaled(fraction.re, exponent), scaled(fraction.im, exponent)};
}
SCM_INLINE C128 fraction_of(C128 z) { return scaled(z, -exponent_of(z)); }

template <class T> SCM_INLINE Complex<T> complex_exp(Complex<T> z) { return Complex<T>::polar(exp(z.re), z.im); }

// The root on the side of the cut that the sign of the imaginary part gives.
template <class T> SCM_INLINE Complex<T> signed_root(Complex<T> z) {
    if (is_infinite(z.im)) return {infinity<T>(), z.im};
    if (z.re == 0 && z.im == 0) return {0, z.im};
    // Scaled by a square, the sum neither overflows nor loses digits.
    const T unit = max(fabs(z.re), fabs(z.im)) > 1 ? T(0.25) : T(0x1p30);
    const Complex<T> near = z * (unit * unit);
    const T large = sqrt((fabs(near.re) + magnitude(near)) / 2) / unit, small = fabs(z.im) / (2 * large);
    return z.re >= 0 ? Complex<T>(large, copysign(small, z.im)) : Complex<T>(small, copysign(large, z.im));
}

// Scheme's root of a negative number is on the positive imaginary axis, whatever the sign of its zero.
template <class T> SCM_INLINE Complex<T> complex_sqrt(Complex<T> z) {
    const Complex<T> root = signed_root(z);
    return root.re == 0 ? Complex<T>(0, fabs(root.im)) : root;
}

template <class T> SCM_INLINE Complex<T> complex_power(Complex<T> base, s64 exponent) {
    if (exponent == 0) return Complex<T>(1);
    const u64 count = abs(exponent);
    C128 result(base);
    for (int bit = 62 - __clzll(count); bit >= 0; bit--) {
        result = result * result;
        if (count >> bit & 1) result = result * C128(base);
    }
    return Complex<T>(exponent < 0 ? 1.0 / result : result);
}

// The rest cancel or amplify errors, so they work in double. Those after the logarithm take no infinity.

SCM_INLINE C128 complex_log(C128 z) { return {log(magnitude(z)), angle(z)}; }

SCM_INLINE C128 undefined() { return {not_a_number<double>(), not_a_number<double>()}; }
SCM_INLINE C128 unless_overflowed(C128 z) { return is_infinite(z) ? C128(infinity<double>(), not_a_number<double>()) : z; }

SCM_INLINE C128 complex_expt(C128 base, C128 exponent) {
    if (exponent == C128(0)) return C128(1);
    if (base == C128(0)) return exponent.re > 0 ? C128(0) : undefined();
    const double size = magnitude(base), turn = angle(base);
    const double length = pow(size, exponent.re) / exp(turn * exponent.im);
    return unless_overflowed(C128::polar(length, turn * exponent.re + exponent.im * log(size)));
}

SCM_INLINE C128 complex_sin(C128 z) { return unless_overflowed({sin(z.re) * cosh(z.im), cos(z.re) * sinh(z.im)}); }
SCM_INLINE C128 complex_cos(C128 z) { return unless_overflowed({cos(z.re) * cosh(z.im), -sin(z.re) * sinh(z.im)}); }
SCM_INLINE C128 complex_tan(C128 z) {
    const double across = tan(z.re), up = tanh(z.im), secant = 1 / cosh(z.im);
    return C128(across * secant * secant, up * (1 + across * across)) / (1 + across * up * across * up);
}

// The inverses are in Kahan's forms, which hold on both sides of their cuts.
SCM_INLINE C128 complex_asin(C128 z) {
    const C128 below = signed_root(1.0 - z), above = signed_root(1.0 + z);
    return {atan2(z.re, (below * above).re), asinh((conjugate(below) * above).im)};
}
SCM_INLINE C128 complex_acos(C128 z) {
    const C128 below = signed_root(1.0 - z), above = signed_root(1.0 + z);
    return {2 * atan2(below.re, above.re), asinh((conjugate(above) * below).im)};
}
SCM_INLINE C128 complex_atan(C128 z) {
    const double up = fabs(z.im), gap = hypot(1 - up, z.re);
    if (gap == 0) return undefined();
    const double stretch = gap < 0.5 ? log(hypot(1 + up, z.re) / gap) / 2 : log1p(4 * (up / gap) / gap) / 4;
    const double turn = atan2(z.re, ((1 - up) * (1 + up) - z.re * z.re) / 2) / 2;
    return {turn, copysign(stretch, z.im)};
}

// A hyperbolic function is a circular one with the parts exchanged.
SCM_INLINE C128 exchanged(C128 z) { return {z.im, z.re}; }
SCM_INLINE C128 complex_sinh(C128 z) { return unless_overflowed(exchanged(complex_sin(exchanged(z)))); }
SCM_INLINE C128 complex_cosh(C128 z) { return complex_cos({-z.im, z.re}); }
SCM_INLINE C128 complex_tanh(C128 z) { return exchanged(complex_tan(exchanged(z))); }
SCM_INLINE C128 complex_asinh(C128 z) { return exchanged(complex_asin(exchanged(z))); }
SCM_INLINE C128 complex_atanh(C128 z) { return exchanged(complex_atan(exchanged(z))); }
SCM_INLINE C128 complex_acosh(C128 z) {
    const C128 turned = complex_acos(z);
    return {fabs(turned.im), copysign(turned.re, z.im)};
}

#define SCM_BY_PARTS(name) \
    template <class T> SCM_INLINE Complex<T> name(Complex<T> z, int lane) { return {name(z.re, lane), name(z.im, lane)}; }
SCM_BY_PARTS(shuffle)
SCM_BY_PARTS(shuffle_down)
SCM_BY_PARTS(shuffle_up)
SCM_BY_PARTS(shuffle_xor)
#undef SCM_BY_PARTS

}  // namespace scm
