// CUDA-C for the host's C++ compiler. This is precompiled, and comes before every source.
//
// It keeps clear of the C library's large headers: they are slow, and take names such as `index` that
// are free under NVRTC. What it declares agrees with them, so a source may include them afterwards.
#ifndef SCHEMECU_CPU
#define SCHEMECU_CPU 1

#include "abi.h"
#include "dialect/keywords.h"
#include "dialect/c_library.h"
#include "dialect/vectors.h"
#include "dialect/bits.h"
#include "dialect/math.h"
#include "dialect/packed.h"
#include "dialect/rounding.h"
#include "dialect/memory.h"
#include "dialect/warps.h"
#include "dialect/refused.h"
#include "dialect/entry.h"

#endif
