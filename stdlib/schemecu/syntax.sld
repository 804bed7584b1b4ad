;;; All that a library's own macros may need.
(define-library (schemecu syntax)
  (export define-infix-syntax define-macro er-macro-transformer gather gensym identifier? source-position
          strip-syntax syntax-fail)
  (import (schemecu builtin) (schemecu macros))
  (import-python "schemecu.scheme.expander.procedures"))
