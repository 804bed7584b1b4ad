// How the iterations of a parallel-for are spread over threads, and how its reductions are gathered.
// A walk calls visit(k...) with each iteration's counts from zero. offload/loop_layouts.py picks the geometry.
#pragma once

#include "support.cuh"

namespace scm {

constexpr int loop_threads = 256;

// A branch between a thread's items would keep their loads from being in flight together. So an iteration that
// may need a retry in f64 is only attempted there. If that gives false, it has done nothing, and is visited later.
template <class Attempt, class Visit> struct Hasty {
    Attempt attempt;
    Visit visit;
    template <class... Counts> SCM_INLINE void operator()(Counts... k) const { visit(k...); }
};
template <class Attempt, class Visit> SCM_INLINE Hasty<Attempt, Visit> hasty(Attempt attempt, Visit visit) {
    return {attempt, visit};
}
template <class Visit, class... Counts> SCM_INLINE bool attempt(Visit visit, Counts... k) { return visit(k...), true; }
template <class Attempt, class Visit, class... Counts> SCM_INLINE bool attempt(Hasty<Attempt, Visit> both, Counts... k) {
    return both.attempt(k...);
}

// Visits so many items, a step apart along the first variable, of which those within `room` exist.
template <int items, int step, class Index, class Visit, class... Others>
SCM_INLINE void walk_items(Visit visit, Index first, Index room, Others... others) {
    unsigned due = (1u << items) - 1;
    if (items > 1 && room > (items - 1) * step) {
        due = 0;
#pragma unroll
        for (int item = 0; item < items; ++item) due |= !attempt(visit, first + item * step, others...) << item;
    }
#pragma unroll 1
    for (int item = 0; item < items && due >> item && item * step < room; ++item) {
        if (due >> item & 1) visit(first + item * step, others...);
    }
}

// One variable. A thread's items are a block apart, so that their loads coalesce and are in flight together.
template <class Index, int items, bool strides, class Visit> SCM_INLINE void walk_line(Visit visit, Index count) {
    constexpr int tile_size = loop_threads * items;
    for (Index tile = blockIdx.x; !strides || tile <= (count - 1) / tile_size; tile += gridDim.x) {
        const Index first = tile * tile_size + Index(threadIdx.x);
        walk_items<items, loop_threads>(visit, first, count - first);
        if (!strides) break;
    }
}

#define SCM_ALONG(axis, k, count, items)                                                          \
    _Pragma("unroll 1")                                                                           \
    for (Index k = (Index(blockIdx.axis) * Index(blockDim.axis) + Index(threadIdx.axis)) * items; \
         k < count; k += Index(gridDim.axis) * Index(blockDim.axis) * items)

// A thread's items along the first variable are neighbours, so a stencil finds their rows in registers.
template <class Index, int items, class Visit> SCM_INLINE void walk_tiles(Visit visit, Index rows, Index columns) {
    SCM_ALONG(y, first, rows, items) SCM_ALONG(x, column, columns, 1) {
        walk_items<items, 1>(visit, first, rows - first, column);
    }
}

template <class Index, int items, class Visit>
SCM_INLINE void walk_tiles(Visit visit, Index planes, Index rows, Index columns) {
    SCM_ALONG(z, first, planes, items) SCM_ALONG(y, row, rows, 1) SCM_ALONG(x, column, columns, 1) {
        walk_items<items, 1>(visit, first, planes - first, row, column);
    }
}

// For a CPU: a block is one thread, which takes consecutive iterations in loops that the compiler can vectorise.
template <class Index, class Visit> SCM_INLINE void walk_rows(Visit visit, s64 rows, s64 columns) {
    const s64 total = rows * columns, run = (total - 1) / gridDim.x + 1, start = blockIdx.x * run;
    for (s64 at = start, end = start + min(run, total - start); at < end;) {
        const s64 row = at / columns;
        const Index first = at - row * columns, last = min(columns, end - row * columns);
        for (Index column = first; column < last; ++column) visit(row, column);
        at += last - first;
    }
}
template <class Index, class Visit> SCM_INLINE void walk_runs(Visit visit, s64 count) {
    walk_rows<Index>([&](s64, Index k) { visit(k); }, 1, count);
}
template <class Index, class Visit> SCM_INLINE void walk_runs(Visit visit, s64 rows, s64 columns) {
    walk_rows<Index>([&](s64 row, Index column) { visit(Index(row), column); }, rows, columns);
}
template <class Index, class Visit> SCM_INLINE void walk_runs(Visit visit, s64 planes, s64 rows, s64 columns) {
    walk_rows<Index>([&](s64 line, Index column) { visit(Index(line / rows), Index(line % rows), column); },
                     planes * rows, columns);
}

// A sum of integers is kept in two words. No loop has iterations enough to overflow them.
SCM_INLINE s64 high_word(s64 low) { return low >> 63; }
SCM_INLINE s64 low_sum(s64 low, s64 other_low) { return u64(low) + u64(other_low); }
SCM_INLINE s64 high_sum(s64 low, s64 high, s64 other_low, s64 other_high) {
#ifdef SCHEMECU_CPU
    return high + other_high + (u64(low) + u64(other_low) < u64(low));
#else
    // The compiler would find the carry by comparing, which takes twice the instructions.
    asm("{ .reg .u64 low; add.cc.u64 low, %1, %2; addc.u64 %0, %0, %3; }"
        : "+l"(high) : "l"(low), "l"(other_low), "l"(other_high));
    return high;
#endif
}

// Applies a change to each word of some totals. All their fields have 8 bytes.
template <class Totals, class Change> SCM_INLINE Totals map_words(Totals totals, Change change) {
    s64 words[sizeof(Totals) / 8];
    memcpy(words, &totals, sizeof words);
#pragma unroll
    for (int index = 0; index < int(sizeof(Totals) / 8); ++index) words[index] = change(words[index], index);
    memcpy(&totals, words, sizeof words);
    return totals;
}

// The totals of a block's threads, in its first. Unrolled, it would need more registers than most loops' bodies do.
template <int threads, class Body, class Totals> SCM_INLINE Totals block_totals(const Body &body, Totals own, int rank) {
    if constexpr (threads > 1) {
        __shared__ Totals warps[threads / 32];
#pragma unroll 1
        for (int distance = 16; distance; distance /= 2) {
            const Totals other = map_words(own, [=](s64 word, int) { return shuffle_down(word, distance); });
            if (rank % 32 < distance) own = body.combine(own, other);
        }
        if (rank % 32 == 0) warps[rank / 32] = own;
        __syncthreads();
        if (rank == 0) {
#pragma unroll 1
            for (int warp = 1; warp < threads / 32; ++warp) own = body.combine(own, warps[warp]);
        }
    }
    return own;
}

struct Gathering {
    s64 *partials;  // In device memory: a count of the blocks that have finished, and then each one's totals.
    s64 *totals;    // In host memory.
};

// Each block stores its totals, and the last to finish combines them in a fixed order. So one launch does it,
// and the result is the same every time. The count wraps to zero, ready for the next launch.
template <int threads, class Body, class Totals> SCM_INLINE void gather(const Body &body, Totals own, Gathering memory) {
    constexpr int words = sizeof(Totals) / 8;
    const int rank = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    const unsigned blocks = gridDim.x * gridDim.y * gridDim.z;
    const auto store = [](Totals totals, s64 *place) {
        map_words(totals, [=](s64 word, int index) { return place[index] = word; });
    };
    own = block_totals<threads>(body, own, rank);
    if (blocks == 1) {
        if (rank == 0) store(own, memory.totals);
        return;
    }
    bool is_last = false;
    if (rank == 0) {
        store(own, memory.partials + 1 + block * words);
        __threadfence();
        is_last = atomicInc((unsigned *)memory.partials, blocks - 1) == blocks - 1;
        __threadfence();
    }
    if constexpr (threads > 1) is_last = __syncthreads_or(is_last);
    if (!is_last) return;
    own = body.identity();
#pragma unroll 2
    for (unsigned other = rank; other < blocks; other += threads) {
        const volatile s64 *theirs = memory.partials + 1 + other * words;
        own = body.combine(own, map_words(own, [=](s64, int index) { return s64(theirs[index]); }));
    }
    own = block_totals<threads>(body, own, rank);
    if (rank == 0) store(own, memory.totals);
}

}  // namespace scm
