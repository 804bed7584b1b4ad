// Half precision.
#pragma once

#include "../narrow/formats.h"

#define _H __half
#define _H2 __half2
#define SCHEMECU_FORMAT schemecu_cpu::Narrow<10>
#define SCHEMECU_NAMED(before, after) before##half##after
#include "../narrow/functions.h"

typedef __half half;
typedef __half2 half2;
inline half2 __half2half2(half x) { return {x, x}; }
