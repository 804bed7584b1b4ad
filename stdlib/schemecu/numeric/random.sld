;; Random arrays. An element depends on the seed and its flat index alone, so they are maps, and fuse.
(define-library (schemecu numeric random)
  (export array-random array-random-normal array-random-integers array-random-permutation random-normal-at)
  (import (scheme base) (scheme case-lambda) (only (srfi 151) arithmetic-shift bitwise-ior bitwise-xor)
          (schemecu array) (only (schemecu intrinsics) random-at wrap-integer ->f32 ->f64 ->s64)
          (only (schemecu numeric functions) copysign) (schemecu numeric operands))
  (import-python "schemecu.arrays.numeric.normal")
  (begin
    ;;; A counter that steps by the golden ratio, as in SplitMix64, from where the seed's hash says. Doug Lea's
    ;;; mixer scrambles it, and suits a GPU, on which a shift by 32 is free.

    (define (u64 x) (wrap-integer 'u64 x))
    (define (xor-halves x) (bitwise-xor x (arithmetic-shift x -32)))
    (define (stir x) (u64 (* (xor-halves x) #xDABA0B6EB09322E3)))

    (define (bits-at state index) (xor-halves (stir (stir (u64 (+ (u64 state) (* (u64 index) #x9E3779B97F4A7C15)))))))

    ;; It is signed, so that all seeds share a kernel.
    (define (state-of who seed) (wrap-integer 's64 (bits-at #x6A09E667F3BCC908 (as-integer who seed))))

    ;; The sign is one bit, and the others give the probability of the tail, so both tails reach to 9 deviations.
    (define (deviate bits convert)
      (let ((signed (convert (wrap-integer 's64 (bitwise-ior bits 1)))))
        (copysign (normal-quantile (* (abs signed) 5.421010862427522e-20)) signed)))

    (define (random-normal-at seed index)
      (deviate (bits-at (state-of 'random-normal-at seed) (as-integer 'random-normal-at index)) ->f64))

    (define (tabulated who shape element) (array-reshape (array-generate (shape-size who shape) element) shape))

    (define (of-bits who seed shape convert)
      (let ((state (state-of who seed)))
        (tabulated who shape (lambda (i) (convert (bits-at state i))))))

    (define (of-uniform seed shape convert)
      (as-integer 'array-random seed)
      (tabulated 'array-random shape (lambda (i) (convert (random-at seed i)))))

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
        ((seed shape) (of-uniform seed shape values))
        ((seed shape type)
         (let* ((steps (resolution 'array-random type)) (step (/ steps)))
           (array-cast (of-uniform seed shape (lambda (u) (* step (floor (* steps u))))) type)))))

    (define (normal-array seed shape type)
      (let ((convert (if (eq? type 'f64) ->f64 ->f32)))
        (resolution 'array-random-normal type)
        (array-cast (of-bits 'array-random-normal seed shape (lambda (bits) (deviate bits convert))) type)))

    (define array-random-normal
      (case-lambda ((seed shape) (normal-array seed shape 'f64))
                   ((seed shape type) (normal-array seed shape type))))

    (define (array-random-integers seed shape limit)
      (require 'array-random-integers (<= 1 (as-integer 'array-random-integers limit) 9223372036854775807)
               "expected a limit from 1 to 2^63 - 1, got {}" limit)
      (of-bits 'array-random-integers seed shape
               (lambda (bits) (->s64 (quotient (* bits (u64 limit)) 18446744073709551616)))))

    ;; No two indices have the same bits.
    (define (array-random-permutation seed count)
      (let ((who 'array-random-permutation))
        (array-sort-indices (of-bits who seed (as-integer who count) values))))))
