;; Random operations on an ESFA machine, checked against a model in which each array is a dictionary.
(define-library (model)
  (export check-against-model)
  (import (scheme base) (srfi 1) (srfi 27) (schemecu esfa))
  (begin
    ;; ARRAY is an ESFA array, or its position in the batch that is being drawn. ENTRIES maps each index to a
    ;; list (index value count), which is shared by the COUNT live versions that see it.
    (define-record-type version
      (make-version array entries)
      version?
      (array version-array set-version-array!)
      (entries version-entries))

    (define (expect what got wanted)
      (unless (equal? got wanted) (error "ESFA disagrees with the model:" what 'gave got 'wanted wanted)))

    (define (value-in version index)
      (cond ((assv index (version-entries version)) => cadr) (else #f)))

    (define (check-queries version index)
      (define (extreme pick indices) (and (pair? indices) (apply pick indices)))
      (let ((array (version-array version)) (indices (map car (version-entries version))))
        (expect 'lookup (esfa-lookup array index) (value-in version index))
        (expect 'min (esfa-min-index array) (extreme min indices))
        (expect 'max (esfa-max-index array) (extreme max indices))
        (expect 'next (esfa-next-index array index) (extreme min (filter (lambda (i) (> i index)) indices)))
        (expect 'previous (esfa-previous-index array index)
                (extreme max (filter (lambda (i) (< i index)) indices)))))

    ;; Runs OPERATIONS of them in batches of up to BATCH, and gives the most cells that were in use.
    ;; There are more updates than deletions, so a long run goes on with the machine all but full.
    (define (check-against-model seed cells indices operations batch)
      (define source (make-random-source))
      (define random (random-source-make-integers source))
      (define machine (make-esfa cells))
      (define live (make-vector (+ cells 1) (make-version (esfa-empty machine) '())))
      (define live-count 1)
      (define visible 0)
      (define peak 0)

      (define (count-entries! version step)
        (for-each (lambda (entry)
                    (let* ((before (third entry)) (after (+ before step)))
                      (set-car! (cddr entry) after)
                      (when (or (= before 0) (= after 0)) (set! visible (+ visible step)))))
                  (version-entries version))
        (set! peak (max peak visible)))

      ;; Half of the choices are the newest version, which makes deep histories as well as wide ones.
      (define (some-place) (if (= (random 2) 0) (- live-count 1) (random live-count)))
      (define (some-index) (* 7 (- (random indices) (quotient indices 2))))

      ;; Each gives an operation, and a procedure that takes its result.
      (define (draw-update position)
        (let* ((old (vector-ref live (some-place))) (index (some-index)) (value (random 1000000))
               (entries (cons (list index value 0) (alist-delete index (version-entries old))))
               (new (make-version position entries)))
          (vector-set! live live-count new)
          (set! live-count (+ live-count 1))
          (count-entries! new 1)
          (values (list 'update (version-array old) index value)
                  (lambda (array) (set-version-array! new array)))))

      (define (draw-lookup)
        (let* ((version (vector-ref live (some-place))) (index (some-index)))
          (values (list 'lookup (version-array version) index)
                  (lambda (value) (expect 'batched-lookup value (value-in version index))))))

      (define (draw-delete)
        (let* ((place (+ 1 (random (- live-count 1)))) (version (vector-ref live place)))
          (set! live-count (- live-count 1))
          (vector-set! live place (vector-ref live live-count))
          (count-entries! version -1)
          (values (list 'delete (version-array version)) values)))

      (define (draw position)
        (let ((choice (random 10)))
          (cond ((and (< choice 4) (< visible cells)) (draw-update position))
                ((and (< choice 6) (> live-count 1)) (draw-delete))
                (else (draw-lookup)))))

      (define (run-batch! size)
        (let loop ((position 0) (drawn '()) (takers '()))
          (if (< position size)
              (let-values (((operation taker) (draw position)))
                (loop (+ position 1) (cons operation drawn) (cons taker takers)))
              (for-each (lambda (taker result) (taker result))
                        (reverse takers)
                        (vector->list (esfa-run! machine (reverse drawn)))))))

      (random-source-pseudo-randomize! source seed 0)
      (let loop ((left operations))
        (when (> left 0)
          (let ((size (min left (+ 1 (random batch)))))
            (run-batch! size)
            (expect 'cells-used (esfa-cells-used machine) visible)
            (check-queries (vector-ref live (some-place)) (some-index))
            (loop (- left size)))))
      peak)))
