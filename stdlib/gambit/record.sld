;;; Records and boxes.
(define-library (gambit record)
  (export define-structure define-type box box? set-box! unbox)
  (import (schemecu builtin))
  (import-python "schemecu.scheme.builtins.structures"))
