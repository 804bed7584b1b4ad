;; Solves Laplace's equation on a square by Jacobi iteration. The top edge is held at 100, the others at 0.
;; The plate stays on the device throughout: only each test of convergence brings a number back.

(define side 65)

(define (make-plate)
  (let ((plate (make-mutable-array 'f64 (list side side))))
    (array-copy! (array-view plate 0 1) 100)
    plate))

(define (relax! from to)
  (parallel-for ((row 1 (- side 1)) (column 1 (- side 1)))
    (define (at down right)
      (array-ref from (+ row down) (+ column right)))
    (array-set! to row column (* 0.25 (+ (at -1 0) (at 1 0) (at 0 -1) (at 0 1))))))

(define (largest-change before after)
  (array-max (array-map abs (array- after before))))

;; Gives the number of sweeps. They go in pairs, so that the result ends in `plate`.
(define (solve! plate tolerance)
  (let ((spare (array->mutable plate)))
    (let loop ((sweeps 2))
      (relax! plate spare)
      (relax! spare plate)
      (if (and (zero? (remainder sweeps 100)) (< (largest-change spare plate) tolerance))
          sweeps
          (loop (+ sweeps 2))))))

(let* ((plate (make-plate))
       (sweeps (solve! plate 1e-6))
       (centre (array-ref plate (quotient side 2) (quotient side 2))))
  (for-each display (list "after " sweeps " sweeps the centre is at " (/ (round (* 100 centre)) 100) "\n")))
;; => after <number> sweeps the centre is at 25.0
