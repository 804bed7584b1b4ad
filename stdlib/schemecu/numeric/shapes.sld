;; Rolling, padding and even steps.
(define-library (schemecu numeric shapes)
  (export array-roll array-pad array-linspace)
  (import (scheme base) (scheme case-lambda) (only (srfi 1) fold) (schemecu array) (schemecu numeric operands))
  (import-python "schemecu.arrays.numeric.rotation")
  (begin
    (define (one-for-each x items) (if (list? x) x (map (lambda (item) x) items)))

    (define (roll-all a shift)
      (if (ragged-array? a)
          (rotate a shift 0)
          (array-reshape (rotate (all-elements 'array-roll a) shift 0) (array-shape a))))

    (define array-roll
      (case-lambda
        ((a shift) (roll-all a shift))
        ((a shift axis)
         (if (list? axis)
             (let ((shifts (one-for-each shift axis)))
               (require 'array-roll (= (length shifts) (length axis)) "there are {} shifts and {} axes"
                        (length shifts) (length axis))
               (if (null? axis) (roll-all a 0) (fold (lambda (shift axis a) (rotate a shift axis)) a shifts axis)))
             (rotate a shift axis)))))

    ;; A list (BEFORE AFTER) for each axis.
    (define (margins widths a)
      (define (margin x)
        (let ((sides (if (list? x) x (list x))))
          (require 'array-pad (<= 1 (length sides) 2) "expected one width or two for an axis, got {}" (length sides))
          (map (lambda (width)
                 (require 'array-pad (>= (as-integer 'array-pad width) 0) "the width {} is negative" width)
                 width)
               (list (car sides) (car (reverse sides))))))
      (define (on-every-axis x) (let ((both (margin x))) (map (lambda (extent) both) (array-shape a))))
      (cond ((not (and (pair? widths) (pair? (car widths)))) (on-every-axis widths))
            ((null? (cdr widths)) (on-every-axis (car widths)))
            (else (require 'array-pad (= (length widths) (array-rank a)) "there are widths for {} axes, and the shape is {}"
                           (length widths) a)
                  (map margin widths))))

    (define (index-within boundary i n)
      (cond ((eq? boundary 'clamp) (max 0 (min i (- n 1))))
            ((eq? boundary 'wrap) (modulo i n))
            (else (let ((k (modulo i (max 1 (* 2 (- n 1))))))
                    (if (< k n) k (- (* 2 (- n 1)) k))))))

    (define (fits-kind? boundary kind)
      (cond ((eq? kind 'bool) (boolean? boundary))
            ((eq? kind 'integer) (or (integer-element? boundary) (integer? boundary)))
            (else (not (boolean? boundary)))))

    (define (array-pad a widths boundary)
      (let* ((kind (element-kind 'array-pad a))
             (sides (margins widths a))
             (befores (map car sides))
             (shape (map (lambda (n both) (apply + n both)) (array-shape a) sides)))
        (define (extended . at)
          (apply array-ref a (map (lambda (i n) (index-within boundary i n)) (map - at befores) (array-shape a))))
        (define (framed . at)
          (let ((inner (map - at befores)))
            (if (fold (lambda (i n inside?) (and inside? (< -1 i n))) #t inner (array-shape a))
                (apply array-ref a inner)
                ;; A float would round the integers that met it.
                (if (eq? kind 'integer) (exact boundary) boundary))))
        (cond ((element? boundary)
               (require 'array-pad (fits-kind? boundary kind)
                        "the boundary {} is not of the elements' kind" boundary)
               (let ((padded (array-generate shape framed)))
                 (if (eq? kind 'record) padded (array-cast padded (array-type a)))))
              (else
               (require 'array-pad (or (eq? boundary 'clamp) (eq? boundary 'mirror) (eq? boundary 'wrap))
                        "expected clamp, mirror, wrap or an element as the boundary")
               (require 'array-pad (or (positive? (array-size a)) (zero? (apply * shape)))
                        "the shape {} has no element to repeat" a)
               (array-generate shape extended)))))

    (define (array-linspace from to count)
      (require 'array-linspace (>= (as-integer 'array-linspace count) 0) "the count {} is negative" count)
      (require 'array-linspace (and (element? from) (element? to)) "expected numbers as the two ends")
      (let* ((from (inexact from))
             (to (inexact to))
             (steps (max 1 (- count 1)))
             (step (/ (- to from) steps)))
        (array-generate count (lambda (k) (if (= k steps) to (+ from (* k step)))))))))
