;;; SRFI 6: string ports, which R7RS has taken in.
(define-library (srfi 6)
  (export get-output-string open-input-string open-output-string)
  (import (scheme base)))
