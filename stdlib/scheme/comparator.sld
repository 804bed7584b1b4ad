;;; R7RS-large's name for SRFI 128.
(define-library (scheme comparator)
  (re-export (srfi 128)))
