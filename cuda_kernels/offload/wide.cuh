// Integers of several words, in two's complement. They hold an intermediate result that may not fit 64 bits,
// such as the product in (modulo (* a b) m). Range analysis picks a width in which nothing wraps.
#pragma once

namespace scm {

#define SCM_EACH_WORD(k) _Pragma("unroll") for (int k = 0; k < words; ++k)

template <int words> struct Wide {
    u64 word[words];  // The least significant first.

    Wide() = default;
    template <class T> SCM_INLINE Wide(T x) {
        SCM_EACH_WORD(k) word[k] = k == 0 ? u64(x) : is_signed<T> ? u64(s64(x) >> 63) : 0;
    }
    template <int others> SCM_INLINE explicit Wide(Wide<others> x) {
        SCM_EACH_WORD(k) word[k] = x.at(k);
    }

    // The low bits as an integer type, or the value as a float type.
    template <class T> SCM_INLINE explicit operator T() const {
        if constexpr (is_float<T>) {
            if (*this == Wide(s64(word[0]))) return T(s64(word[0]));
            const Wide size = magnitude();
            double sum = 0;
            SCM_EACH_WORD(k) sum = sum * 0x1p64 + double(size.word[words - 1 - k]);
            return T(is_negative() ? -sum : sum);
        } else {
            return T(word[0]);
        }
    }

    SCM_INLINE bool is_negative() const { return s64(word[words - 1]) < 0; }
    SCM_INLINE Wide magnitude() const { return is_negative() ? -*this : *this; }
    // A word of the infinite expansion.
    SCM_INLINE u64 at(int k) const { return k < 0 ? 0 : k < words ? word[k] : u64(s64(word[words - 1]) >> 63); }

    friend SCM_INLINE Wide operator+(Wide x, Wide y) {
        bool carry = false;
        SCM_EACH_WORD(k) {
            const u64 sum = x.word[k] + y.word[k];
            x.word[k] = sum + carry;
            carry = (sum < y.word[k]) | (x.word[k] < sum);
        }
        return x;
    }
    friend SCM_INLINE Wide operator-(Wide x, Wide y) { return ~(~x + y); }
    friend SCM_INLINE Wide operator-(Wide x) { return ~x + 1; }
    friend SCM_INLINE Wide operator*(Wide x, Wide y) {
        Wide product = 0;
        SCM_EACH_WORD(i) SCM_EACH_WORD(j) {
            Wide part = 0;
            if (i + j < words) part.word[i + j] = x.word[i] * y.word[j];
            if (i + j + 1 < words) part.word[i + j + 1] = __umul64hi(x.word[i], y.word[j]);
            product = product + part;
        }
        return product;
    }

    friend SCM_INLINE Wide operator~(Wide x) { return x ^ -1; }
    friend SCM_INLINE Wide operator&(Wide x, Wide y) {
        SCM_EACH_WORD(k) x.word[k] &= y.word[k];
        return x;
    }
    friend SCM_INLINE Wide operator|(Wide x, Wide y) {
        SCM_EACH_WORD(k) x.word[k] |= y.word[k];
        return x;
    }
    friend SCM_INLINE Wide operator^(Wide x, Wide y) {
        SCM_EACH_WORD(k) x.word[k] ^= y.word[k];
        return x;
    }

    // The count is below the width. Words move one place at a time, since a variable index would put them in memory.
    friend SCM_INLINE Wide operator<<(Wide x, int count) {
        SCM_EACH_WORD(k) if (count >= 64 * (k + 1)) x = x.moved(-1, 0);
        return count % 64 ? x.moved(-1, 64 - count % 64) : x;
    }
    friend SCM_INLINE Wide operator>>(Wide x, int count) {
        SCM_EACH_WORD(k) if (count >= 64 * (k + 1)) x = x.moved(1, 0);
        return x.moved(0, count % 64);
    }

    friend SCM_INLINE bool operator==(Wide x, Wide y) {
        u64 difference = 0;
        SCM_EACH_WORD(k) difference |= x.word[k] ^ y.word[k];
        return !difference;
    }
    friend SCM_INLINE bool operator<(Wide x, Wide y) {
        bool is_less = false;
        SCM_EACH_WORD(k) {
            const bool differs_so = k == words - 1 ? s64(x.word[k]) < s64(y.word[k]) : x.word[k] < y.word[k];
            is_less = x.word[k] == y.word[k] ? is_less : differs_so;
        }
        return is_less;
    }
    friend SCM_INLINE bool operator!=(Wide x, Wide y) { return !(x == y); }
    friend SCM_INLINE bool operator>(Wide x, Wide y) { return y < x; }
    friend SCM_INLINE bool operator<=(Wide x, Wide y) { return !(y < x); }
    friend SCM_INLINE bool operator>=(Wide x, Wide y) { return !(x < y); }

    // As C's, but the divisor's magnitude must fit one word. Long division is rare, and is not inlined.
    friend SCM_INLINE Wide operator/(Wide x, Wide y) {
        return are_small(x, y) ? Wide(x.word[0] / y.word[0]) : long_quotient(x, y);
    }
    friend SCM_INLINE Wide operator%(Wide x, Wide y) {
        return are_small(x, y) ? Wide(x.word[0] % y.word[0]) : long_remainder(x, y);
    }

  private:
    static SCM_INLINE bool are_small(Wide x, Wide y) { return (x | y) == Wide(x.word[0] | y.word[0]); }
    static __device__ __noinline__ Wide long_quotient(Wide x, Wide y) {
        Wide size = x.magnitude();
        size.divide(y.magnitude().word[0]);
        return x.is_negative() != y.is_negative() ? -size : size;
    }
    static __device__ __noinline__ Wide long_remainder(Wide x, Wide y) {
        const Wide rest = x.magnitude().divide(y.magnitude().word[0]);
        return x.is_negative() ? -rest : rest;
    }

    // Shifted right by some words and then by under 64 bits.
    SCM_INLINE Wide moved(int places, int bits) const {
        Wide result;
        SCM_EACH_WORD(k) result.word[k] = at(k + places) >> bits | at(k + places + 1) << 1 << (63 - bits);
        return result;
    }

    // Becomes the quotient, and gives the remainder.
    SCM_INLINE u64 divide(u64 divisor) {
        u64 rest = 0;
        SCM_EACH_WORD(k) word[words - 1 - k] = divide_two_words(rest, word[words - 1 - k], divisor);
        return rest;
    }

    // Long division in base 2^32, for `high` below the divisor. `high` becomes the remainder.
    static SCM_INLINE u64 divide_two_words(u64 &high, u64 low, u64 divisor) {
        if (high == 0) {
            const u64 quotient = low < divisor ? 0 : low / divisor;
            high = low - quotient * divisor;
            return quotient;
        }
        // With the divisor's top bit set, a digit guessed from its top half is at most 2 too large.
        const int scale = __clzll(divisor);
        divisor <<= scale;
        u64 rest = high << scale | low >> 1 >> (63 - scale), quotient = 0;
        low <<= scale;
#pragma unroll
        for (int half = 0; half < 2; ++half, low <<= 32) {
            const u64 guess = rest / (divisor >> 32);
            const u64 have = (rest - guess * (divisor >> 32)) << 32 | low >> 32, owed = guess * unsigned(divisor);
            const int excess = owed <= have ? 0 : owed - have <= divisor ? 1 : 2;
            rest = have - owed + excess * divisor;
            quotient = quotient << 32 | (guess - excess);
        }
        high = rest >> scale;
        return quotient;
    }
};

#undef SCM_EACH_WORD

template <int words> constexpr bool is_float<Wide<words>> = false;
template <int words> SCM_INLINE Wide<words> sub(Wide<words> x, Wide<words> y) { return x - y; }
template <int words> SCM_INLINE Wide<words> neg(Wide<words> x) { return -x; }
template <int words> SCM_INLINE Wide<words> shl(Wide<words> x, int count) { return x << count; }

// As narrow_modulo, for a magnitude of 64 bits: that of an index plus an offset which was read from memory.
template <int words> SCM_INLINE int wide_modulo(Wide<words> x, int period) {
    const u64 periods = ~0ULL / unsigned(period), natural = x.word[0] + (x.is_negative() ? periods * period : 0);
    const unsigned rough = natural - __umul64hi(natural, periods) * period, less = rough - period;
    return less < rough ? less : rough;
}

}  // namespace scm
