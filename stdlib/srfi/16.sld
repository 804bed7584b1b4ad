;;; SRFI 16: procedures with several arities, which R7RS has taken in.
(define-library (srfi 16)
  (export case-lambda)
  (import (scheme case-lambda)))
