;;; For the writers of macros. A transformer is given plain data, where Gambit has source objects.
(define-library (gambit syntax)
  (export
    this-source-file define-cond-expand-feature ##meta-info
    ##source? ##deconstruct-call ##raise-expression-parsing-exception
    (rename as-it-is ##source-code) (rename as-it-is ##source-strip) (rename as-it-is ##desourcify)
    (rename as-it-is ##sourcify) (rename as-it-is ##sourcify-deep) (rename as-it-is ##make-source)
    (rename form-position ##source-locat) ##display-locat
    (rename position-file ##locat-container) (rename as-it-is ##container->path))
  (import (scheme base) (only (schemecu builtin) define-cond-expand-feature source-position))
  (import-python "schemecu.scheme.builtins.positions")
  (import-python "schemecu.scheme.expander.procedures")
  (begin
    (define-syntax this-source-file
      (syntax-rules ()
        ((_) (position-file (source-position)))))

    (define-syntax ##meta-info
      (syntax-rules ()
        ((_ . for-the-compiler) (begin))))

    (define (##source? value) #f)
    (define (as-it-is form #!optional place) form)

    (define (##raise-expression-parsing-exception kind form . details)
      (syntax-fail form (string-append (symbol->string kind) ":") form))

    ;; SIZE counts the keyword too. A negative one is the least.
    (define (##deconstruct-call form size procedure)
      (if (and (list? form) (if (positive? size) (= (length form) size) (>= (length form) (- size))))
          (apply procedure (cdr form))
          (syntax-fail form "bad syntax in" form)))

    (define (##display-locat position pinpoint? port)
      (write-string (position->string position) port))))
