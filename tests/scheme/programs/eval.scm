;;; `eval`, on the simple forms that it does not compile.
(define here (interaction-environment))
(define (message-of form) (guard (e (#t (error-object-message e))) (eval form here)))
(define width 6)
(define (twice x) (* 2 x))

(check (eval '(if (< width 7) (twice (+ width 1)) nowhere) here) 14)
(check (eval '(list width (if (> width 7) (car '()) 'spared)) here) '(6 spared))
(check (eval '(+ 1 (call/cc (lambda (k) (k 1)))) here) 2)
(check (eval `(,twice (,+ 1 2)) (environment)) 6)
(check (message-of '(list (car 1))) "car: expected a pair, got")
(check (message-of '(list (car 1 2))) "car: expected 1 argument, got 2")
(check (message-of '(twice)) "twice: expected 1 argument, got 0")
(check (message-of '(list nowhere)) "unbound variable:")

(define (square x) 'redefined)
(check (eval '(list (square 2)) here) '(redefined))

(define (count-down n) (if (= n 0) 'done (eval `(count-down (- ,n 1)) here)))
(check (count-down 2000) 'done)
