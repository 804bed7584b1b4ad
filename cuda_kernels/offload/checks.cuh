// The tests that checked code makes, and how it reports a failure. The host's side is offload/failures.py.
#pragma once

namespace scm {

constexpr unsigned log_records = 128, record_words = 64, gate_bits = 10;

struct Status {
    volatile u64 *log;  // In host memory: a flag, and then a record for each failed launch.
    u64 *gates;         // In device memory: a count of the records, and then the stamps of failed launches.
    unsigned first_site, ticket;
};

SCM_INLINE u64 word(s64 value) { return value; }
SCM_INLINE u64 word(u64 value) { return value; }
SCM_INLINE u64 word(double value) { return __double_as_longlong(value); }
SCM_INLINE u64 word(const void *output) { return u64(output); }

// A launch is known by its code and its outputs. Launches that agree in both are reported as one,
// and their gate keeps the ticket of the latest.
// Every check has a copy of this and of `fail`, so they are kept to 32 bits and few instructions.
constexpr unsigned stir = 0x9E3779B1;
template <class Number> SCM_INLINE unsigned stirred(unsigned key, Number) { return key; }
template <class T> SCM_INLINE unsigned stirred(unsigned key, T *output) {
    return (key + unsigned(word(output) >> 8)) * stir;
}
template <class... Values> SCM_INLINE unsigned key_of(Status status, Values... values) {
    unsigned key = status.first_site * stir;
    ((key = stirred(key, values)), ...);
    return key ? key : 1;
}
SCM_INLINE u64 *gate_for(Status status, unsigned key) { return status.gates + 1 + (key >> (32 - gate_bits)); }
SCM_INLINE u64 stamped(Status status, unsigned number) { return u64(status.ticket) << 32 | number; }

// The values are the site's numbers, and then the vectors that the launch could write.
template <class... Values> SCM_INLINE void fail(Status status, int site, Values... values) {
    const unsigned key = key_of(status, values...);
    if (unsigned(atomicExch(gate_for(status, key), stamped(status, key))) == key) return;
    const unsigned record = atomicInc((unsigned *)status.gates, 0x7fffffff);
    if (record >= log_records) return;
    volatile u64 *next = status.log + 1 + record * record_words;
    *next = stamped(status, status.first_site + site);
    ((*++next = word(values)), ...);
    *status.log = 1;
}

template <class... Values> __device__ __noinline__ void fail_out_of_line(Status status, int site, Values... values) {
    fail(status, site, values...);
}

// A loop that waits on other threads asks this at each turn, since a thread that has failed never answers.
template <class... Outputs> SCM_INLINE bool is_stranded(Status status, unsigned turn, Outputs... outputs) {
    if (turn % (1 << 16)) return false;
    const unsigned key = key_of(status, outputs...);
    return *(volatile u64 *)gate_for(status, key) == stamped(status, key);
}

SCM_INLINE bool below(int index, int length) { return unsigned(index) < unsigned(length); }
SCM_INLINE bool below(s64 index, s64 length) { return u64(index) < u64(length); }
template <class T> SCM_INLINE bool below(T index, T length) { return T(0) <= index && index < length; }
template <class T> SCM_INLINE bool within(T value, T low, T high) { return low <= value && value <= high; }

// Whether a float, without its fraction, is a value of the integer type T.
template <class T, class Float> SCM_INLINE bool truncates_to(Float x) {
    constexpr Float half = Float(1ULL << (8 * sizeof(T) - 1));
    if constexpr (!is_signed<T>) return x > Float(-1) && x < 2 * half;
    else if constexpr (-half - 1 == -half) return x >= -half && x < half;
    else return x > -half - 1 && x < half;
}

// Whether an integer is a value of the type Room.
template <class Room, class T> SCM_INLINE bool fits(T x) {
    const Room kept = Room(x);
    return T(kept) == x && (kept < Room(0)) == (x < T(0));
}

// Whether an operation's exact result has the type of its first operand.
SCM_INLINE bool add_fits(s64 x, s64 y) { return ((x ^ add(x, y)) & (y ^ add(x, y))) >= 0; }
SCM_INLINE bool sub_fits(s64 x, s64 y) { return ((x ^ y) & (x ^ sub(x, y))) >= 0; }
SCM_INLINE bool mul_fits(s64 x, s64 y) { return __mul64hi(x, y) == mul(x, y) >> 63; }
SCM_INLINE bool mul_fits(s64 x, int y) { return fits<int>((x >> 32) * y + (s64(unsigned(x)) * y >> 32)); }
SCM_INLINE bool mul_fits(u64 x, u64 y) { return __umul64hi(x, y) == 0; }
template <class T> SCM_INLINE bool shift_fits(T x, s64 count) {
    return count <= 0 || shift(shift(x, count), -count) == x;
}
template <class T> SCM_INLINE bool power_fits(T base, s64 exponent) {
    for (T result = 1; exponent > 0; exponent >>= 1, base = mul(base, base)) {
        if (exponent & 1) {
            if (!mul_fits(result, base)) return false;
            result = mul(result, base);
        }
        if (exponent > 1 && !mul_fits(base, base)) return false;
    }
    return true;
}

}  // namespace scm
