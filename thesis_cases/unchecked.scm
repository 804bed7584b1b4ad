;; Gives every kernel defined after this file the clause (unchecked). With it, `schemecu bench` times the
;; same Scheme kernels with and without their bounds checks.
(import (rename (only (schemecu cuda) define-cuda-kernel) (define-cuda-kernel define-checked-kernel)))

(define-syntax define-cuda-kernel
  (syntax-rules ()
    ((_ signature clause-or-body ...)
     (define-checked-kernel signature (unchecked) clause-or-body ...))))
