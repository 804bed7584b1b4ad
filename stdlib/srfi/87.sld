;;; SRFI 87: => in case clauses, which R7RS has taken in.
(define-library (srfi 87)
  (export => case else)
  (import (scheme base)))
