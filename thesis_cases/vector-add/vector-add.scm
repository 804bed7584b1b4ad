;; Adds two vectors. There is one cheap kernel, so the transfers take nearly all the time.

(define-cuda-kernel (vector-add! (a (in float n)) (b (in float n)) (c (out float n)))
  (threads n)
  (block 256)
  (source "cases/vector_add.cu" "vector_add"))

(define (main)
  (let* ((n 100000)
         (a (make-f32vector n))
         (b (make-f32vector n 0.5))
         (c (make-f32vector n)))
    (do ((i 0 (+ i 1))) ((= i n))
      (f32vector-set! a i (inexact i)))
    (vector-add! a b c)
    (display "the last sum is ")
    (display (f32vector-ref c (- n 1)))
    (newline)))

(main)
;; => the last sum is 99999.5
