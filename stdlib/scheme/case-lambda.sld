;;; Procedures with one clause for each number of arguments.
(define-library (scheme case-lambda)
  (export case-lambda)
  (import (schemecu core)))
