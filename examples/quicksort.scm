;; Quicksort as in a textbook. All the calls at one depth run together, as a few flat kernels.
(define (quicksort xs)
  (if (<= (array-size xs) 1)
      xs
      (let* ((pivot (array-ref xs (quotient (array-size xs) 2)))
             (less (array-filter (lambda (x) (< x pivot)) xs))
             (same (array-filter (lambda (x) (= x pivot)) xs))
             (more (array-filter (lambda (x) (> x pivot)) xs))
             (sorted (array-map quicksort (ragged-array less more))))
        (array-append (array-ref sorted 0) same (array-ref sorted 1)))))

(define n 10007)
(define shuffled (array-generate n (lambda (i) (modulo (* i 7919) n))))
(write (equal? (array->list (quicksort shuffled)) (array->list (array-iota n))))
(newline)

;; => #t
