// Scheme's arithmetic, where C's differs or is undefined.
#pragma once

namespace scm {

using s64 = long long;
using u64 = unsigned long long;

template <class T> constexpr bool is_float = T(0.5) != T(0);
template <class T> constexpr bool is_signed = T(-1) < T(0);

template <class T> SCM_INLINE T infinity() { return T(__int_as_float(0x7f800000)); }
template <class T> SCM_INLINE T not_a_number() { return T(__int_as_float(0x7fc00000)); }
template <class T> SCM_INLINE bool is_nan(T x) { return x != x; }
template <class T> SCM_INLINE bool is_finite(T x) { return fabs(x) < infinity<T>(); }
template <class T> SCM_INLINE bool is_infinite(T x) { return fabs(x) == infinity<T>(); }
template <class T> SCM_INLINE bool is_whole(T x) { return is_finite(x) && x == trunc(x); }

// Where sqrt, log, asin and acos, and pow have real results. That of a NaN is a NaN on the host too.
template <class T> SCM_INLINE bool is_not_negative(T x) { return !(x < 0); }
template <class T> SCM_INLINE bool has_no_minus(T x) { return !signbit(x) || is_nan(x); }
template <class T> SCM_INLINE bool is_at_least_one(T x) { return !(x < 1); }
template <class T> SCM_INLINE bool is_sine(T x) { return !(fabs(x) > 1); }
template <class T> SCM_INLINE bool has_real_power(T x, T y) { return !(x < 0) || !is_finite(y) || y == trunc(y); }

// eqv? tells the two zeros apart, and finds a NaN equal to itself.
SCM_INLINE bool is_same(double x, double y) {
    return __double_as_longlong(x) == __double_as_longlong(y) || (is_nan(x) && is_nan(y));
}

// A float with the sign of an integer less a float, which rounding the integer first could lose.
template <class T, class Float> SCM_INLINE Float excess(T x, Float y) {
    const Float near = Float(x);
    if (!SCM_UNLIKELY(near == y)) return near - y;
    if (y == Float(1ULL << (8 * sizeof(T) - 1)) * (is_signed<T> ? 1 : 2)) return -1;
    return (x > T(y)) - (x < T(y));
}

// For a float that may stand for an exact number. The values of `exactness` are those of offload/emitter.py.
constexpr s64 inexact = 0, exact = 2;
template <class T> constexpr T first_rounded = sizeof(T) == 4 ? 0x1p24 : 0x1p53;
template <class T> SCM_INLINE bool is_exact_zero(T x, s64 exactness) { return x == T(0) && exactness != inexact; }
// Infinite for an inexact number, and 2^53 unless it is an integer below the limit. An identity's infinity has none.
SCM_INLINE double exact_size(double x, s64 exactness, double limit) {
    if (exactness == inexact) return infinity<double>();
    if (exactness == exact && is_infinite(x)) return 0;
    return exactness == exact && is_whole(x) && fabs(x) < limit ? fabs(x) : first_rounded<double>;
}
SCM_INLINE double either(bool is_first, double first, double second) { return is_first ? first : second; }
template <class T> SCM_INLINE bool keeps_order(T x, s64 exactness, double other) {
    if (exactness == inexact || fabs(x) < first_rounded<T>) return true;
    return !(fabs(x - other) <= 2 * fabs(x) / first_rounded<T>);
}
template <class T> SCM_INLINE bool keeps_digits(T term, T total, s64 exactness) {
    return exactness == inexact || fabs(term) < first_rounded<T> || !(fabs(total) < first_rounded<T>);
}

// These wrap.
template <class T> SCM_INLINE T add(T x, T y) { return T(u64(x) + u64(y)); }
template <class T> SCM_INLINE T sub(T x, T y) { return T(u64(x) - u64(y)); }
template <class T> SCM_INLINE T mul(T x, T y) { return T(u64(x) * u64(y)); }
template <class T> SCM_INLINE T neg(T x) { return T(0 - u64(x)); }
template <class T> SCM_INLINE T shl(T x, int count) { return T(u64(x) << count); }

template <class T> SCM_INLINE T abs(T x) {
    if constexpr (is_float<T>) return fabs(x);
    else return x < 0 ? sub(T(0), x) : x;
}

// A NaN in either operand is the result, as on the host.
template <class T> SCM_INLINE T min(T x, T y) { return x <= y || x != x ? x : y; }
template <class T> SCM_INLINE T max(T x, T y) { return x >= y || x != x ? x : y; }

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800 && !defined(SCHEMECU_CPU)
SCM_INLINE float min(float x, float y) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
    return x;
}
SCM_INLINE float max(float x, float y) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
    return x;
}
#endif

// The least integer divided by -1 traps on a CPU.
template <class T> SCM_INLINE T remainder(T x, T y) {
    if constexpr (is_float<T>) return fmod(x, y);
    else return y == -1 ? T(0) : x % y;
}
template <class T> SCM_INLINE T quotient(T x, T y) {
    if constexpr (is_float<T>) return rint((x - fmod(x, y)) / y);
    else return y == -1 ? neg(x) : x / y;
}
template <class T> SCM_INLINE bool rounds_up(T rest, T y) { return rest != 0 && (rest < 0) != (y < 0); }
template <class T> SCM_INLINE T modulo(T x, T y) {
    const T rest = remainder(x, y);
    const T result = rounds_up(rest, y) ? rest + y : rest;
    if constexpr (is_float<T>) return copysign(result, y);
    else return result;
}
// These two are for a positive period, and have no branch, which would keep a stencil's loads apart.
// From -period up to twice the period.
template <class T> SCM_INLINE T near_modulo(T x, T period) { return x < 0 ? x + period : x < period ? x : x - period; }
// From -2^31 up to 2^32. All uses of one period share the division, whose quotients are at most one short.
template <class T> SCM_INLINE int narrow_modulo(T x, int period, bool is_negative) {
    const unsigned periods = ~0u / unsigned(period), natural = is_negative ? x + periods * period : x;
    const unsigned rough = natural - __umulhi(natural, periods) * period, less = rough - period;
    return less < rough ? less : rough;
}
template <class T> SCM_INLINE int narrow_modulo(T x, int period) { return narrow_modulo(x, period, x < 0); }
template <class T> SCM_INLINE T floor_quotient(T x, T y) {
    return quotient(x, y) - rounds_up(remainder(x, y), y);
}

template <class T> SCM_INLINE T gcd(T larger, T smaller) {
    while (smaller > 0) {
        T rest;
        if constexpr (is_float<T>) rest = fmod(larger, smaller);
        else rest = larger % smaller;
        larger = smaller;
        smaller = rest;
    }
    return larger;
}

// The exponent is negative only for a base of 1 or -1.
template <class T> SCM_INLINE T power(T base, s64 exponent) {
    T result = 1;
    for (u64 bits = abs(exponent); bits; bits >>= 1, base = mul(base, base)) {
        if (bits & 1) result = mul(result, base);
    }
    return result;
}

// A GPU's pow is slow, and misses even (expt 2.0 -4) in the last place.
template <class T> SCM_INLINE T float_power(T base, s64 exponent) {
    if (exponent < -64 || exponent > 64) {
        // As a double, a huge exponent is even.
        const double size = pow(fabs(double(base)), double(exponent));
        return exponent & 1 ? copysign(size, double(base)) : size;
    }
    double result = 1, factor = base;
    for (int bits = abs(int(exponent)); bits; bits >>= 1, factor *= factor) {
        if (bits & 1) result *= factor;
    }
    return exponent < 0 ? 1 / result : result;
}

// glibc's misses even the root of 27, which a step of Newton's mends.
template <class T> SCM_INLINE T cube_root(T x) {
    const T root = cbrt(x);
#ifdef SCHEMECU_CPU
    if (root != 0 && is_finite(root)) return root - (root - x / root / root) / 3;
#endif
    return root;
}

// Corrects a quotient of logarithms near a whole power of the base, as the host's log does.
template <class T> SCM_INLINE T refined_logarithm(T rough, T x, T base) {
    const T whole = rint(rough);
    if (!SCM_UNLIKELY(fabs(rough - whole) < fabs(whole) * T(sizeof(T) == 4 ? 1e-6 : 1e-12))) return rough;
    const T power = float_power(base, s64(whole));
    return power == 0 || is_infinite(power) ? rough : whole + log1p((x - power) / power) / log(base);
}

// A product of floats is kept as a fraction and an exponent, as frexp gives them.
SCM_INLINE double fraction_of(double x) {
    int exponent;
    return frexp(x, &exponent);
}
SCM_INLINE s64 exponent_of(double x, s64 scale = 0, s64 other_scale = 0) {
    int exponent = 0;
    if (isfinite(x)) frexp(x, &exponent);
    return exponent + scale + other_scale;
}
SCM_INLINE double scaled(double fraction, s64 exponent) {
    constexpr s64 beyond_range = 4096;
    return ldexp(fraction, int(exponent < -beyond_range ? -beyond_range : min(exponent, beyond_range)));
}

SCM_INLINE s64 integer_sqrt(u64 x) {
    const u64 root = min(u64(sqrt(double(x))), 0xffffffffULL);
    return root * root > x ? root - 1 : x - root * root > 2 * root ? root + 1 : root;
}

template <class T> SCM_INLINE T shift(T x, s64 count) {
    constexpr int bits = 8 * sizeof(T);
    if (count >= 0) return count < bits ? shl(x, int(count)) : T(0);
    return count > -bits ? x >> int(-count) : x >> (bits - 1) >> 1;
}

// For a negative number these count the bits of its complement, as SRFI 151 has it.
template <class T> SCM_INLINE s64 bit_count(T x) { return __popcll(x < 0 ? ~x : x); }
template <class T> SCM_INLINE s64 integer_length(T x) { return 64 - __clzll(x < 0 ? ~x : x); }
template <class T> SCM_INLINE s64 first_set_bit(T x) { return __ffsll(x) - 1; }

// The finaliser of SplitMix64. The host's random-at must do the same.
SCM_INLINE u64 mix(u64 bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL;
    return bits ^ bits >> 31;
}

// The second round keeps one seed's numbers from being another's at an offset.
SCM_INLINE double random_at(u64 seed, u64 index) {
    constexpr u64 golden = 0x9E3779B97F4A7C15ULL;
    const u64 key = mix(seed + golden);
    return double(mix(mix(key + index * golden) ^ key) >> 11) * 0x1p-53;
}

}  // namespace scm
