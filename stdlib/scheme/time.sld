;;; Clocks.
(define-library (scheme time)
  (export current-jiffy current-second jiffies-per-second)
  (import-python "schemecu.scheme.builtins.system"))
