// The dialect has all that device code takes from the toolkit's runtime headers. These are the types that
// host declarations beside it mention.
#pragma once

typedef enum cudaError { cudaSuccess } cudaError_t;
typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;
typedef struct cudaArray *cudaArray_t;
