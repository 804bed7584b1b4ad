;; Lloyd's k-means, with arrays of records, a search inside a map, and a scatter:
;; schemecu examples/k-means.scm [POINTS]

(define count (if (pair? (cdr (command-line))) (string->number (cadr (command-line))) 100000))
(define k 4)

(define-record-type point (make-point x y) point? (x point-x) (y point-y))
(define-record-type tally (make-tally x y members) tally? (x tally-x) (y tally-y) (members members))

;; Clouds around the corners of a square of side 4.
(define points
  (array-generate count
                  (lambda (i)
                    (let ((noise (lambda (seed) (* 0.4 (random-normal-at seed i)))))
                      (make-point (+ (* 4 (modulo i 2)) (noise 10))
                                  (+ (* 4 (modulo (quotient i 2) 2)) (noise 20)))))))

(define (nearest p centres)
  (array-argmin (array-map (lambda (centre)
                             (+ (square (- (point-x p) (point-x centre))) (square (- (point-y p) (point-y centre)))))
                           centres)))

(define (add-tallies a b)
  (make-tally (+ (tally-x a) (tally-x b)) (+ (tally-y a) (tally-y b)) (+ (members a) (members b))))

(define (improve centres)
  (let ((tallies (array-scatter add-tallies
                                (array-fill k (make-tally 0.0 0.0 0))
                                (array-map (lambda (p) (nearest p centres)) points)
                                (array-map (lambda (p) (make-tally (point-x p) (point-y p) 1)) points))))
    (array-map (lambda (tally old)
                 (if (zero? (members tally))
                     old
                     (make-point (/ (tally-x tally) (members tally)) (/ (tally-y tally) (members tally)))))
               tallies centres)))

(define (rounded x) (+ 0.0 (/ (round (* 10 x)) 10)))

(do ((turn 0 (+ turn 1))
     (centres (array-force (array-slice points 0 k)) (improve centres)))
    ((= turn 10)
     (for-each (lambda (centre)
                 (write (list (rounded (point-x centre)) (rounded (point-y centre))))
                 (newline))
               (array->list centres))))
;; => (0.0 0.0)
;; => (4.0 0.0)
;; => (0.0 4.0)
;; => (4.0 4.0)
