;;; Closures: list pipelines, merge sort with a comparison, and continuation-passing style.
(define (keep wanted? items)
  (cond ((null? items) '())
        ((wanted? (car items)) (cons (car items) (keep wanted? (cdr items))))
        (else (keep wanted? (cdr items)))))

(define (fold-up combine seed items)
  (if (null? items) seed (fold-up combine (combine seed (car items)) (cdr items))))

(define (compose f g) (lambda (x) (f (g x))))

(define (scrambled count)
  (do ((i 0 (+ i 1)) (items '() (cons (modulo (* i 7919) 10007) items))) ((= i count) items)))

(define (merge-by less? a b)
  (cond ((null? a) b)
        ((null? b) a)
        ((less? (car b) (car a)) (cons (car b) (merge-by less? a (cdr b))))
        (else (cons (car a) (merge-by less? (cdr a) b)))))

(define (sort-by less? items)
  (define (merge-pairs runs)
    (if (or (null? runs) (null? (cdr runs)))
        runs
        (cons (merge-by less? (car runs) (cadr runs)) (merge-pairs (cddr runs)))))
  (do ((runs (map list items) (merge-pairs runs))) ((null? (cdr runs)) (car runs))))

(define (fib-then n k)
  (if (< n 2)
      (k n)
      (fib-then (- n 1) (lambda (a) (fib-then (- n 2) (lambda (b) (k (+ a b))))))))

(define (pipeline items offset)
  (fold-up + 0 (map (compose (lambda (x) (* x x)) (lambda (x) (+ x offset))) (keep odd? items))))

(define items (scrambled 30000))
(write (list (fold-up (lambda (sum offset) (+ sum (pipeline items offset))) 0 '(1 2 3 4 5 6 7 8 9 10))
             (list-ref (sort-by (lambda (a b) (< a b)) items) 15000)
             (fib-then 26 (lambda (x) x))))
(newline)
