;; Vectors of complex and half types, with the procedures that (srfi 4) has for the others.
(define-library (schemecu numeric vectors)
  (include-library-declarations "vector-exports.scm" "../../srfi/4/procedures.scm")
  (import-python "schemecu.scheme.builtins.packed_vectors")
  (begin (define-procedures-for f16 bf16 c64 c128)))
