;;; Symbolic code: repeated differentiation, with simplification.
(define (make-sum a b)
  (cond ((eqv? a 0) b)
        ((eqv? b 0) a)
        ((and (number? a) (number? b)) (+ a b))
        ((equal? a b) (make-product 2 a))
        (else (list '+ a b))))

(define (make-product a b)
  (cond ((or (eqv? a 0) (eqv? b 0)) 0)
        ((eqv? a 1) b)
        ((eqv? b 1) a)
        ((and (number? a) (number? b)) (* a b))
        (else `(* ,a ,b))))

(define (derive term variable)
  (if (pair? term)
      (let ((slopes (map (lambda (part) (derive part variable)) (cdr term))))
        (case (car term)
          ((+) (make-sum (car slopes) (cadr slopes)))
          ((*) (make-sum (make-product (car slopes) (caddr term)) (make-product (cadr term) (cadr slopes))))
          ((sin) (make-product `(cos ,(cadr term)) (car slopes)))
          ((cos) (make-product (make-product -1 `(sin ,(cadr term))) (car slopes)))
          ((exp) (make-product term (car slopes)))
          (else (error "unknown operator" term))))
      (if (eq? term variable) 1 0)))

(define (size term) (if (pair? term) (apply + (map size term)) 1))

(define (derive-times count term) (if (zero? count) term (derive-times (- count 1) (derive term 'x))))

(define term '(* (sin (* x x)) (+ (exp (* 3 x)) (* y (cos x)))))
(write (do ((round 0 (+ round 1)) (total 0 (+ total (size (derive-times 5 term))))) ((= round 60) total)))
(newline)
