;;; R7RS-large's name for SRFI 125.
(define-library (scheme hash-table)
  (re-export (srfi 125)))
