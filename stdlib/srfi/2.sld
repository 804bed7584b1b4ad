;;; SRFI 2: an `and` that names its values.
(define-library (srfi 2)
  (export and-let*)
  (import (scheme base))
  (begin
    (define-syntax and-let*
      (syntax-rules ()
        ((_ ()) #t)
        ((_ () body ...) (let () body ...))
        ((_ ((name value))) value)
        ((_ ((value))) value)
        ((_ (name)) name)
        ((_ ((name value) clause ...) body ...)
         (let ((name value)) (and name (and-let* (clause ...) body ...))))
        ((_ ((value) clause ...) body ...) (and value (and-let* (clause ...) body ...)))
        ((_ (name clause ...) body ...) (and name (and-let* (clause ...) body ...)))))))
