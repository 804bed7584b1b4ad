;; Whole array programs in various spellings. peers.py has each one for NumPy, CuPy and JAX.

(define (extent a axis) (list-ref (array-shape a) axis))
(define (across v like) (array-replicate v 0 (extent like 0)))
(define (down v like) (array-replicate v 1 (extent like 1)))
(define (row-sums a) (array-fold + 0.0 a))
(define (times-vector a v) (row-sums (array-map * a (across v a))))
(define (times a b)
  (row-sums (array-map * (array-replicate a 1 (extent b 1)) (array-replicate (array-transpose b) 0 (extent a 0)))))
(define (iterate count step x)
  (do ((k 0 (+ k 1)) (x x (step x))) ((= k count) x)))

(define (normal-equations a x)
  (times-vector (array-transpose a) (times-vector a x)))

(define (power-iteration a v)
  (iterate 50
           (lambda (v)
             (let* ((w (times-vector a v)) (norm (sqrt (array-sum (array-map square w)))))
               (array-map (lambda (x) (/ x norm)) w)))
           v))

(define (covariance samples)
  (let* ((count (extent samples 0))
         (series (array-transpose samples))
         (centred (array-map (lambda (x sum) (- x (/ sum count))) series (down (row-sums series) series))))
    (array-map (lambda (s) (/ s (- count 1))) (times centred (array-transpose centred)))))

(define (distances p q)
  (array-generate (list (extent p 0) (extent q 0))
                  (lambda (i j)
                    (let loop ((k 0) (sum 0.0))
                      (if (= k (extent p 1))
                          (sqrt sum)
                          (loop (+ k 1) (+ sum (square (- (array-ref p i k) (array-ref q j k))))))))))

(define (perceptron x w1 b1 w2)
  (let ((z (times x w1)))
    (times (array-map (lambda (z b) (max (- z b) 0.0)) z (across b1 z)) w2)))

(define (cross-entropy scores targets)
  (let* ((top (array-fold max -inf.0 scores))
         (mass (row-sums (array-map (lambda (s top) (exp (- s top))) scores (down top scores)))))
    (array-map (lambda (top mass hit) (- (+ top (log mass)) hit))
               top mass (row-sums (array-map * scores targets)))))

(define (unit-rows a)
  (array-generate (array-shape a)
                  (lambda (i j) (/ (array-ref a i j) (sqrt (array-sum (array-map square (array-row a i))))))))

(define (distributions weights)
  (array-map / (array-scan + 0.0 weights) (down (row-sums weights) weights)))

(define (wave now)
  (define (pull a) (array-stencil (lambda (at) (- (+ (at 0 -1) (at 0 1) (at -1 0) (at 1 0)) (* 4 (at 0 0)))) 'wrap a))
  (let step ((k 0) (before now) (now now))
    (if (= k 100)
        now
        (step (+ k 1) now (array-map (lambda (b n p) (+ (- (* 2 n) b) (* 0.2 p))) before now (pull now))))))

(define (blur image)
  (define (smooth at) (+ (* 0.375 (at 0)) (* 0.25 (+ (at -1) (at 1))) (* 0.0625 (+ (at -2) (at 2)))))
  (array-stencil (lambda (at) (smooth (lambda (d) (at d 0))))
                 'wrap
                 (array-stencil (lambda (at) (smooth (lambda (d) (at 0 d)))) 'wrap image)))

(define (page-rank links ranks)
  (let* ((pages (array-size ranks))
         (sources (array-force (array-map (lambda (x) (min (- pages 1) (->s64 (* x pages)))) links)))
         (damping (/ 0.85 (extent links 1))))
    (iterate 20
             (lambda (ranks)
               (array-map (lambda (sum) (+ 0.15 (* damping sum))) (row-sums (array-gather ranks sources))))
             ranks)))

(define (quartile-range a)
  (let ((columns (array-transpose (array-sort a))) (quarter (quotient (extent a 1) 4)))
    (array-map - (array-row columns (* 3 quarter)) (array-row columns quarter))))

(define (maxwell ex ey hz)
  (define (pull e d) (array-map (lambda (e d) (+ e (* 0.5 d))) e d))
  (let step ((k 0) (ex ex) (ey ey) (hz hz))
    (if (= k 20)
        hz
        (let ((ex (pull ex (array-stencil (lambda (at) (- (at 0 -1) (at 0 0))) 'wrap hz)))
              (ey (pull ey (array-stencil (lambda (at) (- (at -1 0) (at 0 0))) 'wrap hz))))
          (step (+ k 1) ex ey
                (array-map (lambda (h a b) (- h (* 0.7 (+ a b)))) hz
                           (array-stencil (lambda (at) (- (at 0 1) (at 0 0))) 'wrap ex)
                           (array-stencil (lambda (at) (- (at 1 0) (at 0 0))) 'wrap ey)))))))

(define (summary xs)
  (let* ((count (array-size xs)) (mean (/ (array-sum xs) count)))
    (list->array 'f32 (list mean (/ (array-sum (array-map (lambda (x) (square (- x mean))) xs)) count)
                            (array-fold-all min +inf.0 xs) (array-fold-all max -inf.0 xs)))))

(define (batch-norm images)
  (define (by-channel statistic) (array-reshape (statistic images '(0 2 3)) (list (extent images 1) 1 1)))
  (array-map (lambda (x mean variance) (/ (- x mean) (sqrt (+ variance 1e-5))))
             images (by-channel array-mean) (by-channel array-variance)))
