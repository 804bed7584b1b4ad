;;; SRFI 111: boxes.
(define-library (srfi 111)
  (export box box? set-box! unbox)
  (import-python "schemecu.scheme.builtins.structures"))
