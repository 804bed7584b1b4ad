;; Blurs a noisy picture and finds its edges: schemecu examples/image-filter.scm [FILE.pgm [SIDE]]
;; The picture before and after is written side by side.

(define (argument position default)
  (let ((given (command-line)))
    (if (< position (length given)) (list-ref given position) default)))

(define file (argument 1 "edges.pgm"))
(define side (string->number (argument 2 "512")))

;; Rings on a chequerboard, with noise.
(define picture
  (array-generate (list side side)
                  (lambda (y x)
                    (let* ((u (/ (inexact x) side))
                           (v (/ (inexact y) side))
                           (ring (exact (floor (* 12 (hypot (- u 0.5) (- v 0.5))))))
                           (cell (+ (exact (floor (* 4 u))) (exact (floor (* 4 v))))))
                      (->f32 (+ (if (even? ring) 0.4 0.0) (if (even? cell) 0.3 0.0)
                                (* 0.3 (random-at 1 (+ (* y side) x)))))))))

;; A Gaussian is separable: along the rows, and then along the columns.
(define (binomial tap)
  (/ (+ (tap -2) (* 4 (tap -1)) (* 6 (tap 0)) (* 4 (tap 1)) (tap 2)) 16.0))

(define (blur image)
  (array-stencil (lambda (at) (binomial (lambda (d) (at d 0))))
                 'mirror
                 (array-stencil (lambda (at) (binomial (lambda (d) (at 0 d)))) 'mirror image)))

(define (sobel image)
  (array-stencil (lambda (at)
                   (let ((across (lambda (d) (+ (at -1 d) (* 2 (at 0 d)) (at 1 d))))
                         (down (lambda (d) (+ (at d -1) (* 2 (at d 0)) (at d 1)))))
                     (hypot (- (across 1) (across -1)) (- (down 1) (down -1)))))
                 'clamp image))

(define pixels
  (array-map (lambda (level) (->u8 (* 255 (min level 1.0)))) (array-concatenate 1 picture (sobel (blur picture)))))

(call-with-port (open-binary-output-file file)
  (lambda (port)
    (write-bytevector (string->utf8 (string-append "P5 " (number->string (* 2 side)) " "
                                                   (number->string side) " 255\n"))
                      port)
    (write-bytevector (array->vector pixels) port)))

(display (string-append "wrote " file "\n"))
;; => wrote edges.pgm
