;;; Backtracking over lists: the ways to place ten queens.
(define (interval low high) (if (> low high) '() (cons low (interval (+ low 1) high))))

(define (attacks? column distance placed)
  (and (pair? placed)
       (or (= (car placed) (+ column distance))
           (= (car placed) (- column distance))
           (attacks? column (+ distance 1) (cdr placed)))))

(define (count-ways untried passed placed)
  (cond ((pair? untried)
         (+ (if (attacks? (car untried) 1 placed)
                0
                (count-ways (append (cdr untried) passed) '() (cons (car untried) placed)))
            (count-ways (cdr untried) (cons (car untried) passed) placed)))
        ((null? passed) 1)
        (else 0)))

(write (list (count-ways (interval 1 10) '() '()) (count-ways (interval 2 11) '() '())))
(newline)
