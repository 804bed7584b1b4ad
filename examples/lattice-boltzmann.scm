;; A shear wave dies away in a D2Q9 lattice-Boltzmann fluid, at a rate that gives the fluid's viscosity.

(define-values (n steps tau) (values 64 500 0.8))
(define cx (s32vector 0 1 0 -1 0 1 -1 -1 1))
(define cy (s32vector 0 0 1 0 -1 1 1 -1 -1))
(define weight (f64vector 4/9 1/9 1/9 1/9 1/9 1/36 1/36 1/36 1/36))

(define (equilibrium q density ux uy)
  (let ((cu (* 3 (+ (* (vector-ref cx q) ux) (* (vector-ref cy q) uy)))))
    (* (vector-ref weight q) density (+ 1 cu (* 0.5 cu cu) (* -1.5 (+ (square ux) (square uy)))))))

;; Each cell takes in what its neighbours send it, and relaxes that towards equilibrium.
(define (step! from to)
  (parallel-for ((y 0 n) (x 0 n))
    (define (f q) (array-ref from q (modulo (- y (vector-ref cy q)) n) (modulo (- x (vector-ref cx q)) n)))
    (define (moment c) (do ((q 0 (+ q 1)) (sum 0.0 (+ sum (* (c q) (f q))))) ((= q 9) sum)))
    (let* ((density (moment (lambda (q) 1)))
           (ux (/ (moment (lambda (q) (vector-ref cx q))) density))
           (uy (/ (moment (lambda (q) (vector-ref cy q))) density)))
      (do ((q 0 (+ q 1))) ((= q 9))
        (array-set! to q y x (+ (f q) (/ (- (equilibrium q density ux uy) (f q)) tau)))))))

(define k (/ (* 2 pi) n))
(define (wave q y x) (equilibrium q 1 (* 0.01 (sin (* k y))) 0))
(define fluid (array->mutable (array-generate (list 9 n n) wave)))
(define spare (array->mutable fluid))
(do ((turn 0 (+ turn 2))) ((= turn steps))
  (step! fluid spare)
  (step! spare fluid))

(define crest
  (array-sum (array-generate 9 (lambda (q) (* (vector-ref cx q) (array-ref fluid q (quotient n 4) 0))))))
(for-each display (list "viscosity " (/ (round (/ (* 1e4 (log (/ 0.01 crest))) k k steps)) 1e4) "\n"))
;; => viscosity 0.1002
