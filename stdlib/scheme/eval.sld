;;; Evaluating data as code.
(define-library (scheme eval)
  (export environment eval)
  (import (schemecu core)))
