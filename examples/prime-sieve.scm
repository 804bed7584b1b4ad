;; The primes below n, from those below its square root. Their multiples are rows of very different lengths.
(define (primes-below n)
  (if (<= n 2)
      (array-iota 0)
      (let* ((small (primes-below (+ 1 (exact (floor (sqrt (- n 1)))))))
             (multiples (array-flatten
                          (array-map (lambda (p)
                                       (array-generate (- (quotient (- n 1) p) (- p 1)) (lambda (k) (* p (+ p k)))))
                                     small)))
             (prime (array-scatter min
                                   (array-generate n (lambda (i) (if (< i 2) 0 1)))
                                   multiples
                                   (array-fill (array-size multiples) 0))))
        (array-filter (lambda (i) (= 1 (array-ref prime i))) (array-iota n)))))

(define primes (primes-below 100000))
(write (list (array-size primes) (array->list (array-slice primes 0 10))))
(newline)

;; => (9592 (2 3 5 7 11 13 17 19 23 29))
