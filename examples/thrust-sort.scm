;; Sorts and sums Scheme vectors with Thrust, where they already are: on the GPU.
;; only: cuda
(c-declare #<<C
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>
C
)

(define sort-by-key!
  (cuda-c-lambda ((device u32vector) (device s32vector) size_t) void
    "thrust::sort_by_key(thrust::cuda::par.on(___stream), ___arg1, ___arg1 + ___arg3, ___arg2);"))

(define sum
  (cuda-c-lambda ((device (const s32vector)) size_t) int64
    "___return(thrust::reduce(thrust::cuda::par.on(___stream), ___arg1, ___arg1 + ___arg2, 0LL));"))

;; Multiplying by an odd number shuffles the numbers below a power of two.
(define-cuda-kernel (shuffled (n int) (keys (result u32 n)) (places (result s32 n)))
  (threads n)
  "unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
   if (i < n) { keys[i] = i * 2654435761u % n; places[i] = i; }")

(define n (expt 2 20))
(define-values (keys places) (shuffled n))
(sort-by-key! keys places n)

(define (show . items) (write items) (newline))
(show 'sum (sum places n))
(show 'bytes-moved (device-stat 'uploaded-bytes) (device-stat 'downloaded-bytes))
(show 'smallest (u32vector-copy keys 0 4))

;; => (sum 549755289600)
;; => (bytes-moved 0 0)
;; => (smallest #u32(0 1 2 3))
