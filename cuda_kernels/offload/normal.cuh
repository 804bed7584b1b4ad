// The inverse of the normal distribution function, for p above 0 and at most 1/2.
//
// normcdfinv divides and branches, which makes it twice the work of storing its result. As Giles observed for erfinv,
// the quantile over p - 1/2 is nearly a polynomial in log(p (1 - p)). These interpolate it at Chebyshev's points, to
// the type's rounding, for all but one p in 1,500. So few warps need the tails.
#pragma once

#include "support.cuh"

namespace scm {

// A double in the code takes two instructions to load, and one in constant memory takes one.
__constant__ double normal_terms[] = {
    -4.873963327488923e-21, 2.5602189675654145e-20, 6.795693532183996e-19,   -4.762217331483067e-19,
    -4.41622806111515e-17,  -1.7322536592021843e-16, 1.1947533961222177e-15, 1.586973059982603e-14,
    4.656373943906909e-14,  -5.135780853078672e-13, -6.135727678609306e-12,  -1.5388941184936767e-11,
    2.26788118635345e-10,   2.4610832113948957e-09, 5.107875575016012e-09,   -9.998532529360655e-08,
    -1.0215686360456917e-06, -2.0032210673146215e-06, 4.34307518794579e-05,  0.0004785488848126695,
    0.0016140121336853312,  -0.01839101969236086,   -0.6707924686539509,     4.838387752140826};

__constant__ double logarithm_terms[] = {0.16837803381159233, 0.18121922828201514, 0.22223434896606797,
                                         0.28571416016316087, 0.4000000006177097, 0.6666666666655285, 2.0000000000000004};

template <class T, int count> SCM_INLINE T polynomial(const T (&terms)[count], T x) {
    T total = terms[0];
#pragma unroll
    for (int k = 1; k < count; ++k) total = fma(total, x, terms[k]);
    return total;
}

// These are for positive normal numbers, and so test for nothing. The reciprocal is good to 20 bits.
#ifdef SCHEMECU_CPU
SCM_INLINE float plain_log2(float x) { return log2f(x); }
SCM_INLINE double rough_reciprocal(double x) { return float(1 / x); }
#else
SCM_INLINE float plain_log2(float x) {
    asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}
SCM_INLINE double rough_reciprocal(double x) {
    asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x));
    return x;
}
#endif

// With x as m 2^e, and m within a factor sqrt(2) of 1, log(m) is 2 atanh((m - 1) / (m + 1)).
SCM_INLINE double plain_log(double x) {
    const int high = __double2hiint(x), e = (high - 0x3fe6a09e) >> 20;
    const double m = __hiloint2double(high - e * (1 << 20), __double2loint(x));
    const double rough = rough_reciprocal(m + 1), miss = fma(-(m + 1), rough, 1.0);
    const double ratio = (m - 1) * fma(rough, fma(miss, miss, miss), rough);
    return fma(ratio, polynomial(logarithm_terms, ratio * ratio), e * 0.6931471805599453);
}

static __device__ __noinline__ float normal_tail(float p) { return normcdfinvf(p); }
static __device__ __noinline__ double normal_tail(double p) { return normcdfinv(p); }

SCM_INLINE float normal_quantile(float p) {
    constexpr float terms[] = {4.32760092e-11f,  2.73462375e-10f, -5.15468364e-09f, -7.55488371e-08f,
                               -1.48667245e-07f, 7.14350166e-06f, 0.000105306631f,  0.000473844667f,
                               -0.00905926678f,  -0.462322895f,   4.90663577f};
    const float x = plain_log2(p - p * p) + 7, central = (p - 0.5f) * polynomial(terms, x);
    return SCM_UNLIKELY(x < -5) ? normal_tail(p) : central;
}

SCM_INLINE double normal_quantile(double p) {
    const double x = plain_log(p - p * p) + 4.75, central = (p - 0.5) * polynomial(normal_terms, x);
    return SCM_UNLIKELY(x < -3.25) ? normal_tail(p) : central;
}

}  // namespace scm
