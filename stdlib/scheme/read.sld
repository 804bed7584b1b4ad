;;; Reading data.
(define-library (scheme read)
  (export read)
  (import-python "schemecu.scheme.builtins.input"))
