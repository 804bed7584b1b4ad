;;; R7RS-large's name for SRFI 133.
(define-library (scheme vector)
  (re-export (srfi 133)))
