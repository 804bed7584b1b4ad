;;; Pattern matching with association lists: Peano arithmetic by term rewriting.
(define rules
  '((add ((add z (? y)) (? y))
         ((add (s (? x)) (? y)) (s (add (? x) (? y)))))
    (mul ((mul z (? y)) z)
         ((mul (s (? x)) (? y)) (add (? y) (mul (? x) (? y)))))
    (fact ((fact z) (s z))
          ((fact (s (? x))) (mul (s (? x)) (fact (? x)))))))

(define (hole? pattern) (and (pair? pattern) (eq? (car pattern) '?)))

(define (match pattern term bindings)
  (cond ((not bindings) #f)
        ((hole? pattern) (cons (cons (cadr pattern) term) bindings))
        ((pair? pattern)
         (and (pair? term) (match (cdr pattern) (cdr term) (match (car pattern) (car term) bindings))))
        (else (and (eq? pattern term) bindings))))

(define (build template bindings)
  (cond ((hole? template) (cdr (assq (cadr template) bindings)))
        ((pair? template) (rewrite (cons (car template) (build-each (cdr template) bindings))))
        (else template)))

(define (build-each templates bindings)
  (if (null? templates)
      '()
      (cons (build (car templates) bindings) (build-each (cdr templates) bindings))))

(define (rewrite term)
  (let try ((candidates (cond ((assq (car term) rules) => cdr) (else '()))))
    (cond ((null? candidates) term)
          ((match (caar candidates) term '()) => (lambda (bindings) (build (cadar candidates) bindings)))
          (else (try (cdr candidates))))))

(define (peano n) (if (= n 0) 'z (list 's (peano (- n 1)))))
(define (value term) (if (eq? term 'z) 0 (+ 1 (value (cadr term)))))

(write (map (lambda (n) (value (rewrite (list 'fact (peano n))))) '(6 7 8 7 8)))
(newline)
