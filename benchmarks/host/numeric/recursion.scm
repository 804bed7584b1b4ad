;;; Doubly and triply recursive functions, of integers and of flonums.
(define (fib n) (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2)))))

(define (tak x y z) (if (< y x) (tak (tak (- x 1) y z) (tak (- y 1) z x) (tak (- z 1) x y)) z))

(define (area low high depth)
  (if (= depth 0)
      (* (- high low) (/ 4.0 (+ 1.0 (* low high))))
      (let ((middle (* 0.5 (+ low high))))
        (+ (area low middle (- depth 1)) (area middle high (- depth 1))))))

(display (list (fib 37) (tak 30 20 11) (inexact->exact (round (* 1e9 (area 0.0 1.0 23))))))
(newline)
