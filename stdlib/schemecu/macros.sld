;;; Macros that are procedures.
(define-library (schemecu macros)
  (export define-macro er-macro-transformer gensym identifier? strip-syntax)
  (import (schemecu builtin))
  (import-python "schemecu.scheme.expander.procedures")
  (begin
    (define-syntax define-macro
      (syntax-rules ()
        ((_ (name . parameters) body1 body ...)
         (define-macro name (lambda parameters body1 body ...)))
        ((_ name procedure)
         (define-syntax name (unhygienic-transformer procedure)))))))
