;; Prices two call options by Monte Carlo, with one parallel loop over all the paths.

(define spot 100.0)
(define strike 105.0)
(define rate 0.03)
(define volatility 0.2)
(define years 1.0)
(define steps 12)
(define paths 400000)

;; One path's last price and its average price.
(define (simulate path)
  (let* ((dt (/ years steps))
         (drift (* dt (- rate (* 0.5 (square volatility)))))
         (spread (* volatility (sqrt dt))))
    (let walk ((step 0) (price spot) (total 0.0))
      (if (= step steps)
          (values price (/ total steps))
          (let ((next (* price (exp (+ drift (* spread (random-normal-at 1 (+ (* path steps) step))))))))
            (walk (+ step 1) next (+ total next)))))))

(define (payoff price)
  (* (exp (- (* rate years))) (max (- price strike) 0.0)))

(define (report name sum squares)
  (define (cents x) (/ (round (* 100 x)) 100))
  (let* ((mean (/ sum paths))
         (standard-error (sqrt (/ (- (/ squares paths) (square mean)) paths))))
    (for-each display (list name ": " (cents mean) " +/- " (cents (* 1.96 standard-error)) "\n"))))

(let ((european 0.0) (european-squares 0.0) (asian 0.0) (asian-squares 0.0))
  (parallel-for ((path 0 paths))
    (reduce (+ european) (+ european-squares) (+ asian) (+ asian-squares))
    (let-values (((last average) (simulate path)))
      (set! european (+ european (payoff last)))
      (set! european-squares (+ european-squares (square (payoff last))))
      (set! asian (+ asian (payoff average)))
      (set! asian-squares (+ asian-squares (square (payoff average))))))
  (report "European call (7.13 by Black and Scholes)" european european-squares)
  (report "Asian call" asian asian-squares))
;; => European call (7.13 by Black and Scholes): 7.15 +/- 0.04
;; => Asian call: 3.48 +/- 0.02
