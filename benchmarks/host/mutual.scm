;;; Mutual tail calls: parity, and a state machine that counts the tokens in a list.
(define (is-even? n) (if (= n 0) #t (is-odd? (- n 1))))
(define (is-odd? n) (if (= n 0) #f (is-even? (- n 1))))

(define (count-tokens input)
  (define (between rest count)
    (cond ((null? rest) count)
          ((eq? (car rest) 'letter) (in-word (cdr rest) (+ count 1)))
          ((eq? (car rest) 'digit) (in-number (cdr rest) (+ count 1)))
          ((eq? (car rest) 'mark) (in-string (cdr rest) (+ count 1)))
          (else (between (cdr rest) count))))
  (define (in-word rest count)
    (if (and (pair? rest) (memq (car rest) '(letter digit))) (in-word (cdr rest) count) (between rest count)))
  (define (in-number rest count)
    (if (and (pair? rest) (eq? (car rest) 'digit)) (in-number (cdr rest) count) (between rest count)))
  (define (in-string rest count)
    (cond ((null? rest) count)
          ((eq? (car rest) 'mark) (between (cdr rest) count))
          (else (in-string (cdr rest) count))))
  (between input 0))

(define input
  (do ((i 0 (+ i 1))
       (items '() (cons (vector-ref '#(letter space digit digit space letter mark) (modulo (* i i i) 7)) items)))
      ((= i 20000) items)))

(write (list (is-even? 3000001)
             (do ((round 0 (+ round 1)) (total 0 (+ total (count-tokens input)))) ((= round 80) total))))
(newline)
