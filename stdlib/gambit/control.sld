;;; Continuations as objects, and small change.
(define-library (gambit control)
  (export
    void identity assert (rename force touch) ##first-argument ##meta-info this-source-file define-cond-expand-feature
    ##global-var? ##global-var-ref (rename identity ##make-global-var) ##max-char ##max-char-code
    (rename identity ##source-code) (rename identity ##source-strip) (rename identity ##desourcify)
    (rename ##first-argument ##sourcify) (rename ##first-argument ##sourcify-deep) ##source?
    continuation? continuation-capture continuation-graft continuation-return)
  (import (scheme base) (scheme eval) (scheme lazy) (scheme repl) (only (gambit exception) unbound-global-exception?)
          (only (schemecu builtin) define-cond-expand-feature source-position))
  (import-python "schemecu.scheme.builtins.checks")
  (import-python "schemecu.scheme.builtins.positions")
  (begin
    (define (void) #!void)
    (define (identity value) value)
    (define (##first-argument first . others) first)

    (define (assert holds? . details)
      (unless holds? (apply error "assertion failed" details)))

    (define-syntax ##meta-info
      (syntax-rules ()
        ((_ . for-the-compiler) (begin))))

    ;; Any symbol may name a variable. As a macro, the look-up shows that the program uses eval.
    (define (##global-var? name) (symbol? name))

    (define-syntax ##global-var-ref
      (syntax-rules ()
        ((_ name)
         (let ((variable name))
           (guard (error ((unbound-global-exception? error) #!unbound))
             (eval variable (interaction-environment)))))))

    ;; A macro's transformer is given plain data, where Gambit has source objects.
    (define (##source? value) #f)

    (define ##max-char #x10ffff)
    (define (##max-char-code) ##max-char)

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
