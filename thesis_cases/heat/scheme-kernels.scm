;; Runs heat.scm, then runs it again with its kernel written in Scheme.
(include "heat.scm")

(define-cuda-kernel (heat-step! (side int) (plate (in float (* side side))) (next (out float (* side side))))
  (threads side side)
  (block 32 8)
  (let ((x (global-index 0))
        (y (global-index 1)))
    (when (and (< x side) (< y side))
      (let* ((i (+ (* y side) x))
             (here (f32vector-ref plate i))
             (west (if (> x 0) (f32vector-ref plate (- i 1)) 0.0))
             (east (if (< (+ x 1) side) (f32vector-ref plate (+ i 1)) 0.0))
             (north (if (> y 0) (f32vector-ref plate (- i side)) 0.0))
             (south (if (< (+ y 1) side) (f32vector-ref plate (+ i side)) 0.0)))
        (f32vector-set! next i (+ here (* 0.2 (- (+ west east north south) (* 4.0 here)))))))))

(main)
