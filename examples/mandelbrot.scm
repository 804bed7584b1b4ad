;; Draws the Mandelbrot set with a parallel loop: schemecu examples/mandelbrot.scm [FILE.ppm [WIDTH]]

(define (argument position default)
  (let ((given (command-line)))
    (if (< position (length given)) (list-ref given position) default)))

(define file (argument 1 "mandelbrot.ppm"))
(define width (string->number (argument 2 "900")))
(define height (quotient (* 2 width) 3))
(define limit 500)

;; How soon c escapes, with a fraction that smooths the bands; #f if it never does.
(define (escape-time c)
  (let loop ((z 0) (k 0))
    (let ((size (+ (square (real-part z)) (square (imag-part z)))))
      (cond ((> size 256.0) (- k (log (log size) 2)))
            ((= k limit) #f)
            (else (loop (+ (square z) c) (+ k 1)))))))

(define (shade time channel)
  (if time
      (->u8 (* 127.5 (+ 1.0 (cos (+ 3.2 (* 0.15 time) (* 0.6 channel))))))
      0))

(define pixels (make-mutable-array 'u8 (list height width 3)))

(parallel-for ((y 0 height) (x 0 width))
  (let* ((scale (/ 3.3 width))
         (time (escape-time (make-rectangular (- (* scale x) 2.3) (- (* scale y) 1.1)))))
    (do ((channel 0 (+ channel 1))) ((= channel 3))
      (array-set! pixels y x channel (shade time channel)))))

(call-with-port (open-binary-output-file file)
  (lambda (port)
    (let ((header (string-append "P6 " (number->string width) " " (number->string height) " 255\n")))
      (write-bytevector (string->utf8 header) port)
      (write-bytevector (array->vector pixels) port))))

(for-each display (list "wrote " file ", " width " by " height "\n"))
;; => wrote mandelbrot.ppm, 900 by 600
