;;; The procedures that programs call, and the checks of their arguments.

(define least-index (- (expt 2 31)))
(define greatest-index (- (expt 2 31) 1))

(define (checked-esfa who esfa)
  (if (esfa? esfa) esfa (fail who "expected a machine from make-esfa, got" esfa)))

(define (machine-of who esfa) (array-machine (empty-array-of (checked-esfa who esfa))))

(define (checked-array who array)
  (cond ((not (esfa-array? array)) (fail who "expected an ESFA array, got" array))
        ((eq? (array-deleted-by array) #t) (fail who "the array has been deleted"))
        (else array)))

(define (index? index) (and (exact-integer? index) (<= least-index index greatest-index)))

(define (checked-index who index)
  (if (index? index) index (fail who "expected an index from -2147483648 to 2147483647 (s32), got" index)))

(define (full who machine)
  (fail who (string-append "the machine is full: all " (number->string (machine-cells machine))
                           " cells are in use; delete some arrays, or make a larger machine")))

(define (esfa-empty esfa) (empty-array-of (checked-esfa "esfa-empty" esfa)))

(define (esfa-cells esfa) (capacity-of (checked-esfa "esfa-cells" esfa)))

(define (esfa-cells-used esfa)
  (let ((machine (machine-of "esfa-cells-used" esfa)))
    (when (any-dropped? machine) (run-steps! "esfa-cells-used" machine list))
    (machine-used machine)))

(define (esfa-update array index value)
  (let* ((who "esfa-update")
         (machine (array-machine (checked-array who array)))
         (outcome (run-steps! who machine
                    (lambda ()
                      (list (update-step (checked-array who array) (checked-index who index) value))))))
    (if (vector? outcome) (vector-ref outcome 0) (full who machine))))

(define (esfa-delete! array)
  (let* ((who "esfa-delete!") (machine (array-machine (checked-array who array))))
    (cond ((empty-array? array))
          ((machine-busy? machine) (drop! array))
          (else (run-steps! who machine (lambda () (list (delete-step (checked-array who array)))))))
    (if #f #f)))

;;; Queries.

(define (query who array first last direction)
  (let ((machine (array-machine (checked-array who array))))
    (check-idle who machine)
    (u64vector-ref (esfa-query (machine-cells machine) (machine-state machine) (array-cell array)
                               first last direction)
                   0)))

(define esfa-lookup
  (case-lambda
    ((array index) (esfa-lookup array index #f))
    ((array index default)
     (let ((answer (query "esfa-lookup" array (checked-index "esfa-lookup" index) index 0)))
       (if (= answer 0)
           default
           (vector-ref (machine-values (array-machine array)) (remainder answer #x100000000)))))))

(define (least-from who array first)
  (let ((answer (query who array first greatest-index -1)))
    (and (> answer 0) (- greatest-index (- answer 1)))))

(define (greatest-up-to who array last)
  (let ((answer (query who array least-index last 1)))
    (and (> answer 0) (+ least-index (- answer 1)))))

(define (esfa-min-index array) (least-from "esfa-min-index" array least-index))
(define (esfa-max-index array) (greatest-up-to "esfa-max-index" array greatest-index))

(define (esfa-next-index array index)
  (least-from "esfa-next-index" array (+ (checked-index "esfa-next-index" index) 1)))

(define (esfa-previous-index array index)
  (greatest-up-to "esfa-previous-index" array (- (checked-index "esfa-previous-index" index) 1)))

;;; Batches.

(define (at-operation position) (string-append "esfa-run!: operation " (number->string position)))

;; Checks every operation, and changes nothing that outlasts a failure.
(define (steps-of machine operations)
  (define made (make-vector (length operations) #f))
  (define this-batch (list 'batch))

  (define (array-for operand position)
    (let ((array (if (exact-integer? operand) (and (< -1 operand position) (vector-ref made operand)) operand)))
      (cond ((not (esfa-array? array))
             (fail (at-operation position)
                   "expected an array or the position of an earlier update, got" operand))
            ((not (eq? (array-machine array) machine))
             (fail (at-operation position) "the array belongs to another machine"))
            ((or (eq? (array-deleted-by array) #t) (eq? (array-deleted-by array) this-batch))
             (fail (at-operation position) "the array has been deleted"))
            (else array))))

  (define (step-for operation position)
    (define (array) (array-for (cadr operation) position))
    (define (index)
      (let ((index (caddr operation)))
        (if (index? index) index (checked-index (at-operation position) index))))
    (let* ((size (if (list? operation) (length operation) 0))
           (word (and (> size 0) (car operation))))
      (cond ((and (eq? word 'update) (= size 4))
             (let ((step (update-step (array) (index) (cadddr operation))))
               (vector-set! made position (step-made step))
               step))
            ((and (eq? word 'lookup) (<= 3 size 4))
             (lookup-step (array) (index) (and (= size 4) (cadddr operation))))
            ((and (eq? word 'delete) (= size 2))
             (let ((array (array)))
               (unless (empty-array? array) (set-array-deleted-by! array this-batch))
               (delete-step array)))
            (else
             (fail (at-operation position) "expected (update A I V), (lookup A I [DEFAULT]) or (delete A), got"
                   operation)))))

  (do ((operations operations (cdr operations))
       (position 0 (+ position 1))
       (steps '() (cons (step-for (car operations) position) steps)))
      ((null? operations) (reverse steps))))

(define (esfa-run! esfa operations)
  (unless (list? operations) (fail "esfa-run!" "expected a list of operations, got" operations))
  (let* ((machine (machine-of "esfa-run!" esfa))
         (outcome (run-steps! "esfa-run!" machine (lambda () (steps-of machine operations)))))
    (if (vector? outcome) outcome (full (at-operation outcome) machine))))
