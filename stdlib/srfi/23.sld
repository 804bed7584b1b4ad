;;; SRFI 23: reporting errors, which R7RS has taken in.
(define-library (srfi 23)
  (export error)
  (import (scheme base)))
