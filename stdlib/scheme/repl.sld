;;; The environment of the REPL.
(define-library (scheme repl)
  (export interaction-environment)
  (import (schemecu core)))
