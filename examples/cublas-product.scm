;; Multiplies matrices held in Scheme vectors with cuBLAS. The factors go to the GPU once, and stay.
;; only: cuda
(c-link "-lcublas")
(c-declare #<<C
#include <cublas_v2.h>
#include <stdexcept>

static cublasHandle_t handle;

// A C++ exception becomes a Scheme error.
static void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}
C
)
(c-initialize "check(cublasCreate(&handle));")

;; cuBLAS stores columns and these matrices store rows, so it is asked for B A.
(define multiply!
  (cuda-c-lambda ((device f32vector) (device (const f32vector)) (device (const f32vector)) int) void
    "const float one = 1, zero = 0;
     const int n = ___arg4;
     check(cublasSetStream(handle, ___stream));
     check(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n,
                       &one, ___arg3, n, ___arg2, n, &zero, ___arg1, n));"))

(define step (f32vector 1 1
                        1 0))

(define (power k)
  (let loop ((k k) (product (f32vector 1 0 0 1)) (spare (make-f32vector 4 0)))
    (cond ((zero? k) product)
          (else (multiply! spare product step 2)
                (loop (- k 1) spare product)))))

(define (show . items) (write items) (newline))
(define fibonacci (power 30))
(show 'bytes-moved (device-stat 'uploaded-bytes) (device-stat 'downloaded-bytes))
(show fibonacci)

;; => (bytes-moved 48 0)
;; => (#f32(1346269.0 832040.0 832040.0 514229.0))
