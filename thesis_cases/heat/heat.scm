;; Heat spreading over a square plate. There are thousands of small launches, so their cost shows.

(define-cuda-kernel (heat-step! (side int) (plate (in float (* side side))) (next (out float (* side side))))
  (threads side side)
  (block 32 8)
  (source "cases/heat.cu" "heat_step"))

;; Steps go in pairs, there and back, so that the result ends in `plate`.
(define (diffuse! side steps plate spare)
  (do ((step 0 (+ step 2))) ((>= step steps))
    (heat-step! side plate spare)
    (heat-step! side spare plate)))

;; The same launches, recorded once. The thunk replays them in a single call.
(define (diffusion-graph side steps plate spare)
  (cuda-graph (diffuse! side steps plate spare)))

(define (main)
  (let* ((side 41)
         (centre (quotient (* side side) 2))
         (plate (make-f32vector (* side side) 0.0))
         (spare (make-f32vector (* side side)))
         (replay (diffusion-graph side 100 plate spare)))
    (define (temperature)
      (exact (round (f32vector-ref plate centre))))
    (f32vector-set! plate centre 100000.0)
    (diffuse! side 100 plate spare)
    (display "the centre cools to ")
    (display (temperature))
    (replay)
    (display ", then to ")
    (display (temperature))
    (newline)))

(main)
;; => the centre cools to 396, then to 199
