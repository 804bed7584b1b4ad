;; For the libraries that make an operation on the last axis work along any.
(define-library (schemecu array axes)
  (export axes-last last-axis-to)
  (import-python "schemecu.arrays.primitives"))
