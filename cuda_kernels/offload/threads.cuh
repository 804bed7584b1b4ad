// Atomics and warp operations, for every element type.
#pragma once

namespace scm {

template <class T> SCM_INLINE T after_add(T old, T value) {
    if constexpr (is_float<T>) return old + value;
    else return add(old, value);
}
template <class T> SCM_INLINE T after_min(T old, T value) { return min(old, value); }
template <class T> SCM_INLINE T after_max(T old, T value) { return max(old, value); }
template <class T> SCM_INLINE T after_exchange(T, T value) { return value; }
template <class T> SCM_INLINE T after_compare_and_swap(T old, T expected, T value) {
    return old == expected ? value : old;
}

template <bool wide> struct WordOf { using type = unsigned; };
template <> struct WordOf<true> { using type = u64; };

// For what the hardware lacks: replaces an element by swapping the word that holds it, and gives the old one.
template <class T, class Change> SCM_INLINE T update(T *element, Change change) {
    T old, changed;
#ifdef SCHEMECU_CPU
    // A careful run would take the rest of the word for an access out of range.
    __atomic_load(element, &old, __ATOMIC_RELAXED);
    do {
        changed = change(old);
    } while (!__atomic_compare_exchange(element, &old, &changed, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
#else
    using Word = typename WordOf<sizeof(T) == 8>::type;
    const int offset = u64(element) % sizeof(Word);
    Word *word = (Word *)((char *)element - offset);
    Word seen = *(volatile Word *)word, expected;
    do {
        expected = seen;
        Word bits = seen >> 8 * offset, kept = 0;
        memcpy(&old, &bits, sizeof(T));
        changed = change(old);
        bits = 0;
        memcpy(&bits, &changed, sizeof(T));
        if constexpr (sizeof(T) < sizeof(Word)) kept = seen & ~(((1u << 8 * sizeof(T)) - 1) << 8 * offset);
        seen = atomicCAS(word, expected, kept | bits << 8 * offset);
    } while (seen != expected);
#endif
    return old;
}

template <class T> constexpr bool is_native_integer = !is_float<T> && sizeof(T) >= 4;
template <class T> using Bits = typename WordOf<sizeof(T) == 8>::type;

template <class T> SCM_INLINE T atomic_add(T *vector, s64 index, T value) {
    if constexpr (is_float<T>) return atomicAdd(vector + index, value);
    else if constexpr (is_native_integer<T>) return atomicAdd((Bits<T> *)vector + index, Bits<T>(value));
    else return update(vector + index, [=](T old) { return after_add(old, value); });
}
template <class T> SCM_INLINE T atomic_min(T *vector, s64 index, T value) {
    if constexpr (is_native_integer<T>) return atomicMin(vector + index, value);
    else return update(vector + index, [=](T old) { return after_min(old, value); });
}
template <class T> SCM_INLINE T atomic_max(T *vector, s64 index, T value) {
    if constexpr (is_native_integer<T>) return atomicMax(vector + index, value);
    else return update(vector + index, [=](T old) { return after_max(old, value); });
}
template <class T> SCM_INLINE T atomic_exchange(T *vector, s64 index, T value) {
    if constexpr (is_native_integer<T>) return atomicExch((Bits<T> *)vector + index, Bits<T>(value));
    else return update(vector + index, [=](T) { return value; });
}
template <class T> SCM_INLINE T atomic_compare_and_swap(T *vector, s64 index, T expected, T value) {
    if constexpr (is_native_integer<T>) {
        return atomicCAS((Bits<T> *)vector + index, Bits<T>(expected), Bits<T>(value));
    } else {
        return update(vector + index, [=](T old) { return after_compare_and_swap(old, expected, value); });
    }
}

// The unary plus widens what is narrower than an int.
constexpr unsigned all_lanes = 0xffffffff;
template <class T> SCM_INLINE T shuffle(T value, int lane) { return __shfl_sync(all_lanes, +value, lane); }
template <class T> SCM_INLINE T shuffle_down(T value, int by) { return __shfl_down_sync(all_lanes, +value, by); }
template <class T> SCM_INLINE T shuffle_up(T value, int by) { return __shfl_up_sync(all_lanes, +value, by); }
template <class T> SCM_INLINE T shuffle_xor(T value, int mask) { return __shfl_xor_sync(all_lanes, +value, mask); }
SCM_INLINE unsigned ballot(bool vote) { return __ballot_sync(all_lanes, vote); }

}  // namespace scm
