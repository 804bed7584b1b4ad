;;; Compositions of three and four cars and cdrs.
(define-library (scheme cxr)
  (export
    caaar caadr cadar caddr cdaar cdadr cddar cdddr caaaar caaadr caadar caaddr cadaar cadadr caddar
    cadddr cdaaar cdaadr cdadar cdaddr cddaar cddadr cdddar cddddr)
  (import-python "schemecu.scheme.builtins.lists"))
