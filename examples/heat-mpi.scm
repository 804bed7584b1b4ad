;; Heat spreading over a plate that is cut into strips, one for each rank.
;;
;;   mpirun -n 4 schemecu examples/heat-mpi.scm [--whole-plate]
;;
;; A strip has a halo row above and below, which hold the edge rows of its neighbours. At the plate's own
;; edges they stay at zero. Only those rows leave the device during the steps.
(import (scheme base) (scheme write) (scheme process-context) (srfi 4) (schemecu cuda) (schemecu mpi))

(define side 96)
(define steps 200)

(define-cuda-kernel (heat-step! (rows int) (side int)
                                (above (in float side)) (strip (in float (* rows side))) (below (in float side))
                                (next (out float (* rows side))) (top (out float side)) (bottom (out float side)))
  (threads side rows)
  #<<CUDA
int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
if (x >= side || y >= rows) return;
int i = y * side + x;
float west = x > 0 ? strip[i - 1] : 0, east = x + 1 < side ? strip[i + 1] : 0;
float north = y > 0 ? strip[i - side] : above[x], south = y + 1 < rows ? strip[i + side] : below[x];
next[i] = strip[i] + 0.2f * (west + east + north + south - 4 * strip[i]);
if (y == 0) top[x] = next[i];
if (y + 1 == rows) bottom[x] = next[i];
CUDA
  )

(define rank (mpi-rank))
(define up (and (> rank 0) (- rank 1)))
(define down (and (< (+ rank 1) (mpi-size)) (+ rank 1)))

(unless (zero? (remainder side (mpi-size)))
  (error "the number of ranks must divide" side))
(define rows (quotient side (mpi-size)))

(define (hot-plate)
  (let ((plate (make-f32vector (* side side) 0.0)))
    (f32vector-set! plate (+ (* 40 side) 50) 1e6)
    plate))

(define (diffuse strip)
  (let ((above (make-f32vector side 0.0))
        (below (make-f32vector side 0.0))
        (top (f32vector-copy strip 0 side))
        (bottom (f32vector-copy strip (* (- rows 1) side))))
    (do ((step 0 (+ step 1))
         (strip strip next)
         (next (make-f32vector (* rows side)) strip))
        ((= step steps) strip)
      (mpi-exchange! top up below down)
      (mpi-exchange! bottom down above up)
      (heat-step! rows side above strip below next top bottom))))

(define plate (mpi-gather (diffuse (mpi-scatter (and (zero? rank) (hot-plate)) 0)) 0))

(when (zero? rank)
  (write (map (lambda (row) (exact (round (f32vector-ref plate (+ (* row side) 50))))) '(20 40 47 48 60)))
  (newline)
  (when (member "--whole-plate" (command-line))
    (write plate)))
;; => (164 1986 1464 1333 164)
