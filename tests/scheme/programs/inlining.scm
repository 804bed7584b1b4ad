;;; An operation that is compiled in line agrees with its procedure, in its values and in its errors.
(define (outcome thunk)
  (guard (e (#t (cons (error-object-message e) (error-object-irritants e)))) (thunk)))
(define (mutated text) (let ((copy (string-copy text))) (string-set! copy 0 (string-ref text 0)) copy))
(define samples
  (list 0 -1 -97 97 55296 1114112 (expt 10 400) 1/2 2.0 -0.0 -1.5 710.0 +inf.0 -inf.0 +nan.0
        #\a #\Z #\space #\tab #\x1c #\xa0 #\xdf #\x3bb
        "" "ab" "b" (mutated "ab") 'ab '() '(1) '(1 2) '(1 2 3) '(1 2 3 4) '(1 . 2) #f car))

(define (disagreements inlined procedure count)
  (let try ((count count) (arguments '()))
    (cond ((> count 0)
           (apply append (map (lambda (each) (try (- count 1) (cons each arguments))) samples)))
          ((equal? (outcome (lambda () (apply inlined arguments)))
                   (outcome (lambda () (apply procedure arguments))))
           '())
          (else (list (cons procedure arguments))))))

(define-syntax compare
  (syntax-rules ()
    ((_ (parameter ...) name ...)
     (append (compare-one name parameter ...) ...))))
(define-syntax compare-one
  (syntax-rules ()
    ((_ name parameter ...)
     (disagreements (lambda (parameter ...) (name parameter ...)) name (length '(parameter ...))))))

(check (compare (a) char-whitespace? char-upcase char-downcase integer->char inexact sin cos exp log) '())
(define-syntax compare-with
  (syntax-rules ()
    ((_ name constant ...)
     (append (disagreements (lambda (a) (name a constant)) (lambda (a) (apply name (list a constant))) 1)
             ...))))
(check (append (compare-with arithmetic-shift -3 0 64) (compare-with list-tail 0 2)
               (compare-with / 0 -1 2))
       '())
(check (append '(1) '() '(2 3) 4) '(1 2 3 . 4))
(check (compare (a b) string-append string=? string<? string>=? append /) '())
(define-syntax compare-applied
  (syntax-rules ()
    ((_ name ...)
     (append (disagreements (lambda (a) (apply name a)) (lambda (a) (apply apply (list name a))) 1) ...))))
(check (compare-applied + - max append string-append) '())
(check (map (lambda (x) (<= 1 x 2)) '(0 1 3/2 2.0 3 +nan.0)) '(#f #t #t #t #f #f))
(check (outcome (lambda () (< 2 1 'a))) (outcome (lambda () (apply < '(2 1 a)))))
(check (map (lambda (a) (string-append a "-" a)) (list "ab" (mutated "ab"))) '("ab-ab" "ab-ab"))
(check (member "ab" (list 'ab "a" (mutated "ab") 1)) '("ab" 1))
(check (assoc (mutated "ab") '((ab . 1) ("ab" . 2))) '("ab" . 2))
