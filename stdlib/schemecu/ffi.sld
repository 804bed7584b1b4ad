;; Gambit's C interface. Each form is gathered with the others of its file, so that they compile as one unit.
(define-library (schemecu ffi)
  (export c-declare c-initialize c-link c-lambda cuda-c-lambda c-define c-define-type declare
          foreign? foreign-tags foreign-address foreign-released? foreign-release!
          cfun-conversion-exception? sfun-conversion-exception?
          make-will will? will-testator will-execute!)
  (import (scheme base) (only (schemecu builtin) declare) (schemecu syntax))
  (import-python "schemecu.ffi.procedures")
  (import-python "schemecu.ffi.wills")
  (begin
    (define-syntax define-c-form
      (syntax-rules ()
        ((_ keyword)
         (define-syntax keyword
           (syntax-rules ()
             ((_ . parts) (evaluate-c-form (gather c-forms (keyword . parts)))))))))

    (define-c-form c-declare)
    (define-c-form c-initialize)
    (define-c-form c-link)
    (define-c-form c-lambda)
    (define-c-form cuda-c-lambda)
    (define-c-form c-define-type)

    (define-syntax c-define
      (syntax-rules ()
        ((_ (name . formals) parameters result c-name scope first rest ...)
         (begin
           (define (name . formals) first rest ...)
           (evaluate-c-form (gather c-forms (c-define parameters result c-name scope)) name)))
        ((_ . parts) (evaluate-c-form (gather c-forms (c-define))))))))
