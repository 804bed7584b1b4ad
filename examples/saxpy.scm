;; A first kernel: y = a * x + y, on ordinary vectors.
(define-cuda-kernel (saxpy! (a float) (x (in float n)) (y (inout float n)))
  (threads n)
  "long long i = blockIdx.x * (long long) blockDim.x + threadIdx.x;
   if (i < n) y[i] += a * x[i];")

(define y (f32vector 1 1 1))
(saxpy! 2.0 (f32vector 1 2 3) y)
(write y)
(newline)
;; => #f32(3.0 5.0 7.0)
