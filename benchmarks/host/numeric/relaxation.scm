;;; Jacobi relaxation on a grid held in plain vectors.
(define size 200)

(define (sweep! from to)
  (do ((i 1 (+ i 1))) ((= i (- size 1)))
    (do ((j 1 (+ j 1))) ((= j (- size 1)))
      (let ((at (+ (* i size) j)))
        (vector-set! to at (* 0.25 (+ (vector-ref from (- at 1)) (vector-ref from (+ at 1))
                                      (vector-ref from (- at size)) (vector-ref from (+ at size)))))))))

(define (grid)
  (let ((cells (make-vector (* size size) 0.0)))
    (do ((j 0 (+ j 1))) ((= j size) cells) (vector-set! cells j 100.0))))

(display (let loop ((step 0) (from (grid)) (to (grid)))
           (if (= step 800)
               (inexact->exact (round (* 1e6 (vector-ref from (+ (* 10 size) 100)))))
               (begin (sweep! from to) (loop (+ step 1) to from)))))
(newline)
