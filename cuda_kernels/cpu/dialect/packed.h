// Intrinsics on the four bytes or the two halves of a word, each taken by itself.
#pragma once

namespace schemecu_cpu {

template <class Part>
constexpr int saturated(int x) {
    constexpr int least = Part(-1) < 0 ? -(1 << (8 * sizeof(Part) - 1)) : 0;
    constexpr int most = least + (1 << 8 * sizeof(Part)) - 1;
    return x < least ? least : x > most ? most : x;
}

// Gives the parts' results side by side or, with `summed`, their sum.
template <class Part, bool summed = false, class Operation>
SCHEMECU_INLINE unsigned by_parts(unsigned x, unsigned y, Operation operation) {
    constexpr unsigned width = 8 * sizeof(Part), mask = (1u << width) - 1;
    unsigned result = 0;
    for (unsigned at = 0; at < 32; at += width) {
        const unsigned part = operation(Part(x >> at), Part(y >> at));
        result += summed ? part : (part & mask) << at;
    }
    return result;
}

}  // namespace schemecu_cpu

// Each is a template so that only those in use cost a compilation any time.
#define SCHEMECU_PARTS(name, T, summed, second, ...)                                                      \
    template <class Part = T>                                                                             \
    SCHEMECU_INLINE unsigned name(unsigned x, unsigned y second) {                                        \
        return schemecu_cpu::by_parts<Part, summed>(x, y, [](int a, int b) -> int { return __VA_ARGS__; }); \
    }
#define SCHEMECU_PACKED(name, sign, summed, second, ...)               \
    SCHEMECU_PARTS(__v##name##4, sign char, summed, second, __VA_ARGS__) \
    SCHEMECU_PARTS(__v##name##2, sign short, summed, second, __VA_ARGS__)
#define SCHEMECU_PACKED_1(name, ...) SCHEMECU_PACKED(name, signed, false, = 0, __VA_ARGS__)
#define SCHEMECU_PACKED_2(name, sign, ...) SCHEMECU_PACKED(name, sign, false, , __VA_ARGS__)
#define SCHEMECU_PACKED_TEST(name, sign, op)     \
    SCHEMECU_PACKED_2(cmp##name, sign, -(a op b)) \
    SCHEMECU_PACKED_2(set##name, sign, a op b)
#define SCHEMECU_PACKED_OF(letter, sign)                                           \
    SCHEMECU_PACKED_2(add##letter##s, sign, schemecu_cpu::saturated<Part>(a + b))  \
    SCHEMECU_PACKED_2(sub##letter##s, sign, schemecu_cpu::saturated<Part>(a - b))  \
    SCHEMECU_PACKED_2(absdiff##letter, sign, abs(a - b))                           \
    SCHEMECU_PACKED_2(avg##letter, sign, (a + b + (a + b >= 0)) >> 1)              \
    SCHEMECU_PACKED_2(min##letter, sign, min(a, b))                                \
    SCHEMECU_PACKED_2(max##letter, sign, max(a, b))                                \
    SCHEMECU_PACKED(sad##letter, sign, true, , abs(a - b))                         \
    SCHEMECU_PACKED_TEST(lt##letter, sign, <)                                      \
    SCHEMECU_PACKED_TEST(le##letter, sign, <=)                                     \
    SCHEMECU_PACKED_TEST(gt##letter, sign, >)                                      \
    SCHEMECU_PACKED_TEST(ge##letter, sign, >=)
SCHEMECU_PACKED_OF(s, signed)
SCHEMECU_PACKED_OF(u, unsigned)
SCHEMECU_PACKED_TEST(eq, unsigned, ==)
SCHEMECU_PACKED_TEST(ne, unsigned, !=)
SCHEMECU_PACKED_2(add, unsigned, a + b)
SCHEMECU_PACKED_2(sub, unsigned, a - b)
SCHEMECU_PACKED_2(haddu, unsigned, (a + b) >> 1)
SCHEMECU_PACKED_1(abs, abs(a))
SCHEMECU_PACKED_1(neg, -a)
SCHEMECU_PACKED_1(absss, schemecu_cpu::saturated<Part>(abs(a)))
SCHEMECU_PACKED_1(negss, schemecu_cpu::saturated<Part>(-a))

// Dot products of a word's parts, added to a sum.
#define SCHEMECU_DOTS(T, Bytes, Halves)                                                                     \
    inline T __dp4a(Bytes a, Bytes b, T sum) { return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; } \
    inline T __dp2a_lo(Halves a, Bytes b, T sum) { return sum + a.x * b.x + a.y * b.y; }                    \
    inline T __dp2a_hi(Halves a, Bytes b, T sum) { return sum + a.x * b.z + a.y * b.w; }                    \
    SCHEMECU_DOT_OF_WORDS(__dp4a, T, Bytes, Bytes)                                                          \
    SCHEMECU_DOT_OF_WORDS(__dp2a_lo, T, Halves, Bytes)                                                      \
    SCHEMECU_DOT_OF_WORDS(__dp2a_hi, T, Halves, Bytes)
#define SCHEMECU_DOT_OF_WORDS(name, T, A, B) \
    inline T name(T a, T b, T sum) { return name(schemecu_cpu::same_bits<A>(a), schemecu_cpu::same_bits<B>(b), sum); }
SCHEMECU_DOTS(int, char4, short2)
SCHEMECU_DOTS(unsigned, uchar4, ushort2)
