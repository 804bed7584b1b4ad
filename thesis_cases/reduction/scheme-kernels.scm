;; Runs reduction.scm, then runs it again with its kernel written in Scheme.
(include "reduction.scm")

;; The sum of a warp's values, in its first lane.
(define (warp-sum value)
  (do ((distance 16 (quotient distance 2))
       (sum value (+ sum (warp-shuffle-down sum distance))))
      ((= distance 0) sum)))

;; The sum of 16 elements of x, 256 apart.
(define (thread-sum x first)
  (do ((load 0 (+ load 1))
       (sum 0.0 (let ((i (+ first (* load 256))))
                  (+ sum (if (< i (f32vector-length x)) (f32vector-ref x i) 0.0)))))
      ((= load 16) sum)))

(define-cuda-kernel (block-sums (x (in float n)) (sums (result float (blocks-for n))))
  (grid (blocks-for n))
  (block 256)
  (let* ((warp-sums (shared-vector 'f32 8))
         (thread (thread-index))
         (sum (warp-sum (thread-sum x (+ (* (block-index) 4096) thread)))))
    (when (= (remainder thread 32) 0)
      (f32vector-set! warp-sums (quotient thread 32) sum))
    (sync-threads)
    (when (< thread 32)
      (let ((sum (warp-sum (if (< thread 8) (f32vector-ref warp-sums thread) 0.0))))
        (when (= thread 0)
          (f32vector-set! sums (block-index) sum))))))

(main)
