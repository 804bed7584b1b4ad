(import (scheme base) (srfi 1) (srfi 27) (srfi 64))

(test-begin "SRFI 27")

(define (draws source) (map (random-source-make-integers source) (make-list 4 (expt 10 30))))

(test-assert (lset= = '(0 1 2) (map random-integer (make-list 100 3))))
(test-assert (every (lambda (x) (< 0. x 1.)) (list-tabulate 100 (lambda (_) (random-real)))))
(test-assert (random-source? default-random-source))
(test-equal (draws (make-random-source)) (draws (make-random-source)))

(define source (make-random-source))
(random-source-randomize! source)
(define state (random-source-state-ref source))
(define drawn (draws source))
(test-assert (not (equal? drawn (draws (make-random-source)))))
(random-source-state-set! source state)
(test-equal drawn (draws source))

(define (stream i j) (random-source-pseudo-randomize! source i j) (draws source))
(test-equal (stream 1 2) (stream 1 2))
(test-assert (not (equal? (stream 1 2) (stream 2 1))))
(test-assert (exact? ((random-source-make-reals source 1/1000))))
(test-error (random-integer 0))

(test-end)
