;; The work that run.py times, written as a user would write it.
(define (random-array shape seed)
  (let ((size (if (list? shape) (apply * shape) shape)))
    (array-force (array-reshape (array-generate size (lambda (i) (->f32 (random-at seed i)))) shape))))

(define (hypotenuse a b)
  (array-force (array-map sqrt (array-map + (array-map * a a) (array-map * b b)))))
(define (dot a b) (array-fold + 0.0 (array-map * a b)))
(define (sum a) (array-sum a))
(define (prefix-sum a) (array-force (array-scan + 0.0 a)))
(define (lower-half a) (array-filter (lambda (x) (< x 0.5)) a))
(define (sorted a) (array-force (array-sort a)))
(define (transposed a) (array-force (array-transpose a)))
(define (laplacian a)
  (array-force
   (array-stencil (lambda (at) (- (+ (at -1 0) (at 1 0) (at 0 -1) (at 0 1)) (* 4 (at 0 0)))) 'clamp a)))

(define (rows a) (car (array-shape a)))
(define (columns a) (cadr (array-shape a)))

(define (by-replicating plus zero times)
  (lambda (a b)
    (array-force
     (array-fold plus zero
                 (array-map times
                            (array-replicate a 1 (columns b))
                            (array-replicate (array-transpose b) 0 (rows a)))))))

(define (by-nesting plus zero times)
  (lambda (a b)
    (let ((bt (array-transpose b)))
      (array-force
       (array-generate (list (rows a) (columns b))
                       (lambda (i j)
                         (array-fold plus zero (array-map times (array-row a i) (array-row bt j)))))))))

(define flat-product (by-replicating + 0.0 *))
(define nested-product (by-nesting + 0.0 *))
(define flat-min-plus (by-replicating min +inf.0 +))
(define nested-min-plus (by-nesting min +inf.0 +))

(define (small-maps a b count)
  (do ((turn 1 (+ turn 1))
       (c (array-force (array-map + a b)) (array-force (array-map + a b))))
      ((= turn count) c)))

;; Two functions of each row, in three spellings.
(define (softmax-by-axes a)
  (let ((e (array-map exp (array- a (array-expand (array-max a 1) 1)))))
    (array/ e (array-expand (array-sum e 1) 1))))
(define (layer-norm-by-axes a)
  (array-map (lambda (x mean variance) (/ (- x mean) (sqrt (+ variance 1e-5))))
             a (array-expand (array-mean a 1) 1) (array-expand (array-variance a 1) 1)))

(define (each-row f a) (array-stack (array-map f (array-rows a))))
(define (softmax-by-rows a)
  (each-row (lambda (row)
              (let* ((top (array-fold max -inf.0 row))
                     (e (array-map (lambda (x) (exp (- x top))) row))
                     (total (array-sum e)))
                (array-map (lambda (x) (/ x total)) e)))
            a))
(define (layer-norm-by-rows a)
  (each-row (lambda (row)
              (let* ((mean (/ (array-sum row) (array-size row)))
                     (centred (array-map (lambda (x) (- x mean)) row))
                     (spread (sqrt (+ (/ (dot centred centred) (array-size row)) 1e-5))))
                (array-map (lambda (x) (/ x spread)) centred)))
            a))

(define (row-loop a i join start term)
  (do ((k 0 (+ k 1)) (total start (join total (term (array-ref a i k))))) ((= k (columns a)) total)))
(define (softmax-by-loops a)
  (let* ((top (array-generate (rows a) (lambda (i) (row-loop a i max -inf.0 values))))
         (weight (lambda (i x) (exp (- x (array-ref top i)))))
         (total (array-generate (rows a) (lambda (i) (row-loop a i + 0.0 (lambda (x) (weight i x)))))))
    (array-generate (array-shape a) (lambda (i j) (/ (weight i (array-ref a i j)) (array-ref total i))))))
(define (layer-norm-by-loops a)
  (array-generate (array-shape a)
                  (lambda (i j)
                    (let* ((mean (/ (row-loop a i + 0.0 values) (columns a)))
                           (variance (/ (row-loop a i + 0.0 (lambda (x) (square (- x mean)))) (columns a))))
                      (/ (- (array-ref a i j) mean) (sqrt (+ variance 1e-5)))))))

;; No target is set for these.
(define (row-sums a) (array-force (array-fold + 0.0 a)))
(define (column-sums a) (row-sums (array-transpose a)))
(define (times-vector a x)
  (array-force (array-generate (rows a) (lambda (i) (dot (array-row a i) x)))))
(define (histogram a bins)
  (array-force
   (array-scatter + (array-fill bins 0)
                  (array-map (lambda (x) (min (- bins 1) (->s64 (* x bins)))) a)
                  (array-fill (array-shape a) 1))))

;; For more than 2^32 elements. The running sums are stored modulo 2^32, which halves their memory.
(define (residues n) (array-force (array-generate n (lambda (i) (->u8 (modulo i 251))))))
(define (running-sums a) (array-force (array-map (lambda (s) (->u32 (modulo s 4294967296))) (array-scan + 0 a))))
