;; Arrays in NumPy's files, and as pictures.
(define-library (schemecu io)
  (export load-npy save-npy save-image)
  (import (scheme base) (schemecu cuda) (schemecu array))
  (import-python "schemecu.interop.files")
  (begin
    (define (load-npy file)
      (let-values (((elements shape booleans?) (read-npy file)))
        (let ((a (vector->array elements shape)))
          (if booleans? (array-map positive? a) a))))

    (define (save write file a)
      (let ((booleans? (eq? (array-type a) 'bool)))
        (write file
               (array->vector (if booleans? (array-map (lambda (b) (->u8 (if b 1 0))) a) a))
               (array-shape a)
               booleans?)))

    (define (save-npy file a) (save write-npy file a))
    (define (save-image file a) (save write-image file a))))
