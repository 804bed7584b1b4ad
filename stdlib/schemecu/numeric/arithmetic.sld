;; The arithmetic operators, mapped.
(define-library (schemecu numeric arithmetic)
  (export array+ array- array* array/)
  (import (scheme base) (scheme case-lambda) (schemecu array) (schemecu numeric operands))
  (begin
    (define (how-many holds? operands) (apply + (map (lambda (x) (if (holds? x) 1 0)) operands)))

    (define (regular who operator operands)
      (let ((terms (map (lambda (x) (operand who x)) operands)))
        (if (= (how-many element? terms) (length terms)) (apply operator terms) (apply array-map operator terms))))

    (define (by-rows who operator . operands)
      (apply array-map
             (lambda rows
               (if (zero? (how-many ragged-array? rows)) (regular who operator rows) (apply by-rows who operator rows)))
             operands))

    (define (mapped who operator operands)
      (if (zero? (how-many ragged-array? operands))
          (regular who operator operands)
          (apply by-rows who operator operands)))

    ;; The first clause takes a fraction of the host's time, which is all of the time for small arrays.
    (define-syntax define-mapped
      (syntax-rules ()
        ((_ name operator)
         (define name
           (case-lambda
             ((a b) (if (ready-terms? a b) (array-map operator a b) (mapped 'name operator (list a b))))
             ((a . others) (mapped 'name operator (cons a others))))))))

    ;; No array holds a ratio.
    (define (divide first . others)
      (if (= (how-many integer-element? (cons first others)) (+ (length others) 1))
          (apply / (inexact first) others)
          (apply / first others)))

    (define-mapped array+ +)
    (define-mapped array- -)
    (define-mapped array* *)
    (define-mapped array/ divide)))
