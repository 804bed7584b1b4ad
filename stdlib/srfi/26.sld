;;; SRFI 26: fixing some of a procedure's arguments.
(define-library (srfi 26)
  (export cut cute)
  (import (scheme base))
  (begin
    ;; Walks the operands, gathering the parameters, the call, and what `cute` evaluates beforehand.
    (define-syntax gather
      (syntax-rules (<> <...>)
        ((_ timing bindings (parameter ...) (part ...))
         (let bindings (lambda (parameter ...) (part ...))))
        ((_ timing bindings (parameter ...) (part ...) <...>)
         (let bindings (lambda (parameter ... . others) (apply part ... others))))
        ((_ timing bindings (parameter ...) (part ...) <> operand ...)
         (gather timing bindings (parameter ... slot) (part ... slot) operand ...))
        ((_ "early" (binding ...) parameters (part ...) value operand ...)
         (gather "early" (binding ... (fixed value)) parameters (part ... fixed) operand ...))
        ((_ "late" bindings parameters (part ...) value operand ...)
         (gather "late" bindings parameters (part ... value) operand ...))))

    (define-syntax cut
      (syntax-rules ()
        ((_ operator operand ...) (gather "late" () () () operator operand ...))))

    (define-syntax cute
      (syntax-rules ()
        ((_ operator operand ...) (gather "early" () () () operator operand ...))))))
