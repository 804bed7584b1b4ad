;;; R7RS-large's name for SRFI 144.
(define-library (scheme flonum)
  (re-export (srfi 144)))
