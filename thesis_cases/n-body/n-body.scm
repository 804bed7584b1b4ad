;; Gravity between all pairs of bodies, over many steps. Between the steps, the data stays on the device.
;; A body is four floats, x, y, z and mass, and a velocity is three.

(define-cuda-kernel (accelerate! (n int) (dt float) (bodies (in float (* 4 n)))
                                 (velocities (inout float (* 3 n))))
  (threads n)
  (block 128)
  (options "--use_fast_math")
  (source "cases/n_body.cu" "accelerate"))

(define-cuda-kernel (drift! (n int) (dt float) (bodies (inout float (* 4 n)))
                            (velocities (in float (* 3 n))))
  (threads n)
  (block 128)
  (options "--use_fast_math")
  (source "cases/n_body.cu" "drift"))

(define (simulate! n steps bodies velocities)
  (do ((step 0 (+ step 1))) ((= step steps))
    (accelerate! n 0.01 bodies velocities)
    (drift! n 0.01 bodies velocities)))

;; Two equal stars on a circle, for half of their orbit.
(define (main)
  (let ((bodies (f32vector 1.0 0.0 0.0 4.0   -1.0 0.0 0.0 4.0))
        (velocities (f32vector 0.0 1.0 0.0   0.0 -1.0 0.0)))
    (simulate! 2 314 bodies velocities)
    (display "the star that began at x = 1.0 is now at x = ")
    (display (/ (round (* 10 (f32vector-ref bodies 0))) 10))
    (newline)))

(main)
;; => the star that began at x = 1.0 is now at x = -1.0
