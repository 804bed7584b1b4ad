// One 16-bit float type, its pair, and their functions. This is included once for each format, with:
//
//   _H, _H2                      the two types' names
//   SCHEMECU_FORMAT              the format, from formats.h
//   SCHEMECU_NAMED(a, b)         pastes the format's word, "half" or "bfloat16", between a and b
//
// Arithmetic is done in a wider type and rounded, which gives the correctly rounded result.

struct _H {
    unsigned short __x;

    _H() = default;
    template <class T, class = schemecu_cpu::Real<T>>
    _H(T value) : __x(SCHEMECU_FORMAT::bits(value)) {}
    operator float() const { return SCHEMECU_FORMAT::value(__x); }
};

struct __align__(4) _H2 {
    _H x, y;

    _H2() = default;
    _H2(_H x, _H y) : x(x), y(y) {}
};

#define SCHEMECU_PAIRED_1(one, two, ...)      \
    inline _H one(_H a) { return __VA_ARGS__; } \
    inline _H2 two(_H2 a) { return {one(a.x), one(a.y)}; }
#define SCHEMECU_PAIRED_2(one, two, ...)           \
    inline _H one(_H a, _H b) { return __VA_ARGS__; } \
    inline _H2 two(_H2 a, _H2 b) { return {one(a.x, b.x), one(a.y, b.y)}; }
#define SCHEMECU_PAIRED_3(one, two, ...)                \
    inline _H one(_H a, _H b, _H c) { return __VA_ARGS__; } \
    inline _H2 two(_H2 a, _H2 b, _H2 c) { return {one(a.x, b.x, c.x), one(a.y, b.y, c.y)}; }

#define SCHEMECU_OPERATION(name, op)                                         \
    SCHEMECU_PAIRED_2(operator op, operator op, float(a) op float(b))        \
    inline _H &operator op##=(_H &a, _H b) { return a = a op b; }               \
    inline _H2 &operator op##=(_H2 &a, _H2 b) { return a = a op b; }            \
    SCHEMECU_PAIRED_2(__h##name, __h##name##2, a op b)                       \
    SCHEMECU_PAIRED_2(__h##name##_rn, __h##name##2_rn, a op b)               \
    SCHEMECU_PAIRED_2(__h##name##_sat, __h##name##2_sat, __saturatef(a op b))
SCHEMECU_OPERATION(add, +)
SCHEMECU_OPERATION(sub, -)
SCHEMECU_OPERATION(mul, *)
SCHEMECU_OPERATION(div, /)
inline _H2 __h2div(_H2 a, _H2 b) { return a / b; }

SCHEMECU_PAIRED_1(operator-, operator-, -float(a))
SCHEMECU_PAIRED_1(__hneg, __hneg2, -a)
SCHEMECU_PAIRED_1(__habs, __habs2, fabsf(a))
SCHEMECU_PAIRED_1(hrcp, h2rcp, 1 / float(a))
SCHEMECU_PAIRED_2(__hmin, __hmin2, fminf(a, b))
SCHEMECU_PAIRED_2(__hmax, __hmax2, fmaxf(a, b))
SCHEMECU_PAIRED_2(__hmin_nan, __hmin2_nan, a != a || a < b ? a : b)
SCHEMECU_PAIRED_2(__hmax_nan, __hmax2_nan, a != a || a > b ? a : b)
SCHEMECU_PAIRED_3(__hfma, __hfma2, fma(double(a), double(b), double(c)))
SCHEMECU_PAIRED_3(__hfma_sat, __hfma2_sat, __saturatef(__hfma(a, b, c)))
SCHEMECU_PAIRED_3(__hfma_relu, __hfma2_relu, __hmax_nan(__hfma(a, b, c), _H(0)))

#define SCHEMECU_NARROW_MATH(name) SCHEMECU_PAIRED_1(h##name, h2##name, name##f(a))
SCHEMECU_NARROW_MATH(sqrt)
SCHEMECU_NARROW_MATH(rsqrt)
SCHEMECU_NARROW_MATH(sin)
SCHEMECU_NARROW_MATH(cos)
SCHEMECU_NARROW_MATH(tanh)
SCHEMECU_NARROW_MATH(exp)
SCHEMECU_NARROW_MATH(exp2)
SCHEMECU_NARROW_MATH(exp10)
SCHEMECU_NARROW_MATH(log)
SCHEMECU_NARROW_MATH(log2)
SCHEMECU_NARROW_MATH(log10)
SCHEMECU_NARROW_MATH(floor)
SCHEMECU_NARROW_MATH(ceil)
SCHEMECU_NARROW_MATH(rint)
SCHEMECU_NARROW_MATH(trunc)

// A test of pairs gives 1 or 0 in each half; with `b`, whether both hold; with `_mask`, 16 bits for each.
#define SCHEMECU_NARROW_TEST(name, ...)                                                                  \
    inline bool __h##name(_H a, _H b) { return __VA_ARGS__; }                                              \
    inline _H2 __h##name##2(_H2 a, _H2 b) { return {int(__h##name(a.x, b.x)), int(__h##name(a.y, b.y))}; } \
    inline bool __hb##name##2(_H2 a, _H2 b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }         \
    inline unsigned __h##name##2_mask(_H2 a, _H2 b) {                                                      \
        return __h##name(a.x, b.x) * 0xffffu | __h##name(a.y, b.y) * 0xffff0000u;                        \
    }
// The forms in `u` hold for a NaN too.
#define SCHEMECU_NARROW_TESTS(name, ...)    \
    SCHEMECU_NARROW_TEST(name, __VA_ARGS__) \
    SCHEMECU_NARROW_TEST(name##u, a != a || b != b || __VA_ARGS__)
SCHEMECU_NARROW_TESTS(eq, a == b)
SCHEMECU_NARROW_TESTS(ne, a < b || a > b)
SCHEMECU_NARROW_TESTS(lt, a < b)
SCHEMECU_NARROW_TESTS(le, a <= b)
SCHEMECU_NARROW_TESTS(gt, a > b)
SCHEMECU_NARROW_TESTS(ge, a >= b)
inline bool __hisnan(_H a) { return a != a; }
inline _H2 __hisnan2(_H2 a) { return __hneu2(a, a); }
inline int __hisinf(_H a) { return (a == INFINITY) - (a == -INFINITY); }

#define SCHEMECU_TO_NARROW(stem, T, mode)                                                     \
    inline _H SCHEMECU_NAMED(__##stem##2, _##mode)(T x) {                                      \
        constexpr auto rounding = schemecu_cpu::Rounding::mode;                               \
        const double wide = schemecu_cpu::to_real<double, rounding>(x);                       \
        return schemecu_cpu::same_bits<_H>(SCHEMECU_FORMAT::bits(wide, rounding));             \
    }
#define SCHEMECU_WITH_INTEGER(stem, T, mode)                                          \
    SCHEMECU_TO_NARROW(stem, T, mode)                                                 \
    inline T SCHEMECU_NAMED(__, 2##stem##_##mode)(_H x) {                              \
        if (sizeof(T) < 8 && x != x) return 0;                                        \
        return schemecu_cpu::to_integer<T, schemecu_cpu::Rounding::mode>(float(x));   \
    }
#define SCHEMECU_NARROW_CONVERSIONS(mode)                \
    SCHEMECU_TO_NARROW(float, float, mode)               \
    SCHEMECU_WITH_INTEGER(short, short, mode)            \
    SCHEMECU_WITH_INTEGER(ushort, unsigned short, mode)  \
    SCHEMECU_WITH_INTEGER(int, int, mode)                \
    SCHEMECU_WITH_INTEGER(uint, unsigned, mode)          \
    SCHEMECU_WITH_INTEGER(ll, long long, mode)           \
    SCHEMECU_WITH_INTEGER(ull, unsigned long long, mode)
SCHEMECU_NARROW_CONVERSIONS(rn)
SCHEMECU_NARROW_CONVERSIONS(rz)
SCHEMECU_NARROW_CONVERSIONS(ru)
SCHEMECU_NARROW_CONVERSIONS(rd)

inline _H SCHEMECU_NAMED(__float2, )(float x) { return x; }
inline _H SCHEMECU_NAMED(__double2, )(double x) { return x; }
inline float SCHEMECU_NAMED(__, 2float)(_H x) { return x; }
SCHEMECU_REINTERPRET(SCHEMECU_NAMED(__, _as_ushort), unsigned short, _H)
SCHEMECU_REINTERPRET(SCHEMECU_NAMED(__, _as_short), short, _H)
SCHEMECU_REINTERPRET(SCHEMECU_NAMED(__ushort_as_, ), _H, unsigned short)
SCHEMECU_REINTERPRET(SCHEMECU_NAMED(__short_as_, ), _H, short)

inline _H2 SCHEMECU_NAMED(make_, 2)(_H x, _H y) { return {x, y}; }
inline _H2 SCHEMECU_NAMED(__halves2, 2)(_H x, _H y) { return {x, y}; }
inline _H2 SCHEMECU_NAMED(__float2, 2_rn)(float x) { return {x, x}; }
inline _H2 SCHEMECU_NAMED(__floats2, 2_rn)(float x, float y) { return {x, y}; }
inline _H2 SCHEMECU_NAMED(__float22, 2_rn)(float2 v) { return {v.x, v.y}; }
inline float2 SCHEMECU_NAMED(__, 22float2)(_H2 v) { return {v.x, v.y}; }
inline _H SCHEMECU_NAMED(__low2, )(_H2 v) { return v.x; }
inline _H SCHEMECU_NAMED(__high2, )(_H2 v) { return v.y; }
inline _H2 SCHEMECU_NAMED(__low2, 2)(_H2 v) { return {v.x, v.x}; }
inline _H2 SCHEMECU_NAMED(__high2, 2)(_H2 v) { return {v.y, v.y}; }
inline _H2 SCHEMECU_NAMED(__lows2, 2)(_H2 a, _H2 b) { return {a.x, b.x}; }
inline _H2 SCHEMECU_NAMED(__highs2, 2)(_H2 a, _H2 b) { return {a.y, b.y}; }
inline _H2 __lowhigh2highlow(_H2 v) { return {v.y, v.x}; }
inline float __low2float(_H2 v) { return v.x; }
inline float __high2float(_H2 v) { return v.y; }

SCHEMECU_SHUFFLES(_H)
SCHEMECU_SHUFFLES(_H2)
SCHEMECU_UPDATE(atomicAdd, _H, old + value)
SCHEMECU_UPDATE(atomicAdd, _H2, old + value)

#undef _H
#undef _H2
#undef SCHEMECU_FORMAT
#undef SCHEMECU_NAMED
