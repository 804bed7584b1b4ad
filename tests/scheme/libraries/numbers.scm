(import (scheme base) (scheme complex) (scheme inexact) (srfi 64))

(test-begin "numbers")

(define-syntax all-values
  (syntax-rules () ((_ form) (call-with-values (lambda () form) list))))


(test-equal '(1 1/3 -1/2 0.75 0 1) (list (+ 1/2 1/2) (/ 3) (- 1/2) (* 1.5 1/2) (+) (*)))
(test-equal '(+inf.0 -inf.0 +nan.0 +inf.0) (list (/ 1 0.) (/ 1. -0.) (/ 0. 0.) (+ (expt 10 400) 1.)))
(test-equal '(#t #f #t #f) (list (integer? 2.) (rational? +inf.0) (real? 1+0i) (real? 1+0.i)))
(test-equal '(#t #t #f) (list (nan? 1+nan.0i) (infinite? -inf.0) (finite? +nan.0)))
(test-equal '(#t #f #t) (list (< 1 3/2 2.) (= (+ (expt 2 53) 1) (inexact (expt 2 53))) (= 1 1. 1+0.i)))
(test-equal '(4. 1 +nan.0 +nan.0) (list (max 4 3.) (min 1 3/2 2) (max 1. +nan.0) (min 1 +nan.0 0)))
(test-equal '(-2 -1 1 -1.) (list (quotient -5 2) (remainder -5 2) (modulo -5 2) (modulo 5. -2)))
(test-equal '(-3 1) (all-values (floor/ -5 2)))
(test-equal '(4 1) (all-values (exact-integer-sqrt 17)))
(test-equal '(6 12. 3 2.) (list (gcd 12 -18) (lcm 4 6.) (numerator 6/4) (denominator .5)))
(test-equal '(2. -0. 4 -1. +inf.0) (list (round 2.5) (round -.4) (round 7/2) (floor -.5) (ceiling +inf.0)))
(test-equal '(1/3 -1/3 0.25) (list (rationalize 3/10 1/10) (rationalize -3/10 1/10) (rationalize .26 .01001)))
(test-equal '(4 2/3 +2i 2+i 1e200) (list (sqrt 16) (sqrt 4/9) (sqrt -4) (sqrt 3+4i) (sqrt (+ (expt 10 400) 1))))
(test-equal '(1/8 8. 8 -4 +inf.0 1) (list (expt 2 -3) (expt 2. 3) (expt 4 3/2) (expt 1+i 4) (expt 10. 400) (expt 0 0)))
(test-equal '(-inf.0 3. +inf.0 +nan.0) (list (log 0) (log 1000 10) (exp 1000) (sin +inf.0)))
(test-approximate +3.141592653589793i (log -1) 1e-12)
(test-approximate 2 (sin (asin 2)) 1e-12)
(test-approximate -8 (expt (expt -8 1/3) 3) 1e-12)
(test-approximate +2i (make-polar 2 (atan 1 0)) 1e-12)
(test-equal '(5 3 4 0) (list (magnitude 3+4i) (real-part 3+4i) (imag-part (make-rectangular 3 4)) (angle 1)))
(test-equal '(5/2 1+1/2i .5) (list (exact 2.5) (exact 1.+.5i) (inexact 1/2)))
(test-equal '("-ff" "1/11" "0.1" "z") (list (number->string -255 16) (number->string 1/3 2) (number->string .5 2) (number->string 35 36)))
(test-equal '(#f #f #f #f #f 100.) (map string->number '("" "-" "1/0" "1_0" "nan" "1e2")))

(test-end)
