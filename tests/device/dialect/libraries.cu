// The toolkit's 16-bit floats, complex numbers and constants, and the intrinsics on packed integers.
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math_constants.h>

#include "expect.cuh"

KERNEL halves(int *report) {
    int wrong = 0;
    for (unsigned bits = 0; bits <= 0xffff; bits++) {
        const half value = __ushort_as_half(bits);
        wrong += !__hisnan(value) && __half_as_ushort(__float2half(__half2float(value))) != bits;
    }
    EXPECT(wrong == 0 && __half_as_ushort(__float2half(hidden(1.f))) == 0x3c00);
    EXPECT(__half2float(__float2half(hidden(2049.f))) == 2048 && __half2float(__float2half(2051.f)) == 2052);
    EXPECT(__half2float(__float2half(hidden(65519.f))) == 65504 && isinf(__half2float(__float2half(65520.f))));
    const half2 pair = __floats2half2_rn(hidden(1.5f), -2);
    EXPECT(__low2float(__hfma2(pair, pair, pair)) == 3.75f && __high2float(pair * pair) == 4);
    EXPECT(__high2float(half2(1.f, 3.f)) == 3);
    EXPECT(pair.x > pair.y && __half2float(pair.x + pair.y) == -0.5f);
}

KERNEL rounded_halves(int *report) {
    const float third = hidden(-1.f / 3), huge = hidden(1e6f);
    EXPECT(__half_as_ushort(__float2half_rd(third)) == 0xb556 && __half_as_ushort(__float2half_ru(third)) == 0xb555);
    EXPECT(float(__float2half_rz(huge)) == 65504 && __hisinf(__float2half_rd(-huge)) == -1);
    EXPECT(__half_as_ushort(__float2half_ru(hidden(1e-20f))) == 1 && float(__int2half_ru(hidden(2049))) == 2050);
    EXPECT(__half2short_rz(__float2half(hidden(40000.f))) == 32767 && __half2uint_rd(__float2half(third)) == 0);
    const half2 a = __floats2half2_rn(hidden(1.f), NAN), b = __floats2half2_rn(hidden(2.f), 3);
    EXPECT(__hlt2_mask(a, b) == 0xffff && __hbltu2(a, b) && !__hbne2(a, b) && __low2float(__hle2(a, b)) == 1);
    EXPECT(__high2float(__hmin2(a, b)) == 3 && __hisnan(__hmin2_nan(a, b).y) && __low2float(__hadd2_sat(a, b)) == 1);
    EXPECT(__low2float(__lowhigh2highlow(b)) == 3 && __low2float(h2rcp(b)) == 0.5f && __low2float(-b) == -2);
}

KERNEL brain_floats(int *report) {
    int wrong = 0;
    for (unsigned bits = 0; bits <= 0xffff; bits++) {
        const nv_bfloat16 value = __ushort_as_bfloat16(bits);
        const float wide = __bfloat162float(value);
        wrong += !__hisnan(value) && (__float_as_uint(wide) != bits << 16 ||
                                      __bfloat16_as_ushort(__float2bfloat16(wide)) != bits);
    }
    EXPECT(wrong == 0 && float(__float2bfloat16(hidden(257.f))) == 256 && float(__float2bfloat16_ru(257.f)) == 258);
    const nv_bfloat162 pair = __floats2bfloat162_rn(hidden(1.5f), -2);
    EXPECT(__low2float(__hfma2(pair, pair, pair)) == 3.75f && __bfloat1622float2(pair * pair).y == 4);
    __shared__ nv_bfloat16 total;
    total = pair.x;
    EXPECT(float(atomicAdd(&total, pair.y)) == 1.5f && __bfloat162int_rd(total) == -1);
}

KERNEL complex_numbers(int *report) {
    const cuComplex a = make_cuComplex(hidden(3.f), 4), product = cuCmulf(a, cuConjf(a));
    EXPECT(cuCrealf(product) == 25 && cuCimagf(product) == 0 && fabsf(cuCabsf(a) - 5) < 1e-6f);
    const cuDoubleComplex far = make_cuDoubleComplex(0, hidden(1e200)), ratio = cuCdiv(cuComplexFloatToDouble(a), far);
    EXPECT(fabs(ratio.x * 1e200 - 4) < 1e-14 && fabs(ratio.y * 1e200 + 3) < 1e-14);
}

KERNEL constants(int *report) {
    EXPECT(fabs(CUDART_SQRT_2PI * CUDART_SQRT_2OPI - 2) < 1e-15 && fabsf(CUDART_L2T_F * CUDART_LG2_F - 1) < 1e-6f);
    EXPECT(fabs(exp(CUDART_LNPI) - M_PI) < 1e-14 && fabs(CUDART_SQRT_PIO2 * CUDART_SQRT_PIO2 - M_PI_2) < 1e-15);
}

KERNEL packed_integers(int *report) {
    const unsigned a = hidden(0x80ff7f01u), b = hidden(0x7ffe0102u);
    EXPECT(__vadd4(a, b) == 0xfffd8003 && __vaddus4(a, b) == 0xffff8003 && __vaddss4(a, b) == 0xfffd7f03);
    EXPECT(__vsub2(a, b) == 0x01017dff && __vsubss2(a, b) == 0x80007dff && __vsubus4(a, b) == 0x01017e00);
    EXPECT(__vabsdiffs4(a, b) == 0xff017e01 && __vsadu4(a, b) == 129 && __vsads4(a, b) == 383);
    EXPECT(__vavgs4(a, b) == 0xfffe4002 && __vavgu4(a, b) == 0x80ff4002 && __vhaddu4(a, b) == 0x7ffe4001);
    EXPECT(__vcmplts4(a, b) == 0xff0000ff && __vsetgtu4(a, b) == 0x01010100 && __vcmpeq2(a, a) == ~0u);
    EXPECT(__vmins4(a, b) == 0x80fe0101 && __vmaxu2(a, b) == a);
    EXPECT(__vabs4(a) == 0x80017f01 && __vabsss4(a) == 0x7f017f01 && __vnegss4(a) == 0x7f0181ff);
    EXPECT(__dp2a_lo(a, b, 5u) == 0x7f01 * 2 + 0x80ff + 5 && __dp2a_hi(int(a), int(b), 0) == -2 * 0x7f01 - 127 * 0x7f01);
}
