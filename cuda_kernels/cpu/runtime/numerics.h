// The math that CUDA has and the C library lacks. Built-ins stand in for <cmath>, which is slow to read.
#pragma once

#include <fenv.h>

namespace schemecu_cpu {

constexpr double pi = 3.14159265358979323846, root_pi = 1.77245385090551602730;

// `compute` must read its operands from volatile variables, so that it cannot be moved across the changes.
template <class T, class Compute>
static T with_rounding(Rounding mode, Compute compute) {
    constexpr int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD};
    Shield shield;
    fesetround(modes[int(mode)]);
    volatile T result = compute();
    fesetround(FE_TONEAREST);
    return result;
}

template <class T>
static T round_arithmetic(Arithmetic op, Rounding mode, volatile T a, volatile T b, volatile T c) {
    return with_rounding<T>(mode, [&]() -> T {
        switch (op) {
            case Arithmetic::add: return a + b;
            case Arithmetic::multiply: return a * b;
            case Arithmetic::divide: return a / b;
            case Arithmetic::root: return sizeof(T) == 4 ? __builtin_sqrtf(a) : __builtin_sqrt(a);
            default: return sizeof(T) == 4 ? __builtin_fmaf(a, b, c) : __builtin_fma(a, b, c);
        }
    });
}

template <class T>
static T narrow(Rounding mode, volatile long double x) {
    return with_rounding<T>(mode, [&] { return T(x); });
}

// sin(pi x + quarter_turns pi / 2). The argument is reduced exactly, so zeros and ones are exact.
static double sine_of_turns(double x, int quarter_turns) {
    if (!__builtin_isfinite(x)) return x - x;
    x = __builtin_fmod(x, 2);
    const double quarters = __builtin_rint(2 * x), angle = pi * (x - quarters / 2);
    const int quadrant = (int(quarters) + quarter_turns) & 3;
    const double value = quadrant & 1 ? __builtin_cos(angle) : __builtin_sin(angle);
    return quadrant & 2 ? 0 - value : value;
}

}  // namespace schemecu_cpu

float schemecu_round_float(Arithmetic op, Rounding mode, float a, float b, float c) noexcept {
    return round_arithmetic<float>(op, mode, a, b, c);
}
double schemecu_round_double(Arithmetic op, Rounding mode, double a, double b, double c) noexcept {
    return round_arithmetic<double>(op, mode, a, b, c);
}
float schemecu_narrow_float(Rounding mode, long double x) noexcept { return narrow<float>(mode, x); }
double schemecu_narrow_double(Rounding mode, long double x) noexcept { return narrow<double>(mode, x); }
double schemecu_sinpi(double x) noexcept { return sine_of_turns(x, 0); }
double schemecu_cospi(double x) noexcept { return sine_of_turns(x, 1); }

double schemecu_erfcx(double x) noexcept {
    if (!(x > 25)) return double(__builtin_expl((long double)x * x) * __builtin_erfcl(x));
    double sum = 1, term = 1;
    for (int k = 1; k < 10; k++) sum += term *= (0.5 - k) / (x * x);
    return sum / (x * root_pi);
}

// Newton's method on log erfc, which is concave, so it converges from a start on the right of the root.
double schemecu_erfcinv(double y) noexcept {
    if (y > 1.5) return -schemecu_erfcinv(2 - y);
    if (y >= 0.5) return schemecu_erfinv(1 - y);
    const double target = __builtin_log(y);
    double x = __builtin_sqrt(-target);
    for (int step = 0; step < 7 && y > 0; step++) {
        const double scaled = schemecu_erfcx(x);
        x += (__builtin_log(scaled) - x * x - target) * scaled * root_pi / 2;
    }
    return x;
}

double schemecu_erfinv(double y) noexcept {
    if (__builtin_fabs(y) > 0.5) return __builtin_copysign(schemecu_erfcinv(1 - __builtin_fabs(y)), y);
    double x = y * root_pi / 2;
    for (int step = 0; step < 5; step++) x -= (__builtin_erf(x) - y) * __builtin_exp(x * x) * root_pi / 2;
    return x;
}
