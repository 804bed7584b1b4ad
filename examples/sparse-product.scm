;; A sparse matrix is a ragged array of terms. The product is one pass over them, however uneven the rows.
(define-record-type term (make-term column value) term? (column term-column) (value term-value))

(define (multiply matrix x)
  (array-map (lambda (row)
               (array-fold + 0.0 (array-map (lambda (t) (* (term-value t) (array-ref x (term-column t)))) row)))
             matrix))

;; Row i has a 1 in the column of each proper divisor of i, so the product with 0, 1, 2, ... sums them.
(define n 500)
(define divisors
  (array-generate n (lambda (i)
                      (array-map (lambda (d) (make-term d 1.0))
                                 (array-filter (lambda (d) (and (> d 0) (zero? (modulo i d)))) (array-iota i))))))
(define sums (multiply divisors (array-map inexact (array-iota n))))

(write (array->list (array-filter (lambda (i) (and (> i 0) (= i (array-ref sums i)))) (array-iota n))))
(newline)

;; => (6 28 496)
