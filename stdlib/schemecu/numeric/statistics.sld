;; Statistics of all elements, or along axes. Each is written for the last axis, where rank 1 gives a number.
(define-library (schemecu numeric statistics)
  (export array-mean array-variance array-min array-max array-argmin array-argmax array-any array-every)
  (import (scheme base) (scheme case-lambda) (scheme complex) (scheme inexact)
          (schemecu array) (only (schemecu intrinsics) ->f32 ->f64) (schemecu numeric operands))
  (begin
    (define-syntax define-statistic
      (syntax-rules ()
        ((_ (name a) body) (define-statistic (name a) body (lambda (found array) found)))
        ((_ (name a) body finish)
         (define name
           (let ((collapse (lambda (a) body)))
             (define (by-axes array axes) (finish (along 'name collapse array axes) array))
             (define name
               (case-lambda ((array) (collapse (all-elements 'name array)))
                            ((array axes) (templated 'name (by-axes array axes)))))
             name)))))

    ;;; Moments.

    (define (average total count) (if (zero? count) +nan.0 (/ total count)))

    (define (mean a)
      (let ((count (last-extent a)))
        (each-element (lambda (total) (average total count)) (array-fold + 0.0 a))))

    (define-record-type sums (make-sums plain squares) sums? (plain plain-sum) (squares sum-of-squares))

    (define (power z) (+ (square (real-part z)) (square (imag-part z))))

    (define (add-deviation sums deviation)
      (make-sums (+ (plain-sum sums) deviation) (+ (sum-of-squares sums) (power deviation))))

    ;; The deviations may be from any centre. The further that is from the mean, the more digits cancel.
    (define (variance-of deviations convert)
      (let ((count (last-extent deviations)))
        (array-map (lambda (sums)
                     (let ((bias (power (average (plain-sum sums) count))))
                       (convert (max (- (average (sum-of-squares sums) count) bias) 0.0))))
                   (array-fold add-deviation (make-sums 0.0 0.0) deviations))))

    ;; With an element as the centre, the error is at most the count times the rounding unit. That of f64 is
    ;; small enough for f32, which so needs only one pass.
    (define (variance a)
      (if (and (= (array-rank a) 1) (narrow-floats? a))
          (let ((centre (if (zero? (array-size a)) 0.0 (array-ref a 0))))
            (variance-of (array-map (lambda (x) (- (->f64 x) centre)) a) ->f32))
          (let ((centre (mean a)))
            (variance-of (array-map - a (if (element? centre) centre (array-replicate centre -1 (last-extent a))))
                         values))))

    (define-statistic (array-mean a) (mean (numbers 'array-mean a)))
    (define-statistic (array-variance a) (variance (numbers 'array-variance a)))

    ;;; Extremes.

    (define (candidates who a)
      (require who (positive? (last-extent a)) "there is no element to choose")
      (reals who a))

    (define (lower-bound a)
      (cond ((eq? (array-type a) 'u64) 0)
            ((eq? (element-kind 'array-max a) 'integer) -9223372036854775808)
            (else -inf.0)))

    (define (upper-bound a)
      (cond ((eq? (array-type a) 'u64) 18446744073709551615)
            ((eq? (element-kind 'array-min a) 'integer) 9223372036854775807)
            (else +inf.0)))

    (define (extreme choose bound a) (array-fold choose (bound a) a))

    ;; A fold widens narrow elements.
    (define (narrowed found a)
      (if (element? found) found (array-cast found (if (eq? (array-type a) 'bool) 'u8 (array-type a)))))

    (define-record-type entry (make-entry value index) entry? (value entry-value) (index entry-index))

    (define (index-of-extreme as-good? bound a)
      (each-element entry-index
                    (array-fold (lambda (x y)
                                  (if (or (nan? (entry-value x)) (as-good? (entry-value x) (entry-value y))) x y))
                                (make-entry (bound a) 0)
                                (array-map make-entry a (array-iota (last-extent a))))))

    (define-statistic (array-min a) (extreme min upper-bound (candidates 'array-min a)) narrowed)
    (define-statistic (array-max a) (extreme max lower-bound (candidates 'array-max a)) narrowed)
    (define-statistic (array-argmin a) (index-of-extreme <= upper-bound (candidates 'array-argmin a)))
    (define-statistic (array-argmax a) (index-of-extreme >= lower-bound (candidates 'array-argmax a)))

    ;;; Truth.

    (define (truths who a) (if (eq? (element-kind who a) 'bool) a (array-cast (numbers who a) 'bool)))

    (define-statistic (array-any a) (array-fold (lambda (x y) (or x y)) #f (truths 'array-any a)))
    (define-statistic (array-every a) (array-fold (lambda (x y) (and x y)) #t (truths 'array-every a)))))
