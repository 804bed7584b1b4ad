// Reductions and scans over a group.
#pragma once

#include "groups.h"

namespace cooperative_groups {

#define SCHEMECU_OPERATOR(name, ...)                         \
    template <class T>                                       \
    struct name {                                            \
        T operator()(T a, T b) const { return __VA_ARGS__; } \
    };
SCHEMECU_OPERATOR(plus, a + b)
SCHEMECU_OPERATOR(less, b < a ? b : a)
SCHEMECU_OPERATOR(greater, a < b ? b : a)
SCHEMECU_OPERATOR(bit_and, a &b)
SCHEMECU_OPERATOR(bit_or, a | b)
SCHEMECU_OPERATOR(bit_xor, a ^ b)

// The first member folds, pairwise so that floats round about as they do on a GPU, and tells the others.
template <class T, class Op>
auto reduce(const thread_group &group, T value, Op op) {
    decltype(op(value, value)) total = value;
    group.share(&total, [&](auto at) {
        if (group.thread_rank() != 0) return false;
        for (unsigned step = 1; group.has(step); step *= 2)
            for (unsigned rank = 0; group.has(rank + step); rank += 2 * step)
                *at(rank) = op(*at(rank), *at(rank + step));
        for (unsigned rank = 1; group.has(rank); rank++) *at(rank) = total;
        return true;
    });
    return total;
}

template <class T, class Op = plus<T>>
T inclusive_scan(const lane_group &group, T value, Op op = {}) {
    group.share(&value, [&](auto at) {
        if (group.thread_rank() != 0) return false;
        for (unsigned rank = 1; group.has(rank); rank++) *at(rank) = op(*at(rank - 1), *at(rank));
        return true;
    });
    return value;
}

template <class T, class Op = plus<T>>
T exclusive_scan(const lane_group &group, T value, Op op = {}) {
    const T before = group.shfl_up(inclusive_scan(group, value, op), 1);
    return group.thread_rank() == 0 ? T{} : before;
}

}  // namespace cooperative_groups
