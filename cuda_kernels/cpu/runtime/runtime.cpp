// The CPU device's runtime library, built once as one unit. device/cpu/native.py is its Python side.
#include "state.h"

#include "fibers.h"
#include "faults.h"
#include "block.h"
#include "warp.h"
#include "checks.h"
#include "services.h"
#include "numerics.h"
#include "launch.h"
