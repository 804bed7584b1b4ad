;; Fourier transforms.
(define-library (schemecu numeric transforms)
  (export array-fft array-ifft array-rfft array-irfft array-fft-frequencies)
  (import (scheme base) (scheme case-lambda) (schemecu array))
  (import-python "schemecu.arrays.libraries.transforms")
  (begin
    (define (frequencies count spacing)
      (let ((period (inexact (* count spacing))))
        (array-generate count (lambda (k) (/ (if (< (* 2 k) count) k (- k count)) period)))))

    (define array-fft-frequencies
      (case-lambda ((count) (frequencies count 1))
                   ((count spacing) (frequencies count spacing))))))
