;; The special functions, for the host and the device.
(define-library (schemecu numeric functions)
  (export pi sinh cosh tanh asinh acosh atanh erf erfc gamma log-gamma log1p expm1 hypot cbrt fma copysign)
  (import-python "schemecu.scheme.builtins.special"))
