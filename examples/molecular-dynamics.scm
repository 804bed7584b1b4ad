;; Lennard-Jones atoms in a periodic square, moved by the leapfrog method. Their total energy should not drift.

(define-record-type atom (atom x y vx vy) atom? (x x) (y y) (vx vx) (vy vy))
(define-values (side spacing dt steps) (values 12 1.15 0.002 200))
(define-values (n box) (values (* side side) (* side spacing)))
(define (start i)
  (atom (* spacing (quotient i side)) (* spacing (remainder i side)) (sin (* 1.0 i i)) (cos (* 3.0 i i))))
(define atoms (array->mutable (array-generate n start)))

;; The force on atom i, and its half of each pair's energy.
(define (interact i)
  (define (gap axis j)
    (let ((d (- (axis (array-ref atoms i)) (axis (array-ref atoms j)))))
      (- d (* box (round (/ d box))))))
  (let loop ((j 0) (fx 0.0) (fy 0.0) (energy 0.0))
    (if (= j n)
        (values fx fy energy)
        (let* ((dx (gap x j)) (dy (gap y j)) (s2 (if (= i j) 0.0 (/ (+ (* dx dx) (* dy dy)))))
               (s6 (expt s2 3)) (push (* 24 s2 s6 (- (* 2 s6) 1))))
          (loop (+ j 1) (+ fx (* push dx)) (+ fy (* push dy)) (+ energy (* 2 s6 (- s6 1))))))))

(define (drift! time)
  (parallel-for ((i 0 n))
    (let ((a (array-ref atoms i)))
      (array-set! atoms i (atom (+ (x a) (* time (vx a))) (+ (y a) (* time (vy a))) (vx a) (vy a))))))

;; All forces are found from the atoms as they are now, before any is changed.
(define (kicked i)
  (let-values (((a) (array-ref atoms i)) ((fx fy energy) (interact i)))
    (atom (x a) (y a) (+ (vx a) (* dt fx)) (+ (vy a) (* dt fy)))))

(define (energy-of i)
  (let-values (((a) (array-ref atoms i)) ((fx fy energy) (interact i)))
    (+ energy (* 0.5 (+ (square (vx a)) (square (vy a)))))))
(define (report)
  (let ((mean (/ (array-sum (array-generate n energy-of)) n)))
    (for-each display (list "energy per atom " (/ (round (* mean 1e3)) 1e3) "\n"))))

(report)
(do ((step 0 (+ step 1))) ((= step steps))
  (drift! (/ dt 2))
  (array-copy! atoms (array-generate n kicked))
  (drift! (/ dt 2)))
(report)
;; => energy per atom -2.013
;; => energy per atom -2.013
