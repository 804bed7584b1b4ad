/* What a unit has besides when nvcc compiles it. */
#ifndef ___CUDA_GLUE_H
#define ___CUDA_GLUE_H

#include <cstdio>
#include <exception>

#include <cuda_runtime.h>

#include "glue.h"

/* No C++ exception may pass through the interpreter's frames. */
template <___code code> static void ___catching(___value *values) {
  try {
    code(values);
  } catch (const std::exception &error) {
    ___scheme->___fail(error.what());
  } catch (...) {
    ___scheme->___fail("it threw a C++ exception");
  }
}

/* A launch that the driver refuses reports nothing until somebody asks. */
template <___code code> static void ___checking_cuda(___value *values) {
  ___catching<code>(values);
  if (cudaError_t status = cudaGetLastError()) {
    char message[256];
    std::snprintf(message, sizeof message, "%s (%s)", cudaGetErrorString(status), cudaGetErrorName(status));
    ___scheme->___fail(message);
  }
}

#endif
