;; Mutable arrays, and views of them and of numeric vectors.
(define-library (schemecu numeric mutable)
  (export make-mutable-array array->mutable mutable-array? array-set! array-copy! array-view
          s8vector-view s16vector-view s32vector-view s64vector-view
          u8vector-view u16vector-view u32vector-view u64vector-view f32vector-view f64vector-view
          f16vector-view bf16vector-view c64vector-view c128vector-view)
  (import (scheme base) (schemecu parallel))
  (import-python "schemecu.arrays.primitives.mutable")
  (begin
    (define (array-copy! target source)
      (for-each (lambda (loop)
                  (let ((copy! (cdr loop)))
                    (parallel-for ((index 0 (car loop))) (unchecked)
                      (copy! index))))
                (begin-array-copy! target source)))))
