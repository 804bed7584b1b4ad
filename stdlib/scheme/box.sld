;;; R7RS-large's name for SRFI 111.
(define-library (scheme box)
  (re-export (srfi 111)))
