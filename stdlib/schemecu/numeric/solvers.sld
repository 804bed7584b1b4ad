;; Linear systems and factorisations.
(define-library (schemecu numeric solvers)
  (export array-solve array-least-squares array-cholesky array-qr array-eigh array-svd)
  (import-python "schemecu.arrays.libraries.solvers"))
