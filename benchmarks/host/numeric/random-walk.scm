;;; A walk in the plane, with a generator whose seed is a global, and a histogram of where it has been.
(define seed 12345)
(define modulus 2147483647)

(define (random-below limit)
  (set! seed (modulo (* seed 48271) modulus))
  (quotient (* seed limit) modulus))

(define visits (make-s32vector 4096 0))
(define x 0)
(define y 0)

(let walk ((step 0))
  (when (< step 25000000)
    (case (random-below 4)
      ((0) (set! x (+ x 1)))
      ((1) (set! x (- x 1)))
      ((2) (set! y (+ y 1)))
      (else (set! y (- y 1))))
    (let ((cell (+ (* 64 (modulo y 64)) (modulo x 64))))
      (s32vector-set! visits cell (+ (s32vector-ref visits cell) 1)))
    (walk (+ step 1))))

(display (list x y (s32vector-ref visits 0)))
(newline)
