;; Counts the samples that lie in [0, 1) into 256 equal bins, with atomic additions.

;; No more blocks than a large GPU holds at once, since each ends by adding to all the bins.
(define (blocks-for n)
  (min 1024 (quotient (+ n 4095) 4096)))

(define-cuda-kernel (histogram (samples (in float n)) (counts (result u32 256)))
  (grid (blocks-for n))
  (block 256)
  (source "cases/histogram.cu" "histogram"))

(define (main)
  (let* ((n 65536)
         (squares (make-f32vector n)))
    (do ((i 0 (+ i 1))) ((= i n))
      (f32vector-set! squares i (square (/ (inexact i) n))))
    (let ((counts (histogram squares)))
      (display "the first bins hold ")
      (display (map (lambda (bin) (u32vector-ref counts bin)) '(0 1 2 3)))
      (newline))))

(main)
;; => the first bins hold (4096 1697 1302 1097)
