;; Products. Each is a map of * over views and a sum, in which the compiler finds a contraction.
(define-library (schemecu numeric products)
  (export array-dot array-matmul array-einsum)
  (import (scheme base) (scheme case-lambda) (only (srfi 1) fold) (schemecu array) (schemecu array axes)
          (schemecu numeric arithmetic) (schemecu numeric operands))
  (import-python "schemecu.arrays.numeric.products")
  (begin
    (define (contracted step . operands)
      (let* ((factors (apply einsum-factors step operands))
             (terms (if (null? (cdr factors)) (car factors) (apply array* factors))))
        (if (null? (summed-axes step)) terms (array-sum terms (summed-axes step)))))

    (define (einsum subscripts first . others)
      (let ((steps (apply einsum-steps 'array-einsum subscripts first others))
            (first (operand 'array-einsum first)))
        (if (null? others)
            (contracted (car steps) first)
            (fold (lambda (take-in so-far) (take-in so-far))
                  first
                  (map (lambda (step next) (lambda (so-far) (contracted step so-far (operand 'array-einsum next))))
                       steps
                       others)))))

    (define array-einsum
      (case-lambda ((subscripts a) (templated 'array-einsum (einsum subscripts a)))
                   ((subscripts a b) (templated 'array-einsum (einsum subscripts a b)))
                   ((subscripts a . others) (apply einsum subscripts a others))))

    (define (product who a b)
      (let ((a (numbers who a)) (b (numbers who b)))
        (define (by subscripts) (contracted (car (einsum-steps who subscripts a b)) a b))
        (let ((left (array-rank a)) (right (array-rank b)))
          (require who (positive? (min left right)) "the shapes {} and {} need an axis each" a b)
          (cond ((> left 1) (by (if (> right 1) "...ij,...jk" "...ij,j")))
                ((> right 1) (by "j,...jk"))
                (else (require who (= (array-size a) (array-size b)) "the shapes {} and {} disagree" a b)
                      (array-sum (array-map * a b)))))))

    (define (matmul a b) (product 'array-matmul a b))
    (define (array-matmul a b) (templated 'array-matmul (matmul a b)))

    (define (scalar? x) (or (element? x) (zero? (array-rank (numbers 'array-dot x)))))

    (define (all-but-last items) (reverse (cdr (reverse items))))

    ;; Unlike a batch, the leading axes of B all meet all those of A.
    (define (dot a b)
      (cond ((or (scalar? a) (scalar? b)) (array* (operand 'array-dot a) (operand 'array-dot b)))
            ((<= (array-rank b) 2) (product 'array-dot a b))
            (else
             (require 'array-dot (= (last-extent a) (cadr (reverse (array-shape b)))) "the shapes {} and {} disagree" a b)
             (let* ((rows (last-axis-to (axes-last 'array-dot b -2) 0))
                    (others (cdr (array-shape rows))))
               (array-reshape (product 'array-dot a (array-reshape rows (list (last-extent a) (apply * others))))
                              (append (all-but-last (array-shape a)) others))))))

    (define (array-dot a b) (templated 'array-dot (dot a b)))))
