;;; Binding forms, records, and the code shapes that the compiler treats specially.
(check (letrec* ((a 1) (f (lambda () (+ a b))) (b 2)) (f)) 3)
(check (message (letrec ((a (lambda () b)) (b (a))) b)) "variable used before its definition:")
(check (let () (define-values (a b . c) (values 1 2 3 4)) (list a b c)) '(1 2 (3 4)))
(check (let ((a 0)) (let-values (((a b) (values 1 2)) (all (values a 3))) (list a b all))) '(1 2 (0 3)))
(check (message (let-values (((a b) (values 1 2 3))) a)) "expected 2 values, got 3:")
(check (case (* 2 3) ((2 3) 'low) ((6) => list) (else 'high)) '(6))

(define area (case-lambda ((side) (area side side)) ((a b) (* a b)) ((a b . more) (apply area (* a b) more))))
(check (list (area 3) (area 2 3) (area 2 3 4)) '(9 6 24))
(check (message (area)) "area: expected at least 1 arguments, got 0")

;; Each turn of a loop has variables of its own, assigned or not.
(check (map (lambda (f) (f)) (do ((i 0 (+ i 1)) (fs '() (cons (lambda () i) fs))) ((= i 3) fs))) '(2 1 0))
(check (let loop ((i 0) (fs '()))
         (if (= i 2)
             (map (lambda (f) (f) (f)) fs)
             (loop (+ i 1) (cons (lambda () (set! i (+ i 10)) i) fs))))
       '(21 20))
(check (let loop ((a 1) (b 2) (c 3) (n 4)) (if (= n 0) (list a b c) (loop b c a (- n 1)))) '(2 3 1))

;; Jumps from an inner loop to either of two outer ones, and out of all three.
(check (list (let outer ((i 0) (seen '()))
               (let middle ((j 0) (seen seen))
                 (let inner ((k 0))
                   (cond ((= i 2) (reverse seen))
                         ((= j 2) (outer (+ i 1) seen))
                         ((= k 2) (middle (+ j 1) (cons (list i j) seen)))
                         (else (inner (+ k 1))))))))
       '(((0 0) (0 1) (1 0) (1 1))))

(define (first-pair-summing-to total items)
  (+ 100 (call/cc (lambda (return)
                    (for-each (lambda (a) (for-each (lambda (b) (when (= (+ a b) total) (return (* a b)))) items))
                              items)
                    0))))
(check (list (first-pair-summing-to 7 '(1 3 4)) (first-pair-summing-to 99 '(1 3 4))) '(112 100))

;; Inferred kinds must not drop a check that some call needs.
(define (element v i) (do ((n 0 (+ n 1))) ((= n 1) (vector-ref v i))))
(check (list (element #(5 6) 1) (string? (message (element #(5 6) -1)))) '(6 #t))
(define (halve n) (do ((k 0 (+ k 1))) ((= k 1) (list (quotient n 2) (remainder n 2) (eqv? n 7)))))
(check (list (halve 7) (halve -7) (halve 7.0)) '((3 1 #t) (-3 -1 #f) (3.0 1.0 #f)))

(define-record-type point (make-point x y) point? (x point-x set-point-x!) (y point-y))
(define-record-type place (make-place x) place? (x place-x))
(check (let ((p (make-point 1 2))) (set-point-x! p 5) (list (point-x p) (point? p) (place? p))) '(5 #t #f))
(check (message (point-x (make-place 1))) "point-x: expected a record of type point, got")
(check (message (set-point-x! (make-place 1) 2)) "set-point-x!: expected a record of type point, got")
(define (fresh-type) (define-record-type t (make) is?) (cons make is?))
(check (let ((a (fresh-type)) (b (fresh-type))) (list ((cdr a) ((car a))) ((cdr a) ((car b))))) '(#t #f))

;; A definition replaces a standard procedure from then on, in earlier code too.
(define (size items) (length items))
(define size-before (size '(1 2)))
(define standard-length length)
(define (length items) (* 10 (standard-length items)))
(check (list size-before (size '(1 2))) '(2 20))
