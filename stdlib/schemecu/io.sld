;; Arrays in files: tables, NumPy's files, pictures and sparse matrices.
(define-library (schemecu io)
  (export load-csv save-csv load-npy save-npy load-npz save-npz load-image save-image load-matrix-market)
  (import-python "schemecu.interop.csv.primitives")
  (import-python "schemecu.interop.matrix_market")
  (import-python "schemecu.interop.npy_files")
  (import-python "schemecu.interop.pictures"))
