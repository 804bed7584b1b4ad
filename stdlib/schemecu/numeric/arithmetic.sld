;; The arithmetic operators, mapped.
(define-library (schemecu numeric arithmetic)
  (export array+ array- array* array/)
  (import (scheme base) (schemecu array) (schemecu numeric operands))
  (begin
    (define (how-many holds? operands) (apply + (map (lambda (x) (if (holds? x) 1 0)) operands)))

    (define (mapped operator . operands)
      (cond ((zero? (how-many (lambda (x) (not (element? x))) operands)) (apply operator operands))
            ((zero? (how-many ragged-array? operands)) (apply array-map operator operands))
            (else (apply by-rows operator operands))))

    (define (by-rows operator . operands)
      (apply array-map
             (lambda rows
               (if (zero? (how-many ragged-array? rows))
                   (apply array-map operator rows)
                   (apply by-rows operator rows)))
             operands))

    ;; No array holds a ratio.
    (define (divide first . others)
      (if (= (how-many integer-element? (cons first others)) (+ (length others) 1))
          (apply / (inexact first) others)
          (apply / first others)))

    (define (array+ first . others) (apply mapped + first others))
    (define (array- first . others) (apply mapped - first others))
    (define (array* first . others) (apply mapped * first others))
    (define (array/ first . others) (apply mapped divide first others))))
