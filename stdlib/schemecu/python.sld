;; Calling Python.
(define-library (schemecu python)
  (export py-import py-ref py-set! py-call py-method py-keyword py-exception)
  (import-python "schemecu.interop.python_calls"))
