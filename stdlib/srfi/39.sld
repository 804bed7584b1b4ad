;;; SRFI 39: parameter objects, which R7RS has taken in.
(define-library (srfi 39)
  (export make-parameter parameterize)
  (import (scheme base)))
