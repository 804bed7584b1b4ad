;;; Machines, their arrays and their kernels.

(define most-cells (expt 2 24))
(define words-per-cell 6)
(define cells-per-thread 16)
(define report-header 3)

;; A batch reads STATE and writes SPARE, and the two are swapped if it succeeds. VALUES is indexed by cell
;; number. DROPPED lists arrays that have been given up but still hold their cells, newest first; it ends
;; at the pair SEEN.
(define-record-type machine
  (new-machine cells state spare freed values used dropped seen busy?)
  machine?
  (cells machine-cells)
  (state machine-state set-machine-state!)
  (spare machine-spare set-machine-spare!)
  (freed machine-freed)
  (values machine-values)
  (used machine-used set-machine-used!)
  (dropped machine-dropped set-machine-dropped!)
  (seen machine-seen set-machine-seen!)
  (busy? machine-busy? set-machine-busy!))

;; What programs hold. It and the arrays reach the machine through a thunk, so that they print in one line.
(define-record-type esfa
  (new-esfa cells empty)
  esfa?
  (cells capacity-of)
  (empty empty-array-of))

;; CELL names the array to the kernels. It is #f once the cell has been given back, so that a stale array
;; can never reach the cell's next owner. DELETED-BY is #f, #t, or the batch that is to delete it.
(define-record-type esfa-array
  (new-array home cell deleted-by)
  esfa-array?
  (home array-home)
  (cell array-cell set-array-cell!)
  (deleted-by array-deleted-by set-array-deleted-by!))

(define (array-machine array) ((array-home array)))
(define (empty-array? array) (eqv? (array-cell array) 0))

(define (fail who message . irritants)
  (apply error (string-append who ": " message) irritants))

(define (make-esfa cells)
  (unless (and (exact-integer? cells) (<= 0 cells most-cells))
    (fail "make-esfa"
          (string-append "expected a number of cells from 0 to " (number->string most-cells) ", got")
          cells))
  (let* ((words (* cells words-per-cell))
         (end (list #f))
         (machine (new-machine cells (make-s32vector words 0) (make-s32vector words 0) (make-s32vector cells 0)
                               (make-vector (+ cells 1) #f) 0 end end #f)))
    (new-esfa cells (new-array (lambda () machine) 0 #f))))

(define (register-threads cells)
  (* 32 (max 1 (ceiling (/ cells (* 32 cells-per-thread))))))

;; The CPU device runs a block's threads in turn, so there more of them only add to the cost of a barrier.
(define (on-cpu?) (eq? (device-kind) 'cpu))
(define (memory-threads) (if (on-cpu?) 32 1024))
(define (most-cells-in-registers) (if (on-cpu?) 1024 8192))

(define-syntax define-batch-kernel
  (syntax-rules ()
    ((_ (name cells) entry threads)
     (define-cuda-kernel (name (cells int)
                               (before (in int (* cells words-per-cell)))
                               (after (out int (* cells words-per-cell)))
                               (freed (inout int cells))
                               (count int)
                               (operations (in int (* 3 count)))
                               (report (result int (+ report-header count))))
       (grid 1)
       (block threads)
       (source "esfa.cu" entry)))))

(define-batch-kernel (esfa-run-in-registers cells) "esfa_run_in_registers" (register-threads cells))
(define-batch-kernel (esfa-run-in-memory cells) "esfa_run_in_memory" (memory-threads))

(define (launch-batch machine count operations)
  (let* ((cells (machine-cells machine))
         (kernel (if (<= cells (most-cells-in-registers)) esfa-run-in-registers esfa-run-in-memory)))
    (kernel cells (machine-state machine) (machine-spare machine) (machine-freed machine) count operations)))

(define-cuda-kernel (esfa-query (cells int) (state (in int (* cells words-per-cell))) (array int)
                                (first long) (last long) (direction int) (answer (result u64 1)))
  (threads cells)
  (source "esfa.cu" "esfa_query"))
