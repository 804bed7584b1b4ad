;; The convex hull of points in the plane. Each call finds the point farthest outside an edge, and recurs.
(define-record-type point (make-point x y) point? (x point-x) (y point-y))

;; How far p lies to the left of the line from a to b is in proportion to its rise less its fall.
(define (rise a b p) (* (- (point-x b) (point-x a)) (- (point-y p) (point-y a))))
(define (fall a b p) (* (- (point-y b) (point-y a)) (- (point-x p) (point-x a))))
(define (height a b p) (- (rise a b p) (fall a b p)))

;; The device may round a difference of products only once, which could put b itself outside. So compare them.
(define (outside? a b p) (> (rise a b p) (fall a b p)))

(define (before? p q)
  (or (< (point-x p) (point-x q)) (and (= (point-x p) (point-x q)) (< (point-y p) (point-y q)))))

;; The hull's corners from a, included, to b, excluded.
(define (corners points a b)
  (let ((outside (array-filter (lambda (p) (outside? a b p)) points)))
    (if (zero? (array-size outside))
        (array-fill 1 a)
        (let ((apex (array-fold (lambda (p q)
                                  (let ((lead (- (height a b q) (height a b p))))
                                    (if (or (positive? lead) (and (zero? lead) (before? q p))) q p)))
                                (array-ref outside 0)
                                outside)))
          (array-append (corners outside a apex) (corners outside apex b))))))

(define (quickhull points)
  (let ((left (array-fold (lambda (p q) (if (before? q p) q p)) (array-ref points 0) points))
        (right (array-fold (lambda (p q) (if (before? p q) q p)) (array-ref points 0) points)))
    (array-flatten (array-generate 2 (lambda (side)
                                       (if (zero? side)
                                           (corners points left right)
                                           (corners points right left)))))))

;; The whole-number points of a disc.
(define disc
  (array-filter (lambda (p) (<= (+ (square (point-x p)) (square (point-y p))) 13))
                (array-generate '(9 9) (lambda (i j) (make-point (- i 4) (- j 4))))))
(write (map (lambda (p) (list (point-x p) (point-y p))) (array->list (quickhull disc))))
(newline)

;; => ((-3 -2) (-3 2) (-2 3) (2 3) (3 2) (3 -2) (2 -3) (-2 -3))
