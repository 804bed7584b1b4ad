;; Quantiles, histograms, distinct values and groups.
(define-library (schemecu numeric data)
  (export array-quantile array-median array-histogram array-unique array-search-sorted array-group)
  (import (scheme base) (scheme case-lambda) (scheme inexact) (schemecu array)
          (only (schemecu intrinsics) ->f32 ->f64 ->s64)
          (schemecu numeric operands) (schemecu numeric shapes) (only (schemecu numeric statistics) array-every))
  (begin
    ;;; Quantiles.

    (define (interpolated sorted q)
      (let* ((last (- (array-size sorted) 1))
             (position (* (->f64 q) last))
             (below (->s64 position))
             (share (- position below))
             (low (->f64 (array-ref sorted below)))
             (high (->f64 (array-ref sorted (min (+ below 1) last))))
             (value (cond ((nan? (array-ref sorted last)) +nan.0)
                          ((or (zero? share) (= low high)) low)
                          ((infinite? (- high low)) (+ (* (- 1 share) low) (* share high)))
                          ((< share 0.5) (+ low (* share (- high low))))
                          (else (- high (* (- 1 share) (- high low)))))))
        (if (narrow-floats? sorted) (->f32 value) value)))

    (define (quantiles who a q)
      (require who (positive? (last-extent a)) "there is no element to choose")
      (let ((sorted (array-sort (reals who a))))
        (if (= (array-rank a) 1)
            (array-map (lambda (q) (interpolated sorted q)) q)
            (let* ((table (array-reshape sorted (list -1 (last-extent a))))
                   (rows (array-iota (car (array-shape table))))
                   (kept (reverse (cdr (reverse (array-shape a))))))
              (define (of-row q row) (interpolated (array-row table row) q))
              (if (element? q)
                  (array-reshape (array-map of-row q rows) kept)
                  (array-reshape (array-map of-row (array-expand (all-elements who q) 1) (array-expand rows 0))
                                 (append (array-shape q) kept)))))))

    (define (share? q) (<= 0 q 1))

    (define (shares q)
      (if (element? q)
          (begin (require 'array-quantile (share? (as-real 'array-quantile q)) "expected a share from 0 to 1, got {}" q)
                 (inexact q))
          (let ((all (if (list? q) (list->array 'f64 q) (reals 'array-quantile q))))
            (require 'array-quantile (array-every (array-map share? all)) "expected shares from 0 to 1")
            all)))

    (define array-quantile
      (case-lambda
        ((a q) (quantiles 'array-quantile (all-elements 'array-quantile a) (shares q)))
        ((a q axes) (let ((q (shares q)))
                      (along 'array-quantile (lambda (rows) (quantiles 'array-quantile rows q)) a axes)))))

    (define array-median
      (case-lambda
        ((a) (quantiles 'array-median (all-elements 'array-median a) 0.5))
        ((a axes) (along 'array-median (lambda (rows) (quantiles 'array-median rows 0.5)) a axes))))

    ;;; Histograms.

    ;; Rounding may put the estimate one bin off, so the edges decide. What lies outside goes to one bin more.
    (define (counts a bins low high)
      (let ((edges (array-cast (array-linspace low high (+ bins 1)) (if (narrow-floats? a) 'f32 'f64)))
            (scale (/ bins (- high low))))
        (define (bin x)
          (if (<= (array-ref edges 0) x (array-ref edges bins))
              (let ((k (max 0 (min (->s64 (* (- (->f64 x) low) scale)) (- bins 1)))))
                (cond ((< x (array-ref edges k)) (- k 1))
                      ((and (>= x (array-ref edges (+ k 1))) (< k (- bins 1))) (+ k 1))
                      (else k)))
              bins))
        (require 'array-histogram
                 (>= (/ scale) (* (max (abs low) (abs high)) (if (narrow-floats? a) (expt 2.0 -24) (expt 2.0 -53))))
                 "{} bins from {} to {} are too narrow for the elements' precision" bins low high)
        (array-slice (array-scatter + (array-fill (+ bins 1) 0) (array-map bin a) (array-fill (array-size a) 1))
                     0 bins)))

    (define (array-histogram a bins low high)
      (require 'array-histogram (positive? (as-integer 'array-histogram bins)) "expected at least 1 bin, got {}" bins)
      (require 'array-histogram (and (<= (as-real 'array-histogram low) (as-real 'array-histogram high))
                                     (< (- high low) +inf.0))
               "expected a finite range, with its low end first, got {} to {}" low high)
      (let ((margin (if (= low high) 0.5 0.0)))
        (counts (reals 'array-histogram (all-elements 'array-histogram a))
                bins
                (- (inexact low) margin)
                (+ (inexact high) margin))))

    ;;; Sorted order, in which NaNs are last and all alike.

    (define (before? x y)
      (if (boolean? x) (and y (not x)) (or (< x y) (and (nan? y) (not (nan? x))))))

    (define (ordered who a) (if (eq? (element-kind who a) 'bool) a (reals who a)))

    (define (array-search-sorted sorted wanted)
      (let ((sorted (reals 'array-search-sorted sorted)))
        (define (place x)
          (let search ((low 0) (high (array-size sorted)))
            (let ((middle (quotient (+ low high) 2)))
              (cond ((= low high) low)
                    ((before? (array-ref sorted middle) x) (search (+ middle 1) high))
                    (else (search low middle))))))
        (require 'array-search-sorted (= (array-rank sorted) 1) "expected an array of rank 1 to search, got the shape {}"
                 sorted)
        (if (element? wanted)
            (array-map place (as-real 'array-search-sorted (operand 'array-search-sorted wanted)))
            (each-innermost (lambda (row) (array-map place (reals 'array-search-sorted row))) wanted))))

    (define (run-starts sorted)
      (array-filter (lambda (i) (or (zero? i) (before? (array-ref sorted (- i 1)) (array-ref sorted i))))
                    (array-iota (array-size sorted))))

    (define (array-unique a)
      (if (vector? a)
          (car (ranked-strings 'array-unique a))
          (let ((sorted (array-sort (ordered 'array-unique (all-elements 'array-unique a)))))
            (array-gather sorted (run-starts sorted)))))

    (define (grouped keys items)
      (unless (ragged-array? items) (element-kind 'array-group items))
      (require 'array-group
               (and (= (array-rank keys) 1) (positive? (array-rank items)) (= (array-size keys) (car (array-shape items))))
               "the shapes {} of the keys and {} of the values disagree" keys items)
      (let* ((order (array-sort-indices keys))
             (sorted (array-gather keys order))
             (starts (run-starts sorted))
             (ends (array-slice (array-append starts (array-fill 1 (array-size keys))) 1)))
        (values (array-gather sorted starts) (array-split (array-gather items order) (array-map - ends starts)))))

    (define (array-group keys items)
      (if (vector? keys)
          (let ((ranked (ranked-strings 'array-group keys)))
            (let-values (((indices groups) (grouped (cadr ranked) items)))
              (values (car ranked) groups)))
          (grouped (ordered 'array-group keys) items)))))
