;;; Timing an expression.
(define-library (schemecu time)
  (export time)
  (import (schemecu core))
  (import-python "schemecu.scheme.runtime.clock")
  (begin
    (define-syntax time
      (syntax-rules ()
        ((_ expression) (call-timed 'expression (lambda () expression)))))

    (define (call-timed form thunk)
      (let* ((start (read-clocks))
             (result (thunk)))
        (report-time form start)
        result))))
