(import (scheme base) (srfi 1) (srfi 132) (srfi 64))

(test-begin "SRFI 132")

(define (car<? a b) (< (car a) (car b)))
(define shuffled (map (lambda (n) (modulo (* n 37) 101)) (iota 101)))

(test-equal (iota 101) (list-sort (lambda (a b) (< a b)) shuffled))
(test-equal '((0 b) (1 a) (1 c) (1 d)) (list-stable-sort car<? '((1 a) (0 b) (1 c) (1 d))))
(test-equal '((2 1. 1) ("a" "b") ())
  (list (list-sort > '(1. 2 1)) (list-sort string<? '("b" "a")) (list-sort car<? '())))
(test-error (list-sort < '(1 a)))
(test-equal '(#t #f #t)
  (list (list-sorted? < '(1 1 2)) (vector-sorted? < #(2 1)) (vector-sorted? < #(2 1) 1)))
(test-equal #(1 2) (vector-sort < #(9 2 1 0) 1 3))
(test-equal #(9 0 1 2) (let ((v (vector 9 2 1 0))) (vector-sort! < v 1) v))

(test-equal '((1 a) (1 b) (2 c)) (list-merge car<? '((1 a) (2 c)) '((1 b))))
(test-equal '(1 2 3) (list-merge! < (list 2) (list 1 3)))
(test-equal #(2 3 4) (vector-merge < #(1 3) #(0 2 4) 1 2 1))
(test-equal #(x 1 2 3) (let ((v (make-vector 4 'x))) (vector-merge! < v #(1 3) #(2) 1) v))

(test-equal '((1 2 1) #(2 1))
  (list (list-delete-neighbor-dups = '(1 1. 2 1)) (vector-delete-neighbor-dups = #(1 2 2 1) 1)))
(test-equal '(3 #(0 1 2 2))
  (let* ((v (vector 0 1 1 2)) (end (vector-delete-neighbor-dups! = v 1))) (list end v)))

(test-equal '(50 5/2 none (2 3))
  (list (vector-find-median < (list->vector shuffled) #f)
        (vector-find-median! < (vector 4 1 3 2) #f)
        (vector-find-median < #() 'none)
        (vector-find-median < #(4 1 3 2) #f list)))
(test-equal (iota 11 0 10)
  (map (lambda (rank) (vector-select! < (list->vector shuffled) rank)) (iota 11 0 10)))
(test-equal (list->vector (iota 20))
  (let ((v (list->vector shuffled))) (vector-separate! < v 20) (vector-sort < v 0 20)))

(test-end)
