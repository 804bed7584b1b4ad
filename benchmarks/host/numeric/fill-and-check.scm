;;; What comes before and after a kernel: filling vectors, and checking a result element by element.
(define n 2000000)
(define x (make-f32vector n 0.0))
(define y (make-f32vector n 0.0))

(define (worst-error a)
  (let loop ((i 0) (worst 0.0))
    (if (= i n)
        worst
        (let ((expected (+ (* a (f32vector-ref x i)) 1.0)))
          (loop (+ i 1) (max worst (abs (- (f32vector-ref y i) expected))))))))

(define (trial round)
  (do ((i 0 (+ i 1))) ((= i n))
    (f32vector-set! x i (* 0.001 (exact->inexact (modulo (+ i round) 1000)))))
  (do ((i 0 (+ i 1))) ((= i n))
    (f32vector-set! y i (+ (* 2.5 (f32vector-ref x i)) 1.0)))
  (worst-error 2.5))

(display (do ((round 0 (+ round 1)) (total 0.0 (+ total (trial round))))
             ((= round 40) (inexact->exact (floor (* total 1e12))))))
(newline)
