;; Flow in a periodic square, by a pseudo-spectral method. The state is the transform of the vorticity:
;; derivatives are products there, and the nonlinear term is formed on the grid.

(define (evolve vorticity steps dt viscosity)
  (let* ((n (car (array-shape vorticity)))
         (kx (array-force (array-cast (array-expand (array-iota (+ (quotient n 2) 1)) 0) 'f32)))
         (ky (array-force (array-cast (array-expand (array-fft-frequencies n (/ 1.0 n)) 1) 'f32))))
    (define (k2 x y) (+ (square x) (square y)))
    (define (on-grid factor w) (array-irfft (array-map (lambda (x y w) (* +i (factor x y) w)) kx ky w) '(0 1)))
    (define (advection w)
      (array-rfft (array+ (array* (on-grid (lambda (x y) (/ y (max (k2 x y) 1))) w) (on-grid (lambda (x y) x) w))
                          (array* (on-grid (lambda (x y) (/ (- x) (max (k2 x y) 1))) w) (on-grid (lambda (x y) y) w)))
                  '(0 1)))
    ;; Advection is explicit, and loses the top third of the waves, which would alias. Viscosity is implicit.
    (define (advance x y w change)
      (/ (if (< (* 9 (k2 x y)) (* n n)) (- w (* dt change)) w) (+ 1 (* dt viscosity (k2 x y)))))
    (do ((step 0 (+ step 1))
         (w (array-rfft vorticity '(0 1)) (array-map advance kx ky w (advection w))))
        ((= step steps) (array-irfft w '(0 1))))))

(define angle (array* (array-iota 64) (/ pi 32)))
(define start (array-map (lambda (x y) (->f32 (+ (sin x) (cos (* 2 y)) (sin (+ x (* 3 y))))))
                         (array-expand angle 0) (array-expand angle 1)))
(define end ((array-compile evolve) start 200 0.01 0.01))
(define (rounded x) (/ (round (* 100 x)) 100))
(for-each display (list "variance " (rounded (array-variance end)) " corner " (rounded (array-ref end 0 0)) "\n"))
;; => variance 1.2 corner -1.45
