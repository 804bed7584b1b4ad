;;; The procedures that are a line or two on top of the others.

(define (flonum number)
  (cond ((real? number) (inexact number))
        ((number? number) +nan.0)
        (else (wrong-type 'flonum "a number" number))))

(define (flsgn x) (flcopysign 1.0 x))
(define (flsign-bit x) (if (flnegative? (flsgn x)) 1 0))
(define (flunordered? x y) (let ((x-is-nan? (flnan? x))) (or (flnan? y) x-is-nan?)))

(define least-normal 2.2250738585072014e-308)
(define (flnormalized? x) (fl<= least-normal (flabs x) fl-greatest))
(define (fldenormalized? x) (fl< 0.0 (flabs x) least-normal))

;; As in C, and unlike Gambit's, these pass over a NaN.
(define (extreme beats? of-none flonums)
  (if (null? flonums)
      of-none
      (fold (lambda (x best) (if (or (beats? x best) (flnan? best)) x best)) (car flonums) flonums)))

(define (flmax . flonums) (extreme fl> -inf.0 flonums))
(define (flmin . flonums) (extreme fl< +inf.0 flonums))

(define (flabsdiff x y) (flabs (fl- x y)))
(define (flposdiff x y) (if (fl<= x y) 0.0 (fl- x y)))
(define (flnumerator x) (if (flfinite? x) (finite-numerator x) x))
(define (fldenominator x) (cond ((flfinite? x) (finite-denominator x)) ((flnan? x) x) (else 1.0)))

(define (make-fllog-base base)
  (unless (and (flonum? base) (fl> base 1.0)) (wrong-type 'make-fllog-base "a flonum above 1.0" base))
  (cond ((fl= base 2.0) fllog2)
        ((fl= base 10.0) fllog10)
        (else (lambda (x) (fllog x base)))))

;; The quotient goes with the remainder, where truncating x/y may have rounded up to the next integer.
(define (flquotient x y)
  (if (and (flfinite? x) (flfinite? y) (not (flzero? y)))
      (flcopysign (inexact (truncate (/ (exact x) (exact y)))) (fl/ x y))
      (fl/ x y)))

(define (flremquo x y)
  (let ((remainder (nearest-remainder x y)))
    (values remainder (if (or (flnan? remainder) (flinfinite? y)) 0 (round (/ (exact x) (exact y)))))))

(define (flloggamma x)
  (values (log-gamma x) (if (flnan? (gamma x)) 1.0 (flsgn (gamma x)))))
