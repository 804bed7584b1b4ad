;; Included by each program here. A failed check ends it with an error.
(define-syntax check
  (syntax-rules (=>)
    ((_ expression => wanted)
     (let ((got expression))
       (unless (equal? got wanted) (error "check failed:" 'expression 'gave got 'wanted wanted))))))

(define (contains? text part)
  (let loop ((start 0))
    (and (<= (+ start (string-length part)) (string-length text))
         (or (string=? (substring text start (+ start (string-length part))) part) (loop (+ start 1))))))

(define-syntax check-error
  (syntax-rules ()
    ((_ expression kind? part ...)
     (let ((raised (guard (e (#t e)) expression 'nothing)))
       (unless (and (kind? raised) (contains? (error-object-message raised) part) ...)
         (error "check failed:" 'expression 'raised
                (if (error-object? raised) (error-object-message raised) raised)))))))

(define-syntax check-refused
  (syntax-rules ()
    ((_ expression part ...) (check-error expression cfun-conversion-exception? part ...))))

(define-syntax identity
  (syntax-rules ()
    ((_ type) (c-lambda (type) type "___return(___arg1);"))))
