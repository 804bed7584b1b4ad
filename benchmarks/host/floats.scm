;;; Floating point: the Mandelbrot set, and an orbit integrated by leapfrog steps.
(define (escape-time cx cy)
  (let loop ((x 0.0) (y 0.0) (count 0))
    (if (or (= count 100) (> (+ (* x x) (* y y)) 4.0))
        count
        (loop (+ (- (* x x) (* y y)) cx) (+ (* 2.0 x y) cy) (+ count 1)))))

(define (mandelbrot size)
  (do ((row 0 (+ row 1))
       (total 0 (do ((column 0 (+ column 1))
                     (sum total (+ sum (escape-time (- (/ (* 3.0 column) size) 2.0)
                                                    (- (/ (* 3.0 row) size) 1.5)))))
                    ((= column size) sum))))
      ((= row size) total)))

(define (orbit steps dt)
  (let loop ((step 0) (x 1.0) (y 0.0) (vx 0.0) (vy 1.2))
    (if (= step steps)
        (sqrt (+ (* x x) (* y y)))
        (let* ((r (sqrt (+ (* x x) (* y y))))
               (pull (/ dt (* r r r)))
               (vx (- vx (* pull x)))
               (vy (- vy (* pull y))))
          (loop (+ step 1) (+ x (* dt vx)) (+ y (* dt vy)) vx vy)))))

(write (list (mandelbrot 200) (exact (round (* 1e6 (orbit 300000 0.001))))))
(newline)
