// The search for races between a loop's iterations. The host's side is offload/races/search.py.
//
// Each element of a watched vector has a field in a zeroed shadow: four flags, and above them the iterations that
// have come, or-ed together. Bits are only ever set, so the common case is one atomicOr. Two iterations race if
// the element ends up `written`, `used` and `crowded`, and whoever sets the last of those sees all three.
#pragma once

#include "support.cuh"

namespace scm {

// `used` is any access but a write of the value that was first written. `stored` says that this value is in place.
constexpr u64 written = 1, used = 2, crowded = 4, stored = 8, flag_bits = 4, all_flags = 15;

class Field {
    u64 *word;
    int shift = 0;
    u64 mask;

    // A loop that touches little of a long vector has a hash table, of an index plus one and then its field.
    static SCM_INLINE u64 *find(u64 *table, u64 slots, u64 index) {
        for (u64 slot = mix(index);; ++slot) {
            u64 *entry = table + 2 * (slot & (slots - 1));
            const u64 key = atomicCAS(entry, 0ULL, index + 1);
            if (!key || key == index + 1) return entry + 1;
        }
    }

public:
    SCM_INLINE Field(u64 *words, int bits, s64 slots, u64 index) : mask(~0ULL >> (64 - bits)) {
        if (slots) {
            word = find(words, slots, index);
        } else {
            word = words + index * bits / 64;
            shift = index * bits % 64;
        }
    }

    SCM_INLINE u64 peek() const { return *(volatile u64 *)word >> shift & mask; }

    // Gives the field as it was.
    SCM_INLINE u64 set(u64 bits) const { return atomicOr(word, bits << shift) >> shift & mask; }

    // Gives the flags that it finds, with `crowded` if another iteration has come. A field of flags alone is
    // for a vector of which an iteration touches one element, so that it knows whether it has been here.
    SCM_INLINE u64 enter(u64 flag, u64 iteration, bool revisits) const {
        const u64 own = iteration << flag_bits & mask, before = set(own | flag);
        const bool is_alone = !before || (mask == all_flags ? revisits : (before & ~all_flags) == own);
        return (is_alone || before & crowded ? before : set(crowded) | crowded) & all_flags;
    }
};

template <class T> SCM_INLINE bool has_same_bits(T first, T second) {
    u64 one[2] = {}, other[2] = {};
    memcpy(one, &first, sizeof(T));
    memcpy(other, &second, sizeof(T));
    return (one[0] == other[0] && one[1] == other[1]) || (first != first && second != second);
}

SCM_INLINE u64 address_of(u64 *shadow, s64 index) { return u64(shadow + index); }
SCM_INLINE s64 row_major(s64 row, s64 columns, s64 column) { return row * columns + column; }

// These two say whether there is no race so far. The vector's fields begin at word `start` of the shadow, and
// it is not watched if they have no `bits`.

SCM_INLINE bool note_use(s64 index, u64 shadow, s64 start, int bits, s64 slots, s64 iteration, bool revisits) {
    if (!bits) return true;
    const Field field((u64 *)shadow + start, bits, slots, index);
    // An element that many iterations read would otherwise take their atomics one at a time.
    if (bits > flag_bits && (field.peek() & (written | used | crowded)) == (used | crowded)) return true;
    return (field.enter(used, iteration, revisits) & (written | crowded)) != (written | crowded);
}

// Word 0 of the shadow tells the host that iterations wrote one element, so that the values mattered.
template <class T>
SCM_INLINE bool note_and_store(T *vector, s64 index, T value, u64 shadow, s64 start, int bits, s64 slots,
                               s64 iteration, bool revisits) {
    if (bits) {
        const Field field((u64 *)shadow + start, bits, slots, index);
        volatile T *element = vector + index;
        u64 flags = field.enter(written, iteration, revisits);
        if (!(flags & (written | used))) {
            *element = value;
            __threadfence();
            field.set(stored);
            return true;
        }
        if (!(flags & used)) {
            if (flags & crowded) *(volatile u64 *)shadow = 1;
            while (!(field.peek() & (stored | used))) {}
            __threadfence();
            if (has_same_bits(T(*element), value)) return true;
            flags = field.set(used);
        }
        if (flags & crowded) return false;
    }
    vector[index] = value;
    return true;
}

}  // namespace scm
