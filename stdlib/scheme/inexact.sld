;;; Transcendental functions.
(define-library (scheme inexact)
  (export acos asin atan cos exp finite? infinite? log nan? sin sqrt tan)
  (import-python "schemecu.scheme.builtins.inexact")
  (import-python "schemecu.scheme.builtins.numbers"))
