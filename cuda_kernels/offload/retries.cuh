// For code that is tried in f32, and retried in f64 if it leaves that range. See offload/headroom.
#pragma once

namespace scm {

SCM_INLINE float size_of(float x) { return fabsf(x); }
SCM_INLINE double size_of(double x) { return fabs(x); }

// The product cannot overflow, since only the sum is rounded.
SCM_INLINE float multiply_add(float x, float y, float term) {
#ifdef SCHEMECU_CPU
    return double(x) * y + term;
#else
    return fmaf(x, y, term);
#endif
}

// One copy of a retry serves every unrolled call.
template <class Retry, class... Inputs> __device__ __noinline__ auto out_of_line(Retry retry, Inputs... inputs) {
    return retry(inputs...);
}

// A result on its way past an effect. `beyond` is zero, unless a retry has found it to be out of range.
template <class Single, class Double> struct Kept {
    Single value;
    Double beyond;

    Kept() = default;
    SCM_INLINE Kept(Single value) : value(value), beyond(0) {}
    SCM_INLINE operator Single() const { return value; }
    SCM_INLINE bool fits() const { return beyond == Double(0); }
    SCM_INLINE Double whole() const { return fits() ? Double(value) : beyond; }

    static SCM_INLINE Kept of(Double number) {
        Kept kept = Single(number);
        if (size_of(number) < 0x1p-126 || (size_of(number) > 0x1p127 && is_finite(number))) kept.beyond = number;
        return kept;
    }
};

}  // namespace scm
