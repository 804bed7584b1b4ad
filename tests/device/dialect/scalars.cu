
#include "expect.cuh"

#define NEAR(value, wanted, error) EXPECT(fabs((value) - (wanted)) <= (error) * fabs(double(wanted)))
#define LAYOUT(T, size, alignment) static_assert(sizeof(T) == size && alignof(T) == alignment, #T)

LAYOUT(char2, 2, 2); LAYOUT(uchar3, 3, 1); LAYOUT(uchar4, 4, 4); LAYOUT(short2, 4, 4); LAYOUT(ushort4, 8, 8);
LAYOUT(int2, 8, 8); LAYOUT(uint3, 12, 4); LAYOUT(int4, 16, 16); LAYOUT(float1, 4, 4); LAYOUT(float3, 12, 4);
LAYOUT(float4, 16, 16); LAYOUT(double2, 16, 16); LAYOUT(double3, 24, 8); LAYOUT(longlong2, 16, 16);
LAYOUT(double4_32a, 32, 32); LAYOUT(dim3, 12, 4);
struct __align__(16) Padded { float a, b, c; };
LAYOUT(Padded, 16, 16);

KERNEL vectors(int *report) {
    const float4 v = make_float4(1, 2, 3, 4);
    const dim3 size(5, 6);
    const uint3 index = size;
    EXPECT(v.x == 1 && v.w == 4 && make_uchar2(7, 255).y == 255);
    EXPECT(index.x == 5 && index.y == 6 && index.z == 1 && warpSize == 32);
}

KERNEL bits(int *report) {
    EXPECT(__popc(hidden(0xf0f0u)) == 8 && __popcll(hidden(~0ull)) == 64);
    EXPECT(__clz(hidden(0)) == 32 && __clz(hidden(1)) == 31 && __clzll(hidden(0ll)) == 64);
    EXPECT(__ffs(hidden(0)) == 0 && __ffs(hidden(8)) == 4 && __ffsll(hidden(1ll << 40)) == 41);
    EXPECT(__brev(hidden(0x12345678u)) == 0x1e6a2c48 && __brevll(hidden(6ull)) == 3ull << 61);
    EXPECT(__umulhi(hidden(~0u), ~0u) == 0xfffffffe && __mulhi(hidden(-2), 1 << 30) == -1);
    EXPECT(__umul64hi(hidden(~0ull), 4) == 3 && __mul64hi(hidden(-1ll), 4) == -1);
    EXPECT(__mul24(hidden(0x01ffffff), 3) == -3 && __umul24(hidden(0x01000002u), 3) == 6);
    EXPECT(__byte_perm(hidden(0x33221100u), 0x77665544, 0x7150) == 0x77115500);
    EXPECT(__funnelshift_l(hidden(0x80000000u), 1, 33) == 3 && __funnelshift_rc(hidden(5u), 9, 40) == 9);
    EXPECT(__fns(hidden(0xb4u), 0, 2) == 4 && __fns(hidden(0xb4u), 6, -1) == 5 && __fns(hidden(1u), 1, 1) == ~0u);
    EXPECT(__sad(hidden(-3), 4, 10) == 17 && __hadd(hidden(2147483647), 1) == 1 << 30);
    EXPECT(__dp4a(hidden(0x01ff0203), 0x01010101, 10) == 15);
    EXPECT(__float_as_int(hidden(1.f)) == 0x3f800000 && __uint_as_float(hidden(0xc0000000u)) == -2);
    EXPECT(__hiloint2double(__double2hiint(hidden(0.1)), __double2loint(0.1)) == 0.1);
}

KERNEL overloads(int *report) {
    static_assert(sizeof(sqrt(1.f)) == 4 && sizeof(sqrt(1.)) == 8 && sizeof(pow(1.f, 2.f)) == 4, "");
    static_assert(sizeof(min(1.f, 2.)) == 8 && sizeof(max(1ll, 2ll)) == 8 && sizeof(abs(1.f)) == 4, "");
    EXPECT(min(hidden(-1), 1) == -1 && min(hidden(-1), 1u) == 1 && max(hidden<short>(3), hidden<short>(4)) == 4);
    EXPECT(min(hidden(NAN), 2.f) == 2 && max(2., hidden<double>(NAN)) == 2 && fminf(hidden(NAN), 1) == 1);
    EXPECT(abs(hidden(-2.5f)) == 2.5f && abs(hidden(-3)) == 3 && abs(hidden(-(1ll << 40))) == 1ll << 40);
    EXPECT(isnan(hidden(NAN)) && isinf(hidden(-INFINITY)) && !isfinite(hidden(HUGE_VAL)) && signbit(hidden(-0.f)));
    EXPECT(rintf(hidden(2.5f)) == 2 && roundf(hidden(2.5f)) == 3 && llrint(hidden(-3.5)) == -4);
    NEAR(pow(hidden(2.f), 3), 8, 1e-6);
}

KERNEL special_functions(int *report) {
    float sine, cosine;
    sincospif(hidden(1.5f), &sine, &cosine);
    EXPECT(sine == -1 && cosine == 0 && sinpi(hidden(1e6)) == 0 && cospi(hidden(-3.)) == -1);
    __sincosf(hidden(0.5f), &sine, &cosine);
    NEAR(sine * sine + cosine * cosine, 1, 1e-5);
    NEAR(sinpi(hidden(-7. / 6)), 0.5, 1e-14);
    NEAR(rsqrtf(hidden(4.f)), 0.5, 1e-6);
    NEAR(rsqrt(hidden(2.)), M_SQRT1_2, 1e-15);
    NEAR(__fdividef(hidden(1.f), 3), 1. / 3, 1e-6);
    NEAR(__expf(__logf(hidden(5.f))), 5, 1e-5);
    NEAR(__powf(hidden(2.f), 10), 1024, 1e-5);
    NEAR(exp10f(hidden(2.f)), 100, 1e-6);
    NEAR(norm3df(hidden(2.f), 3, 6), 7, 1e-6);
    NEAR(rcbrt(hidden(8.)), 0.5, 1e-15);
    NEAR(normcdf(hidden(1.959963984540054)), 0.975, 1e-14);
    NEAR(normcdfinv(hidden(0.975)), 1.959963984540054, 1e-14);
    NEAR(erfcx(hidden(30.)), 0.018795888861416751, 1e-14);
    for (double x = -2; x < 2; x += 0.37) NEAR(erfinv(erf(x)), x, 1e-13);
    for (double x = 0.3; x < 26; x *= 1.7) NEAR(erfcinv(erfc(x)), x, 1e-14);
    EXPECT(isinf(erfinv(hidden(1.))) && isnan(erfinv(hidden(2.))));
    EXPECT(__saturatef(hidden(1.5f)) == 1 && __saturatef(hidden(NAN)) == 0);
}

KERNEL rounding(int *report) {
    const float half = hidden(-2.5f), tiny = hidden(1e-10f);
    EXPECT(__float2int_rn(half) == -2 && __float2int_rz(half) == -2);
    EXPECT(__float2int_ru(half) == -2 && __float2int_rd(half) == -3);
    EXPECT(__float2int_rn(hidden(1e20f)) == INT_MAX && __float2uint_rz(half) == 0);
    EXPECT(__float2int_rn(hidden(NAN)) == 0);
    EXPECT(__double2ll_rd(hidden(-1e30)) == LLONG_MIN && __double2ull_ru(hidden(1e30)) == ULLONG_MAX);
    EXPECT(__int2float_ru(hidden(16777217)) == 16777218 && __int2float_rz(hidden(-16777219)) == -16777218);
    EXPECT(__double2float_rd(hidden(0.1)) < 0.1 && __double2float_ru(hidden(0.1)) > 0.1);
    EXPECT(__fadd_rn(1, tiny) == 1 && __fadd_ru(1, tiny) > 1 && __fsub_rd(1, tiny) < 1);
    EXPECT(__ddiv_rd(hidden(1.), 3) < __ddiv_ru(1, hidden(3.)) && __fsqrt_rd(hidden(2.f)) < __fsqrt_ru(hidden(2.f)));
    const float near_one = hidden(1 + 0x1p-13f);
    EXPECT(__fmaf_rn(near_one, near_one, -__fmul_rn(near_one, near_one)) == 0x1p-26f);
}

__device__ __noinline__ float overwritten(float *real, int *integer) {
    *real = 1;
    *integer = 0x40000000;
    return *(volatile float *)real;
}

KERNEL memory(int *report) {
    float slot;
    EXPECT(overwritten(&slot, (int *)&slot) == 2);
    int *heap = (int *)malloc(16);
    memset(heap, 0, 16);
    __stcs(heap, 7);
    __stcg(heap + 1, 8);
    EXPECT(__ldcs(heap) == 7 && __ldcg(heap + 1) == 8 && __ldcv(heap + 2) == 0);
    EXPECT(*new (heap + 3) int(9) == heap[3]);
    free(heap);
    const long long before = clock64();
    __nanosleep(100);
    EXPECT(clock64() > before);
}

KERNEL atomic_results(int *report) {
    __shared__ unsigned u;
    __shared__ int i;
    __shared__ float f;
    __shared__ long long wide;
    u = 2, i = -5, f = 1, wide = -1;
    EXPECT(atomicInc(&u, 3) == 2 && atomicInc(&u, 3) == 3 && atomicDec(&u, 9) == 0 && u == 9);
    EXPECT(atomicAnd(&u, 3) == 9 && atomicOr_block(&u, 4) == 1 && atomicXor(&u, 7) == 5 && u == 2);
    EXPECT(atomicMin(&i, 3) == -5 && atomicMax(&i, 3) == -5 && atomicSub(&i, 1) == 3 && i == 2);
    EXPECT(atomicCAS(&i, 0, 9) == 2 && atomicCAS(&i, 2, 9) == 2 && atomicExch(&i, 4) == 9);
    EXPECT(atomicAdd(&f, 2) == 1 && atomicExch(&f, 0.5f) == 3 && atomicMax(&wide, 1ll << 40) == -1);
}
