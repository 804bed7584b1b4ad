;; Fourier transforms.
(define-library (schemecu numeric transforms)
  (export array-fft array-ifft array-rfft array-irfft array-fft-frequencies)
  (import (scheme base) (scheme case-lambda) (schemecu array) (schemecu numeric operands))
  (import-python "schemecu.arrays.libraries.transforms")
  (begin
    (define (frequencies count spacing)
      (require 'array-fft-frequencies (>= (as-integer 'array-fft-frequencies count) 0) "the count {} is negative" count)
      (require 'array-fft-frequencies (not (zero? (as-real 'array-fft-frequencies spacing))) "the spacing is 0")
      (let ((period (inexact (* count spacing))))
        (array-generate count (lambda (k) (/ (if (< (* 2 k) count) k (- k count)) period)))))

    (define array-fft-frequencies
      (case-lambda ((count) (frequencies count 1))
                   ((count spacing) (frequencies count spacing))))))
