;;; R7RS-large's name for SRFI 151.
(define-library (scheme bitwise)
  (re-export (srfi 151)))
