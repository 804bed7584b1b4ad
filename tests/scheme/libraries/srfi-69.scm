(import (scheme base) (scheme char) (srfi 69) (srfi 64))

(test-begin "SRFI 69")

(define (size-with same? . keys)
  (hash-table-size (alist->hash-table (map list keys) same?)))

(test-equal 6 (size-with equal? 1 1. 0. -0. "a" (string #\a) '(1 #(2)) (list 1 (vector 2))))
(test-equal 4 (size-with equal? '((1) 2) '(1 (2)) #(1 2) #u8(1 2) (bytevector 1 2)))
(test-equal 1 (size-with equal? '#0=(1 . #0#) '#1=(1 1 . #1#)))
(test-equal 3 (size-with eqv? (list 1) (list 1) (expt 10 30) (expt 10 30)))
(test-equal '(2 1) (list (size-with = 1 1. 1/2 .5) (size-with string-ci=? "a" "A")))

(define table (alist->hash-table '((a . 1) (b . 2) (a . 3))))
(hash-table-update! table 'a -)
(hash-table-update! table 'c - (lambda () 3))
(hash-table-update!/default table 'd - 4)
(hash-table-delete! table 'b)
(test-equal '((a . -1) (c . -3) (d . -4)) (hash-table->alist table))
(test-equal '((a c d) (-1 -3 -4)) (list (hash-table-keys table) (hash-table-values table)))
(test-equal '(-1 none none #f) (list (hash-table-ref table 'a) (hash-table-ref table 'b (lambda () 'none))
                                     (hash-table-ref/default table 'b 'none) (hash-table-exists? table 'b)))
(test-error (hash-table-ref table 'b))
(test-equal -8 (hash-table-fold table (lambda (key value sum) (+ value sum)) 0))

(define copy (hash-table-copy table))
(hash-table-walk table (lambda (key value) (hash-table-delete! table key)))
(test-equal '(0 3) (map hash-table-size (list table copy)))
(test-equal 3 (hash-table-size (hash-table-merge! table copy)))

(define (same-digit? a b) (= (modulo a 10) (modulo b 10)))
(for-each
 (lambda (hash)
   (let ((digits (make-hash-table same-digit? hash)))
     (for-each (lambda (n) (hash-table-set! digits n n)) '(1 3 11 5))
     (hash-table-delete! digits 23)
     (test-equal '((1 . 11) (5 . 5)) (hash-table->alist digits))
     (test-eq hash (hash-table-hash-function digits))))
 (list (lambda (n) (modulo n 2)) (lambda (n bound) (modulo (modulo n 10) bound))))

(test-equal (hash '(1 "a") 97) (hash (list 1 (string #\a)) 97))
(test-equal (string-ci-hash "abc") (string-ci-hash "ABC"))

(test-end)
