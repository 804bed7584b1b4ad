;;; Continuations as objects, global variables by name, and small change.
(define-library (gambit control)
  (export
    void identity assert (rename force touch) ##first-argument ##max-char ##max-char-code
    ##global-var? ##global-var-ref ##global-var-set! (rename identity ##make-global-var) ##unbound?
    continuation? continuation-capture continuation-graft continuation-return)
  (import (scheme base) (scheme lazy) (scheme repl))
  (import-python "schemecu.scheme.builtins.checks")
  (import-python "schemecu.scheme.builtins.global_variables")
  (begin
    (define (void) #!void)
    (define (identity value) value)
    (define (##first-argument first . others) first)

    (define (assert holds? . details)
      (unless holds? (apply error "assertion failed" details)))

    ;; As macros, these show that the program reaches its top level, whose variables must then stay open.
    (define-syntax ##global-var-ref
      (syntax-rules ()
        ((_ name) (global-value name (interaction-environment)))))

    (define-syntax ##global-var-set!
      (syntax-rules ()
        ((_ name value) (set-global-value! name value (interaction-environment)))))

    (define-syntax ##global-var?
      (syntax-rules ()
        ((_ value) (let ((name value)) (and (symbol? name) (not (##unbound? (##global-var-ref name))))))))

    (define (##unbound? value) (eq? value #!unbound))

    (define ##max-char #x10ffff)
    (define (##max-char-code) ##max-char)

    ;; `resume` takes a thunk, which is called in the continuation.
    (define-record-type continuation (make-continuation resume) continuation? (resume continuation-resume))

    (define (continuation-capture procedure . arguments)
      (check-procedure 'continuation-capture procedure)
      ((call/cc
        (lambda (resume)
          (let ((captured (make-continuation resume)))
            (lambda () (apply procedure captured arguments)))))))

    (define (continuation-graft continuation procedure . arguments)
      (check-procedure 'continuation-graft procedure)
      ((continuation-resume continuation) (lambda () (apply procedure arguments))))

    (define (continuation-return continuation . results)
      (apply continuation-graft continuation values results))))
