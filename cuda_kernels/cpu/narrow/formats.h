// Floats of 16 bits, with 10 of them for the fraction (half) or 7 (bfloat16).
#pragma once

namespace schemecu_cpu {

template <int fraction>
struct Narrow {
    static constexpr int least_exponent = 2 - (1 << (14 - fraction));
    static constexpr int infinity = 0x8000 - (1 << fraction);

    static unsigned short bits(double x, Rounding mode = Rounding::rn) {
        if (x != x) return 0x7fff;
        const int sign = signbit(x) ? 0x8000 : 0;
        if (isinf(x)) return sign | infinity;
        const bool is_outward = mode == (sign ? Rounding::rd : Rounding::ru), is_nearest = mode == Rounding::rn;
        const int exponent = x == 0 ? least_exponent : max(ilogb(x), least_exponent);
        x = ldexp(fabs(x), fraction - exponent);
        // A significand that rounds up to the next power of two carries into the exponent.
        const int size = ((exponent - least_exponent) << fraction) + int(is_nearest ? rint(x) : is_outward ? ceil(x) : x);
        return sign | min(size, is_nearest || is_outward ? infinity : infinity - 1);
    }

    static float value(unsigned short bits) {
        constexpr float scale = fraction == 10 ? 0x1p112f : 1;
        const int rest = bits & 0x7fff;
        const float size = rest > infinity    ? NAN
                           : rest == infinity ? INFINITY
                                              : same_bits<float>(rest << (23 - fraction)) * scale;
        return bits & 0x8000 ? -size : size;
    }
};

}  // namespace schemecu_cpu
