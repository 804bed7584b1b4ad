;; Sums a vector in passes. In each pass, a block sums 4096 numbers with shuffles and shared memory.

(define (blocks-for n)
  (quotient (+ n 4095) 4096))

(define-cuda-kernel (block-sums (x (in float n)) (sums (result float (blocks-for n))))
  (grid (blocks-for n))
  (block 256)
  (source "cases/reduction.cu" "block_sums"))

;; The total, as a vector of one element. The sums in between never leave the device.
(define (total x)
  (let ((sums (block-sums x)))
    (if (> (f32vector-length sums) 1)
        (total sums)
        sums)))

(define (main)
  (display "100000 quarters make ")
  (display (f32vector-ref (total (make-f32vector 100000 0.25)) 0))
  (newline))

(main)
;; => 100000 quarters make 25000.0
