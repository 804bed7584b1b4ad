;;; R7RS-large's name for SRFI 41.
(define-library (scheme stream)
  (re-export (srfi 41)))
