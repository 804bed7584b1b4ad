;;; Dynamic programming: the most valuable load, for each capacity.
(define capacity 100000)
(define best (make-s64vector (+ capacity 1) 0))

(define (add-item! weight value)
  (let loop ((room capacity))
    (when (>= room weight)
      (let ((with (+ value (s64vector-ref best (- room weight)))))
        (if (> with (s64vector-ref best room)) (s64vector-set! best room with)))
      (loop (- room 1)))))

(do ((item 1 (+ item 1))) ((> item 2500))
  (add-item! (+ 1 (modulo (* item 37) 991)) (+ 1 (modulo (* item item) 1009))))
(display (s64vector-ref best capacity))
(newline)
