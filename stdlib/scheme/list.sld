;;; R7RS-large's name for SRFI 1.
(define-library (scheme list)
  (re-export (srfi 1)))
