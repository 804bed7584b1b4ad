(include "checks.scm")

(c-declare #<<C
#include <stdexcept>
#include <string>
__global__ void add(int *to, const int *from) { to[threadIdx.x] += from[threadIdx.x]; }
static int launches;
C
)
(c-define (twice n) (int) int "twice" "static" (* 2 n))
(define add!
  (cuda-c-lambda ((device s32vector) (const (device s32vector)) int) void
    "if (!___arg3) ___return;
     int threads = ___arg3;
     add<<<1, threads, 0, ___stream>>>(___arg1, ___arg2);
     launches++;"))
(define launches (c-lambda () int "___return(twice(launches));"))
(define make-text (cuda-c-lambda (char-string) "std::string" "___return(std::string(___arg1) + \"!\");"))
(define text-of (c-lambda ("std::string") char-string "___return(___arg1.c_str());"))

(define a (s32vector 1 2 3))
(define b (s32vector 10 20 30))
(add! a b 3)
(with-cuda-stream (make-cuda-stream) (add! a b 3))
(add! a a 3)
(check (map device-stat '(uploaded-bytes downloaded-bytes)) => '(24 0))
(check (list a b (launches)) => (list (s32vector 42 84 126) (s32vector 10 20 30) 6))
(check (device-stat 'downloaded-bytes) => 12)
(check (text-of (make-text "hello")) => "hello!")

(check-refused (add! a (f32vector 1) 1) "argument 2")
(check-error (add! a b) error-object? "expected 3 arguments")
(check-error (add! a b 5000) error-object? "cudaError")
(check-error ((cuda-c-lambda () void "throw std::runtime_error(\"thrown\");")) error-object? "thrown")
(check-error (cuda-graph (add! a b 3)) error-object? "cuda-c-lambda")
(add! a b 1)
(check a => (s32vector 52 84 126))
