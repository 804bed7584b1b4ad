// f16 and bf16, which are only stored: all arithmetic is that of float. The toolkit's headers for them take longer to
// compile than most kernels do.
#pragma once

#include "support.cuh"
#ifdef SCHEMECU_CPU
#include "../cpu/narrow/formats.h"
#endif

namespace scm {

// Of its 16 bits, so many are the fraction's.
template <int Fraction> struct Half {
    unsigned short bits;

    Half() = default;
    template <class T> SCM_INLINE Half(T number) : bits(nearest(double(number))) {}
    SCM_INLINE Half(float number) : bits(nearest(number)) {}

    // As a template, this leaves the type trivial to copy.
    template <class = void> SCM_INLINE Half(const volatile Half &other) : bits(other.bits) {}
    template <class = void> SCM_INLINE void operator=(const volatile Half &other) { bits = other.bits; }
    template <class = void> SCM_INLINE void operator=(const Half &other) volatile { bits = other.bits; }

    friend SCM_INLINE Half atomicAdd(Half *element, Half term) {
        return update(element, [=](Half old) { return Half(old + term); });
    }

#ifdef SCHEMECU_CPU
    operator float() const { return schemecu_cpu::Narrow<Fraction>::value(bits); }
    static unsigned short nearest(double number) { return schemecu_cpu::Narrow<Fraction>::bits(number); }
#else
    SCM_INLINE operator float() const {
        float number = __uint_as_float(unsigned(bits) << 16);
        if constexpr (Fraction == 10) asm("cvt.f32.f16 %0, %1;" : "=f"(number) : "h"(bits));
        return number;
    }

    static SCM_INLINE unsigned short nearest(float number) {
        unsigned short bits;
        if constexpr (Fraction == 10) {
            asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(number));
        } else {
#if __CUDA_ARCH__ >= 800
            asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(number));
#else
            const unsigned wide = __float_as_uint(number);
            bits = is_nan(number) ? 0x7fff : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
#endif
        }
        return bits;
    }

    // An odd last bit keeps the second rounding from seeing a tie that the first one made.
    static SCM_INLINE unsigned short nearest(double number) {
        const float cut = __double2float_rz(number);
        return nearest(__uint_as_float(__float_as_uint(cut) | (cut != number)));
    }
#endif
};

using F16 = Half<10>;
using BF16 = Half<7>;

template <int Fraction> constexpr bool is_float<Half<Fraction>> = true;

}  // namespace scm
