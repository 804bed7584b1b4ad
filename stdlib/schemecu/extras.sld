;;; What most Schemes offer without an import, though the report does not.
(define-library (schemecu extras)
  (export call-with-output-string pretty-print sort with-output-to-string)
  (import (scheme base) (only (gambit port) call-with-output-string with-output-to-string)
          (only (srfi 132) list-sort vector-sort))
  (import-python "schemecu.scheme.builtins.checks")
  (import-python "schemecu.scheme.builtins.output")
  (begin
    (define (sort sequence less?)
      (check-procedure 'sort less?)
      (cond ((vector? sequence) (vector-sort less? sequence))
            ((list? sequence) (list-sort less? sequence))
            (else (wrong-type 'sort "a list or a vector" sequence))))))
