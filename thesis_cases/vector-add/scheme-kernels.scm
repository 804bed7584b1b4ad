;; Runs vector-add.scm, then runs it again with its kernel written in Scheme.
(include "vector-add.scm")

(define-cuda-kernel (vector-add! (a (in float n)) (b (in float n)) (c (out float n)))
  (threads n)
  (block 256)
  (let ((i (global-index)))
    (when (< i n)
      (f32vector-set! c i (+ (f32vector-ref a i) (f32vector-ref b i))))))

(main)
