;;; Internal: optional parameters, for the libraries written in Scheme.
(define-library (schemecu optional)
  (export define-optional define-ranged)
  (import (scheme base) (scheme case-lambda))
  (import-python "schemecu.scheme.builtins.checks")
  (begin
    ;; (define-optional (NAME REQUIRED ...) ((OPTIONAL DEFAULT) ...) BODY ...)
    ;; A default sees the parameters before it.
    (define-syntax define-optional
      (syntax-rules ()
        ((_ (name required ...) optionals body ...)
         (define name (clauses name (required ...) optionals () body ...)))))

    (define-syntax clauses
      (syntax-rules ()
        ((_ name (given ...) () (clause ...) body ...)
         (case-lambda clause ... ((given ...) body ...)))
        ((_ name (given ...) ((next value) (other default) ...) (clause ...) body ...)
         (clauses name (given ... next) ((other default) ...)
                  (clause ... ((given ...) (let* ((next value) (other default) ...)
                                             (name given ... next other ...))))
                  body ...))))

    ;; The last optional parameters are START and END, a checked range of SEQUENCE. MEASURE takes the name
    ;; that an error should give and SEQUENCE, and returns its length.
    (define-syntax define-ranged
      (syntax-rules ()
        ((_ (name required ...) (optional ...) (measure sequence start end) body ...)
         (define-optional (name required ...) (optional ... (start 0) (end (measure 'name sequence)))
           (check-range 'name start end (measure 'name sequence))
           (let () body ...)))))))
