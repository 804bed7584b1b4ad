// What code compiled from Scheme calls. It includes no system header, so that it compiles quickly.
#pragma once

#define SCM_INLINE __device__ __forceinline__
#define SCM_UNLIKELY(test) __builtin_expect(!!(test), 0)

#include "numbers.cuh"
#include "wide.cuh"
#include "checks.cuh"
#include "retries.cuh"
#include "threads.cuh"
