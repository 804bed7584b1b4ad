;;; SRFI 34: handling exceptions, which R7RS has taken in.
(define-library (srfi 34)
  (export guard raise with-exception-handler)
  (import (scheme base)))
