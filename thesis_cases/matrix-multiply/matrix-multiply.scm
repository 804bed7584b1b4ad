;; Multiplies square matrices, a 64 x 64 tile to a block. At large sizes, arithmetic takes most of the time.

(define (tiles-for n)
  (quotient (+ n 63) 64))

(define-cuda-kernel (matrix-multiply! (n int) (a (in float (* n n))) (b (in float (* n n)))
                                      (c (out float (* n n))))
  (grid (tiles-for n) (tiles-for n))
  (block 16 16)
  (source "cases/matrix_multiply.cu" "matrix_multiply"))

(define (make-matrix n element)
  (let ((matrix (make-f32vector (* n n))))
    (do ((i 0 (+ i 1))) ((= i (* n n)) matrix)
      (f32vector-set! matrix i (inexact (element (quotient i n) (remainder i n)))))))

(define (main)
  (let* ((n 100)
         (c (make-f32vector (* n n))))
    (matrix-multiply! n (make-matrix n +) (make-matrix n -) c)
    (display "the corners are ")
    (display (map (lambda (i) (f32vector-ref c i)) (list 0 (- n 1) (* n (- n 1)) (- (* n n) 1))))
    (newline)))

(main)
;; => the corners are (328350.0 -161700.0 818400.0 -651750.0)
