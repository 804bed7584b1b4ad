;; Two ways to write array-matmul for any pair of operators. Both become the same tiled kernel as it does, and
;; neither stores the n^3 terms: schemecu examples/matrix-products.scm [N]

(define n (if (pair? (cdr (command-line))) (string->number (cadr (command-line))) 200))

(define (rows a) (car (array-shape a)))
(define (columns a) (cadr (array-shape a)))

;; Broadcast both matrices over the axes (i k j), combine them, and fold k away.
(define (flat-product plus zero times a b)
  (array-fold plus zero (array-map times (array-expand a 2) (array-expand b 0)) 1))

;; Each element is the dot product of a row and a column.
(define (nested-product plus zero times a b)
  (let ((bt (array-transpose b)))
    (array-generate (list (rows a) (columns b))
                    (lambda (i j)
                      (array-fold plus zero (array-map times (array-row a i) (array-row bt j)))))))

(define (report . items)
  (for-each display items)
  (newline))

(define (random-matrix seed)
  (array-force (array-random seed (list n n) 'f32)))

(define (timed name product a b)
  (let ((result (array-force (product + 0.0 * a b))))
    (report name ": " (/ (round (* 1e6 (gpu-time (array-force (product + 0.0 * a b))))) 1e3) " ms")
    result))

(let* ((a (random-matrix 1))
       (b (random-matrix 2))
       (flat (timed "broadcast and fold" flat-product a b))
       (nested (timed "fold inside generate" nested-product a b)))
  (report "both are array-matmul: " (array-every (array-map = flat nested (array-matmul a b)))))

;; With min for + and + for *, squaring a table of road lengths doubles the number of roads that a route may
;; take. The towns lie on a ring, with a road of length 1 to each neighbour.
(define roads
  (array-generate (list n n)
                  (lambda (i j)
                    (let ((apart (min (modulo (- i j) n) (modulo (- j i) n))))
                      (->f32 (if (<= apart 1) apart +inf.0))))))

(do ((reach 1 (* 2 reach))
     (routes roads (nested-product min +inf.0 + routes routes)))
    ((>= reach n) (report "longest shortest route: " (array-max routes))))
;; => broadcast and fold: <number> ms
;; => fold inside generate: <number> ms
;; => both are array-matmul: #t
;; => longest shortest route: 100.0
