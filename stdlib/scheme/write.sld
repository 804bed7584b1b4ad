;;; Writing data.
(define-library (scheme write)
  (export display write write-shared write-simple)
  (import-python "schemecu.scheme.builtins.output"))
