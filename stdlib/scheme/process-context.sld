;;; The process's arguments, environment and end.
(define-library (scheme process-context)
  (export command-line emergency-exit exit get-environment-variable get-environment-variables)
  (import (schemecu core))
  (import-python "schemecu.scheme.builtins.system"))
