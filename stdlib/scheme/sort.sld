;;; R7RS-large's name for SRFI 132.
(define-library (scheme sort)
  (re-export (srfi 132)))
