;; What the numerical procedures do with their operands first. WHO is a procedure's name, for errors.
;;
;; All of this library's code runs on the host, in device code and in flattened code. It avoids number?, case and
;; memq outside the procedures of array operations, as those would make array-compile wait for its folds.
(define-library (schemecu numeric operands)
  (export element? integer-element? element-kind as-integer as-real shape-size require ranked-strings templated
          numbers operand ready-terms? reals narrow-floats? last-extent all-elements along each-element each-innermost)
  (import (scheme base) (schemecu array) (schemecu array axes))
  (import-python "schemecu.arrays.numeric.arguments")
  (import-python "schemecu.arrays.numeric.templates")
  (begin
    ;; The value of (PROCEDURE ARGUMENT ...), which must ask its arrays for no more than their types and shapes if
    ;; it gives an array. NAME tells it from the others.
    (define-syntax templated
      (syntax-rules ()
        ((_ name (procedure argument ...))
         (let ((found (from-template name argument ...)))
           (cond ((eq? found 'new) (as-template (procedure argument ...) name argument ...))
                 (found)
                 (else (procedure argument ...)))))))

    ;; Booleans count as 0 and 1.
    (define (numbers who a)
      (let ((kind (element-kind who a)))
        (cond ((eq? kind 'bool) (array-cast a 'u8))
              ((eq? kind 'record) (require who #f "expected numbers, got records; take a field with array-map"))
              (else a))))

    (define (operand who x) (if (element? x) (as-term x) (numbers who x)))

    (define (reals who a)
      (require who (not (eq? (element-kind who a) 'complex)) "complex numbers have no order; take a part with array-map")
      (numbers who a))

    ;; Whether arithmetic on the elements is in f32.
    (define (narrow-floats? a)
      (let ((type (array-type a)))
        (or (eq? type 'f32) (eq? type 'f16) (eq? type 'bf16))))

    (define (last-extent a) (car (reverse (array-shape a))))

    (define (all-elements who a)
      (if (ragged-array? a) (innermost-elements a) (begin (element-kind who a) (array-reshape a (array-size a)))))

    (define (innermost-elements rows)
      (let ((inner (array-flatten rows)))
        (if (ragged-array? inner) (innermost-elements inner) inner)))

    ;; COLLAPSE works along the last axis of a regular array.
    (define (along who collapse a axes) (each-innermost collapse (axes-last who a axes)))

    ;; PROCEDURE of a regular array, or of each of those in a ragged one.
    (define (each-innermost procedure a) (if (ragged-array? a) (innermost-rows procedure a) (procedure a)))

    (define (innermost-rows procedure rows)
      (array-map (lambda (row) (if (ragged-array? row) (innermost-rows procedure row) (procedure row))) rows))

    ;; Like array-map, but what a fold gave to the host as a number stays there.
    (define (each-element procedure totals)
      (if (element? totals) (procedure totals) (array-map procedure totals)))))
