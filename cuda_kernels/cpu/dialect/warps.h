// Barriers, and the operations in which the lanes of a warp meet.
#pragma once

SCHEMECU_INLINE void __syncthreads() { schemecu_barrier(false); }
SCHEMECU_INLINE int __syncthreads_count(int vote) { return schemecu_barrier(vote).yes; }
SCHEMECU_INLINE int __syncthreads_and(int vote) { return schemecu_barrier(vote).no == 0; }
SCHEMECU_INLINE int __syncthreads_or(int vote) { return schemecu_barrier(vote).yes != 0; }
SCHEMECU_INLINE void __nanosleep(unsigned) { schemecu_pause(); }
SCHEMECU_INLINE unsigned __activemask(unsigned line = __builtin_LINE()) { return schemecu_converge(line); }
SCHEMECU_INLINE void __syncwarp(unsigned mask = ~0u) {
    schemecu_warp(schemecu_cpu::WarpOp::sync, mask, 0, 0);
}

namespace schemecu_cpu {

template <class T>
SCHEMECU_INLINE unsigned long long widened(T value) {
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    return bits;
}

template <class T>
SCHEMECU_INLINE T shuffle(unsigned mask, T value, unsigned source) {
    const unsigned long long bits = schemecu_warp(WarpOp::shuffle, mask, widened(value), source);
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

// The lane that each kind of shuffle reads, in a warp cut into segments of `width` lanes.
SCHEMECU_INLINE unsigned lane_at(int index, int width) { return (lane() & -width) | (index & (width - 1)); }
SCHEMECU_INLINE unsigned lane_up(unsigned delta, int width) {
    return (lane() & (width - 1)) >= delta % 32 ? lane() - delta % 32 : lane();
}
SCHEMECU_INLINE unsigned lane_down(unsigned delta, int width) {
    return (lane() & (width - 1)) + delta % 32 < unsigned(width) ? lane() + delta % 32 : lane();
}
SCHEMECU_INLINE unsigned lane_xor(int bits, int width) {
    const unsigned other = lane() ^ (bits & 31);
    return other <= (lane() | (width - 1)) ? other : lane();
}

struct Ballot {
    unsigned yes, voters;
};

SCHEMECU_INLINE Ballot ballot(unsigned mask, bool vote) {
    const unsigned long long both = schemecu_warp(WarpOp::ballot, mask, vote, 0);
    return {unsigned(both), unsigned(both >> 32)};
}

}  // namespace schemecu_cpu

#define SCHEMECU_SHUFFLE(name, T, Which, source)                                             \
    template <class Same = T>                                                                \
    SCHEMECU_INLINE T name(unsigned mask, T value, Which which, int width = 32) {            \
        return schemecu_cpu::shuffle<Same>(mask, value, schemecu_cpu::source(which, width)); \
    }
#define SCHEMECU_SHUFFLES(T)                                   \
    SCHEMECU_SHUFFLE(__shfl_sync, T, int, lane_at)             \
    SCHEMECU_SHUFFLE(__shfl_up_sync, T, unsigned, lane_up)     \
    SCHEMECU_SHUFFLE(__shfl_down_sync, T, unsigned, lane_down) \
    SCHEMECU_SHUFFLE(__shfl_xor_sync, T, int, lane_xor)
SCHEMECU_SHUFFLES(int)
SCHEMECU_SHUFFLES(unsigned)
SCHEMECU_SHUFFLES(long)
SCHEMECU_SHUFFLES(unsigned long)
SCHEMECU_SHUFFLES(long long)
SCHEMECU_SHUFFLES(unsigned long long)
SCHEMECU_SHUFFLES(float)
SCHEMECU_SHUFFLES(double)

SCHEMECU_INLINE unsigned __ballot_sync(unsigned mask, int vote) {
    return schemecu_cpu::ballot(mask, vote).yes;
}
SCHEMECU_INLINE int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
SCHEMECU_INLINE int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
SCHEMECU_INLINE int __uni_sync(unsigned mask, int vote) {
    const schemecu_cpu::Ballot ballot = schemecu_cpu::ballot(mask, vote);
    return ballot.yes == 0 || ballot.yes == ballot.voters;
}

template <class T>
SCHEMECU_INLINE unsigned __match_any_sync(unsigned mask, T value) {
    return unsigned(schemecu_warp(schemecu_cpu::WarpOp::match, mask, schemecu_cpu::widened(+value), 0));
}
template <class T>
SCHEMECU_INLINE unsigned __match_all_sync(unsigned mask, T value, int *all_equal) {
    const unsigned equal = __match_any_sync(mask, value);
    *all_equal = equal == __ballot_sync(mask, true);
    return *all_equal ? equal : 0;
}

// Values travel as long long, which orders both int and unsigned rightly.
#define SCHEMECU_REDUCE(name, op, T)                                                  \
    SCHEMECU_INLINE T __reduce_##name##_sync(unsigned mask, T value) {                \
        return T(schemecu_warp(schemecu_cpu::WarpOp::op, mask, (long long)value, 0)); \
    }
SCHEMECU_REDUCE(add, add, int)
SCHEMECU_REDUCE(add, add, unsigned)
SCHEMECU_REDUCE(min, min, int)
SCHEMECU_REDUCE(min, min, unsigned)
SCHEMECU_REDUCE(max, max, int)
SCHEMECU_REDUCE(max, max, unsigned)
SCHEMECU_REDUCE(and, bit_and, unsigned)
SCHEMECU_REDUCE(or, bit_or, unsigned)
SCHEMECU_REDUCE(xor, bit_xor, unsigned)
