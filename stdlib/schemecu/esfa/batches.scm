;;; Running a batch of steps: all of it, or none.
;;;
;;; A will's action may interrupt any of this code. So it only ever pushes onto a machine's list of dropped
;;; arrays, and this code only moves the mark that says how much of that list it has dealt with.

;; KIND is as in the kernel. VALUE is what an update stores, or a lookup's default. MADE is an update's array.
(define-record-type step
  (make-step kind array index value made)
  step?
  (kind step-kind)
  (array step-array)
  (index step-index)
  (value step-value)
  (made step-made))

(define update-kind 0)
(define lookup-kind 1)
(define delete-kind 2)

(define (update-step array index value)
  (make-step update-kind array index value (new-array (array-home array) #f #f)))
(define (lookup-step array index default) (make-step lookup-kind array index default #f))

;; The empty array is never given up, so deleting it is a step that does nothing.
(define (delete-step array)
  (make-step (if (empty-array? array) lookup-kind delete-kind) array 0 #f #f))

(define (drop! array)
  (when (array-cell array)
    (let ((machine (array-machine array)))
      (unless (eq? (array-deleted-by array) #t)
        (set-array-deleted-by! array #t)
        (set-machine-dropped! machine (cons array (machine-dropped machine)))))))

(define (any-dropped? machine) (not (eq? (machine-dropped machine) (machine-seen machine))))

(define (steps-for-dropped machine newest)
  (do ((rest newest (cdr rest))
       (steps '() (if (array-cell (car rest)) (cons (delete-step (car rest)) steps) steps)))
      ((eq? rest (machine-seen machine)) steps)))

(define (check-idle who machine)
  (when (machine-busy? machine)
    (fail who "a will's action has interrupted an operation on this machine, and may only delete arrays")))

(define (while-busy who machine thunk)
  (check-idle who machine)
  (dynamic-wind (lambda () (set-machine-busy! machine #t))
                thunk
                (lambda () (set-machine-busy! machine #f))))

;; Until the batch has run, an array that it makes is named by its position.
(define (encode steps count)
  (let ((operations (make-s32vector (* 3 count) 0)))
    (do ((steps steps (cdr steps)) (position 0 (+ position 1)))
        ((null? steps) operations)
      (let ((step (car steps)) (at (* 3 position)))
        (s32vector-set! operations at (step-kind step))
        (s32vector-set! operations (+ at 1) (array-cell (step-array step)))
        (s32vector-set! operations (+ at 2) (step-index step))
        (when (step-made step) (set-array-cell! (step-made step) (- -1 position)))))))

;; Does on the host what the kernel did, in order, since a cell may have had several values. Gives the results.
(define (commit! machine steps count report)
  (let ((stored (machine-values machine)) (results (make-vector count #f)) (spare (machine-state machine)))
    (set-machine-state! machine (machine-spare machine))
    (set-machine-spare! machine spare)
    (set-machine-used! machine (s32vector-ref report 1))
    (do ((steps steps (cdr steps)) (position 0 (+ position 1)))
        ((null? steps))
      (let ((step (car steps)) (cell (s32vector-ref report (+ report-header position))))
        (cond ((step-made step)
               => (lambda (made)
                    (vector-set! stored cell (step-value step))
                    (set-array-cell! made cell)
                    (unless (array-deleted-by made) (make-will made drop!))
                    (vector-set! results position made)))
              ((= (step-kind step) lookup-kind)
               (vector-set! results position (if (= cell 0) (step-value step) (vector-ref stored cell))))
              (else
               (set-array-deleted-by! (step-array step) #t)
               (set-array-cell! (step-array step) #f)))))
    (do ((i 0 (+ i 1)))
        ((= i (s32vector-ref report 2)) results)
      (vector-set! stored (s32vector-ref (machine-freed machine) i) #f))))

;; Deletes the dropped arrays and runs the steps that MAKE-STEPS gives, in one launch. Gives the vector of the
;; steps' results, or else the position of the update that found the machine full.
(define (attempt! machine make-steps)
  (let* ((newest (machine-dropped machine))
         (deletions (steps-for-dropped machine newest))
         (steps (append deletions (make-steps)))
         (count (length steps))
         (report (and (> count 0) (to-host! (launch-batch machine count (encode steps count))))))
    (if (and report (> (s32vector-ref report 0) 0))
        (- (s32vector-ref report 0) 1 (length deletions))
        (let ((results (if report (commit! machine steps count report) (vector))))
          (set-machine-seen! machine newest)
          (set-car! newest #f)
          (set-cdr! newest '())
          (if (null? deletions) results (vector-copy results (length deletions)))))))

(define (settle! machine) (attempt! machine list))

;; Like attempt!, but a machine counts as full only when a collection finds no more unreachable arrays.
(define (run-steps! who machine make-steps)
  (while-busy who machine
    (lambda ()
      (let retry ()
        (let ((outcome (attempt! machine make-steps)))
          (cond ((vector? outcome) outcome)
                (else
                 ;; The values that this frees may be all that holds other arrays.
                 (settle! machine)
                 (collect-garbage)
                 (if (any-dropped? machine) (retry) outcome))))))))
