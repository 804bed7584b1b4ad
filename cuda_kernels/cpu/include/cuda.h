#pragma once

#include "cuda_runtime.h"

typedef unsigned long long CUdeviceptr, CUtexObject, CUsurfObject;
