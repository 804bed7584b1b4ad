;;; R7RS-large's name for SRFI 143.
(define-library (scheme fixnum)
  (re-export (srfi 143)))
