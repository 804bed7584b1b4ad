;;; R7RS-large's name for SRFI 14.
(define-library (scheme charset)
  (re-export (srfi 14)))
