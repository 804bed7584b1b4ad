;; Random arrays. An element depends on the seed and its flat index alone, so they are maps, and fuse.
(define-library (schemecu numeric random)
  (export array-random array-random-normal array-random-integers array-random-permutation random-normal-at)
  (import (scheme base) (scheme case-lambda) (only (srfi 151) arithmetic-shift bitwise-ior bitwise-xor)
          (schemecu array) (only (schemecu intrinsics) random-at wrap-integer ->f32 ->f64 ->s64)
          (only (schemecu numeric functions) copysign) (schemecu numeric operands))
  (import-python "schemecu.arrays.numeric.normal")
  (begin
    ;;; SplitMix64, from a state that the seed's hash chooses. The second mix keeps seeds that are close apart.

    (define (u64 x) (wrap-integer 'u64 x))
    (define (xor-shift x count) (bitwise-xor x (arithmetic-shift x (- count))))
    (define (mix x) (xor-shift (u64 (* (xor-shift (u64 (* (xor-shift x 30) #xBF58476D1CE4E5B9)) 27) #x94D049BB133111EB)) 31))
    (define (advanced state steps) (u64 (+ state (* steps #x9E3779B97F4A7C15))))

    (define (state-of seed) (mix (advanced (u64 seed) 2)))
    (define (bits-at state index) (mix (advanced state (u64 index))))

    ;; The sign is one bit, and the others give the probability of the tail, so both tails reach to 9 deviations.
    (define (deviate bits convert)
      (let ((signed (convert (wrap-integer 's64 (bitwise-ior bits 1)))))
        (copysign (normal-quantile (* (abs signed) 5.421010862427522e-20)) signed)))

    (define (random-normal-at seed index)
      (deviate (bits-at (state-of (as-integer 'random-normal-at seed)) (as-integer 'random-normal-at index)) ->f64))

    (define (tabulated who seed shape element)
      (as-integer who seed)
      (array-reshape (array-generate (shape-size who shape) element) shape))

    ;; 2 to the number of a float type's digits.
    (define (resolution who type)
      (cond ((eq? type 'f64) 9007199254740992.0)
            ((eq? type 'f32) 16777216.0)
            ((eq? type 'f16) 2048.0)
            (else (require who (eq? type 'bf16) "expected f64, f32, f16 or bf16 as the type")
                  256.0)))

    ;; Rounding to the nearest could give 1.
    (define array-random
      (case-lambda
        ((seed shape) (tabulated 'array-random seed shape (lambda (i) (random-at seed i))))
        ((seed shape type)
         (let* ((steps (resolution 'array-random type)) (step (/ steps)))
           (array-cast (tabulated 'array-random seed shape (lambda (i) (* step (floor (* steps (random-at seed i))))))
                       type)))))

    (define (normal-array seed shape type)
      (resolution 'array-random-normal type)
      (array-cast (tabulated 'array-random-normal seed shape
                             (lambda (i) (deviate (bits-at (state-of seed) i) (if (eq? type 'f64) ->f64 ->f32))))
                  type))

    (define array-random-normal
      (case-lambda ((seed shape) (normal-array seed shape 'f64))
                   ((seed shape type) (normal-array seed shape type))))

    (define (array-random-integers seed shape limit)
      (require 'array-random-integers (<= 1 (as-integer 'array-random-integers limit) 9223372036854775807)
               "expected a limit from 1 to 2^63 - 1, got {}" limit)
      (tabulated 'array-random-integers seed shape
                 (lambda (i) (->s64 (quotient (* (bits-at (state-of seed) i) (u64 limit)) 18446744073709551616)))))

    ;; No two indices have the same bits.
    (define (array-random-permutation seed count)
      (array-sort-indices (tabulated 'array-random-permutation seed (as-integer 'array-random-permutation count)
                                     (lambda (i) (bits-at (state-of seed) i)))))))
