;;; Gravity among bodies that are records of flonums.
(define-record-type body (make-body x y vx vy) body?
  (x x set-x!) (y y set-y!) (vx vx set-vx!) (vy vy set-vy!))

(define count 60)
(define bodies (make-vector count #f))
(do ((i 0 (+ i 1))) ((= i count))
  (vector-set! bodies i (make-body (* 1.0 (modulo (* i 7) 13)) (* 0.5 i) 0.0 0.0)))

(define (pull! a b dt)
  (let* ((dx (- (x b) (x a))) (dy (- (y b) (y a)))
         (squared (+ (* dx dx) (* dy dy) 0.5))
         (scale (/ dt (* squared (sqrt squared)))))
    (set-vx! a (+ (vx a) (* scale dx)))
    (set-vy! a (+ (vy a) (* scale dy)))))

(define (step! dt)
  (do ((i 0 (+ i 1))) ((= i count))
    (do ((j 0 (+ j 1))) ((= j count))
      (unless (= i j) (pull! (vector-ref bodies i) (vector-ref bodies j) dt))))
  (do ((i 0 (+ i 1))) ((= i count))
    (let ((a (vector-ref bodies i)))
      (set-x! a (+ (x a) (* dt (vx a))))
      (set-y! a (+ (y a) (* dt (vy a)))))))

(do ((time 0 (+ time 1))) ((= time 2500)) (step! 0.001))
(display (inexact->exact (round (* 1e6 (x (vector-ref bodies 0))))))
(newline)
