;;; R7RS-large's name for SRFI 158.
(define-library (scheme generator)
  (re-export (srfi 158)))
