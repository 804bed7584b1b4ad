// bfloat16. The toolkit's header brings half precision with it.
#pragma once

#include "cuda_fp16.h"

#define _H __nv_bfloat16
#define _H2 __nv_bfloat162
#define SCHEMECU_FORMAT schemecu_cpu::Narrow<7>
#define SCHEMECU_NAMED(before, after) before##bfloat16##after
#include "../narrow/functions.h"

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
inline nv_bfloat162 __bfloat162bfloat162(nv_bfloat16 x) { return {x, x}; }
