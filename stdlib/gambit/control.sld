;;; Continuations as objects, and small change.
(define-library (gambit control)
  (export
    void identity assert (rename force touch) ##first-argument ##namespace this-source-file
    continuation? continuation-capture continuation-graft continuation-return)
  (import (scheme base) (scheme lazy) (only (schemecu syntax) source-position))
  (import-python "schemecu.scheme.builtins.checks")
  (import-python "schemecu.scheme.builtins.positions")
  (begin
    (define (void) #!void)
    (define (identity value) value)
    (define (##first-argument first . others) first)

    (define (assert holds? . details)
      (unless holds? (apply error "assertion failed" details)))

    (define-syntax ##namespace
      (syntax-rules ()
        ((_ . clauses)
         (syntax-error "##namespace: Gambit's namespaces are not supported; use define-library"))))

    (define-syntax this-source-file
      (syntax-rules ()
        ((_) (position-file (source-position)))))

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
