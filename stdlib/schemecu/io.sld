;; Arrays in NumPy's files, and as pictures.
(define-library (schemecu io)
  (export load-npy save-npy save-image)
  (import-python "schemecu.interop.files"))
