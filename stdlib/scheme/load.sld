;;; Evaluating a file.
(define-library (scheme load)
  (export load)
  (import (schemecu core)))
