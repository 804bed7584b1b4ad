;;; SRFI 9: record types, which R7RS has taken in.
(define-library (srfi 9)
  (export define-record-type)
  (import (scheme base)))
