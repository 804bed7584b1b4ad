// What the C of a c-lambda has on the device. The host's side is ffi/device_code.py.
#pragma once

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "support.cuh"

namespace scm {

// A result of the integer type T, which knows whether what it was made from fits.
template <class T> struct Integer {
    T value;
    bool is_whole;

    template <class Given> SCM_INLINE Integer(Given given) : value(0) {
        using Number = decltype(+given);
        if constexpr (is_float<Number>) is_whole = truncates_to<T>(given);
        else is_whole = fits<T>(+given);
        if (is_whole) value = T(given);
    }
};

}  // namespace scm
