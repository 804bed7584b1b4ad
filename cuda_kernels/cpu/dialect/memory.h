// Atomics, fences, and loads and stores with cache hints.
#pragma once

namespace schemecu_cpu {

// Replaces *address by change(*address) in one step, and returns what was there.
template <class T, class Change>
SCHEMECU_INLINE T update(T *address, Change change) {
    T old, changed;
    __atomic_load(address, &old, __ATOMIC_RELAXED);
    do changed = change(old);
    while (!__atomic_compare_exchange(address, &old, &changed, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
    return old;
}

template <class T>
SCHEMECU_INLINE T exchange(T *address, T value) {
    T old;
    __atomic_exchange(address, &value, &old, __ATOMIC_SEQ_CST);
    return old;
}

// An atomic operation with a literal zero only reads, as a loop that polls for another thread does.
template <class T>
SCHEMECU_INLINE T polling_if_zero(T value) {
    if (__builtin_constant_p(value) && value == 0) schemecu_contended();
    return value;
}

template <class T>
SCHEMECU_INLINE T compare_and_swap(T *address, T expected, T value) {
    if (!__atomic_compare_exchange_n(address, &expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        schemecu_contended();
    return expected;
}

}  // namespace schemecu_cpu

// The types are exactly those that a GPU has, so what compiles here compiles there. `Same` is T, and makes
// the function a template, whose body costs nothing until it is used.
#define SCHEMECU_SCOPES(name, T, parameters, ...) \
    template <class Same = T>                     \
    SCHEMECU_INLINE T name parameters {           \
        return __VA_ARGS__;                       \
    }                                             \
    template <class Same = T>                     \
    SCHEMECU_INLINE T name##_block parameters {   \
        return __VA_ARGS__;                       \
    }                                             \
    template <class Same = T>                     \
    SCHEMECU_INLINE T name##_system parameters {  \
        return __VA_ARGS__;                       \
    }
#define SCHEMECU_FETCH(name, T, op)                  \
    SCHEMECU_SCOPES(name, T, (T * address, T value), \
                    __atomic_fetch_##op(address, schemecu_cpu::polling_if_zero<Same>(value), __ATOMIC_SEQ_CST))
#define SCHEMECU_UPDATE(name, T, ...)                \
    SCHEMECU_SCOPES(name, T, (T * address, T value), \
                    schemecu_cpu::update<Same>(address, [=](Same old) -> Same { return __VA_ARGS__; }))
#define SCHEMECU_EXCHANGE(T) \
    SCHEMECU_SCOPES(atomicExch, T, (T * address, T value), schemecu_cpu::exchange<Same>(address, value))
#define SCHEMECU_SWAP(T)                                              \
    SCHEMECU_SCOPES(atomicCAS, T, (T * address, T expected, T value), \
                    schemecu_cpu::compare_and_swap<Same>(address, expected, value))
#define SCHEMECU_ORDERED_AND_BITWISE(T)                      \
    SCHEMECU_UPDATE(atomicMin, T, value < old ? value : old) \
    SCHEMECU_UPDATE(atomicMax, T, value > old ? value : old) \
    SCHEMECU_FETCH(atomicAnd, T, and)                        \
    SCHEMECU_FETCH(atomicOr, T, or)                          \
    SCHEMECU_FETCH(atomicXor, T, xor)
#define SCHEMECU_INTEGER_ATOMICS(T)   \
    SCHEMECU_FETCH(atomicAdd, T, add) \
    SCHEMECU_EXCHANGE(T)              \
    SCHEMECU_SWAP(T)                  \
    SCHEMECU_ORDERED_AND_BITWISE(T)

SCHEMECU_INTEGER_ATOMICS(int)
SCHEMECU_INTEGER_ATOMICS(unsigned)
SCHEMECU_INTEGER_ATOMICS(unsigned long long)
SCHEMECU_ORDERED_AND_BITWISE(long long)
SCHEMECU_SWAP(unsigned short)
SCHEMECU_FETCH(atomicSub, int, sub)
SCHEMECU_FETCH(atomicSub, unsigned, sub)
SCHEMECU_UPDATE(atomicInc, unsigned, old >= value ? 0 : old + 1)
SCHEMECU_UPDATE(atomicDec, unsigned, old == 0 || old > value ? value : old - 1)
SCHEMECU_UPDATE(atomicAdd, float, old + value)
SCHEMECU_UPDATE(atomicAdd, double, old + value)
SCHEMECU_EXCHANGE(float)

// Atomic for each component, as on a GPU.
template <class Same = float>
float2 atomicAdd(float2 *address, float2 value) {
    return {atomicAdd<Same>(&address->x, value.x), atomicAdd<Same>(&address->y, value.y)};
}
template <class Same = float>
float4 atomicAdd(float4 *address, float4 value) {
    return {atomicAdd<Same>(&address->x, value.x), atomicAdd<Same>(&address->y, value.y),
            atomicAdd<Same>(&address->z, value.z), atomicAdd<Same>(&address->w, value.w)};
}

SCHEMECU_INLINE void __threadfence_block() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
SCHEMECU_INLINE void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
SCHEMECU_INLINE void __threadfence_system() { __threadfence(); }

#define SCHEMECU_LOAD(name, before)            \
    template <class T>                         \
    SCHEMECU_INLINE T name(const T *address) { \
        before;                                \
        return *address;                       \
    }
#define SCHEMECU_STORE(name, after)                                       \
    template <class T>                                                    \
    SCHEMECU_INLINE void name(T *address, schemecu_cpu::Given<T> value) { \
        *address = value;                                                 \
        after;                                                            \
    }
// Kernels poll with the forms that go past the first-level cache, so those are never hoisted or merged.
#define SCHEMECU_UNCACHED __asm__ volatile("" ::: "memory")
SCHEMECU_LOAD(__ldg, )
SCHEMECU_LOAD(__ldca, )
SCHEMECU_LOAD(__ldcs, )
SCHEMECU_LOAD(__ldlu, )
SCHEMECU_LOAD(__ldcg, SCHEMECU_UNCACHED)
SCHEMECU_LOAD(__ldcv, SCHEMECU_UNCACHED)
SCHEMECU_STORE(__stwb, )
SCHEMECU_STORE(__stcs, )
SCHEMECU_STORE(__stcg, SCHEMECU_UNCACHED)
SCHEMECU_STORE(__stwt, SCHEMECU_UNCACHED)
