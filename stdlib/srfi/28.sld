;;; SRFI 28: basic format strings.
(define-library (srfi 28)
  (export format)
  (import-python "schemecu.scheme.builtins.formatting"))
