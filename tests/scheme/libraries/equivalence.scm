(import (scheme base) (srfi 64))

(test-begin "equivalence, booleans and symbols")

(test-equal '(#t #t #t #t)
  (list (eqv? (expt 10 30) (expt 10 30))
        (eqv? 1/2 (/ 2 4))
        (eqv? +nan.0 (/ 0. 0.))
        (eq? 1000 (* 10 100))))
(test-equal '(#f #f #f #f)
  (list (eqv? 1 1.0) (eqv? 0.0 -0.0) (eqv? 1+i 1.0+i) (eqv? (string #\a) (string #\a))))
(test-assert (equal? '(1 #("a" #u8(1) #f32(+nan.0)))
                     (list 1 (vector (string #\a) (bytevector 1) #f32(-nan.0)))))
(test-equal '(#f #f #f) (list (equal? #u8(1) #s8(1)) (equal? #u8(1) #(1)) (equal? '(1 2) '(1 2 3))))

(define (ring . items)
  (set-cdr! (list-tail items (- (length items) 1)) items)
  items)
(test-assert (equal? (ring 1 2) (ring 1 2 1 2)))
(test-assert (not (equal? (ring 1 2) (ring 1 2 1))))

(define (nested depth)
  (do ((level 0 (+ level 1)) (inner '() (vector (list inner)))) ((= level depth) inner)))
(test-assert (equal? (nested 50000) (nested 50000)))
(test-assert (not (equal? (nested 50000) (nested 50001))))

(test-equal '(#t #f #t #f) (list (not #f) (not '()) (boolean? #f) (boolean? 0)))
(test-equal '(#t #f) (list (boolean=? #f #f #f) (boolean=? #t #t #f)))
(test-equal '(#t #f #t #f) (list (symbol? 'a) (symbol? "a") (symbol=? 'a 'a 'a) (symbol=? 'a 'A)))
(test-eq '|a b| (string->symbol (symbol->string '|a b|)))

(test-end)
