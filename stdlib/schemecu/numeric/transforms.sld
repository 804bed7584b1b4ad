;; Fourier transforms.
(define-library (schemecu numeric transforms)
  (export array-fft array-ifft array-rfft array-irfft array-fft-frequencies)
  (import (scheme base) (schemecu array))
  (import-python "schemecu.arrays.libraries.transforms")
  (begin
    (define (array-fft-frequencies count . spacing)
      (let ((period (inexact (* count (if (null? spacing) 1 (car spacing))))))
        (array-generate count (lambda (k) (/ (if (< (* 2 k) count) k (- k count)) period)))))))
