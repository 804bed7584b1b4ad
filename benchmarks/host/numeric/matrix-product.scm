;;; A matrix product through helper procedures, on matrices that carry their shape.
(define (make-matrix rows columns) (vector rows columns (make-f64vector (* rows columns) 0.0)))
(define (matrix-rows m) (vector-ref m 0))
(define (matrix-columns m) (vector-ref m 1))
(define (matrix-ref m i j) (f64vector-ref (vector-ref m 2) (+ (* i (matrix-columns m)) j)))
(define (matrix-set! m i j x) (f64vector-set! (vector-ref m 2) (+ (* i (matrix-columns m)) j) x))

(define (tabulate rows columns element)
  (let ((m (make-matrix rows columns)))
    (do ((i 0 (+ i 1))) ((= i rows) m)
      (do ((j 0 (+ j 1))) ((= j columns))
        (matrix-set! m i j (element i j))))))

(define (product a b)
  (tabulate (matrix-rows a) (matrix-columns b)
            (lambda (i j)
              (do ((k 0 (+ k 1)) (sum 0.0 (+ sum (* (matrix-ref a i k) (matrix-ref b k j)))))
                  ((= k (matrix-columns a)) sum)))))

(define n 600)
(define a (tabulate n n (lambda (i j) (exact->inexact (modulo (+ i (* 2 j)) 7)))))
(define b (tabulate n n (lambda (i j) (exact->inexact (modulo (* i j) 5)))))
(display (inexact->exact (matrix-ref (product a b) 17 43)))
(newline)
