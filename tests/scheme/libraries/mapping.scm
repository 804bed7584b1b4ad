(import (scheme base) (scheme char) (scheme write) (schemecu extras) (srfi 64))

(test-begin "procedures that call procedures")

(test-equal '((-1 -2) (4 6) (6))
  (list (map - '(1 2)) (map + '(1 2 9) '(3 4)) (map + '(1) '(2 9) '#0=(3 . #0#))))
(test-equal '(#(-1) #(3) #(6))
  (list (vector-map - #(1)) (vector-map + #(1 9) #(2)) (vector-map + #(1) #(2) #(3))))
(test-equal '("AB" "b") (list (string-map char-upcase "ab") (string-map (lambda (a b) b) "a" "bc")))

(define (show . items) (display items))
(test-equal "(1)(2)(1 2)(1 2 3)(a)(a b)(x)(x y)"
  (with-output-to-string
   (lambda ()
     (for-each show '(1 2)) (for-each show '(1) '(2)) (for-each show '(1) '(2) '(3))
     (vector-for-each show #(a)) (vector-for-each show #(a) #(b))
     (string-for-each show "x") (string-for-each show "x" "y"))))

;; Returning a second time from the mapped procedure leaves the first result alone.
(define (both-returns mapper sequence)
  (let* ((again #f)
         (results '())
         (result (mapper (lambda (x) (call/cc (lambda (k) (when (= x 2) (set! again k)) x))) sequence)))
    (set! results (cons result results))
    (if (null? (cdr results)) (again 0) results)))
(test-equal '((1 0 3) (1 2 3)) (both-returns map '(1 2 3)))
(test-equal '(#(1 0 3) #(1 2 3)) (both-returns vector-map #(1 2 3)))

(test-equal '((1 2 3) #(3 2 1)) (list (sort '(2 3 1) <) (sort #(2 3 1) (lambda (a b) (> a b)))))
(test-equal "(a 'b)\n" (call-with-output-string (lambda (port) (pretty-print '(a 'b) port))))

(test-end)
