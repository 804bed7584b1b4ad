;;; SRFI 48: intermediate format strings.
(define-library (srfi 48)
  (export format)
  (import-python "schemecu.scheme.builtins.formatting"))
