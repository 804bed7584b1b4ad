;;; Folds, unfolds and maps. A procedure that takes several lists turns them into one list of rows.

(define (rows-of who lists)
  (let loop ((lists lists) (rows '()))
    (let ((row (cars who lists)))
      (if row (loop (cdrs who lists) (cons row rows)) (reverse rows)))))

(define (tails-of who lists)
  (do ((lists lists (cdrs who lists))
       (rows '() (cons lists rows)))
      ((not (cars who lists)) (reverse rows))))

(define (fold-one who combine seed items)
  (do ((rest items (cdr rest))
       (state seed (combine (car rest) state)))
      ((not (more? who rest items)) state)))

(define (fold-rows combine seed rows)
  (fold-one 'fold (lambda (row state) (apply combine (append row (list state)))) seed rows))

(define (fold combine seed items . others)
  (if (null? others)
      (fold-one 'fold combine seed items)
      (fold-rows combine seed (rows-of 'fold (cons items others)))))

(define (fold-right combine seed items . others)
  (if (null? others)
      (fold-one 'fold-right combine seed (reverse-onto 'fold-right items '()))
      (fold-rows combine seed (reverse (rows-of 'fold-right (cons items others))))))

(define (pair-fold combine seed items . others)
  (fold-rows combine seed (tails-of 'pair-fold (cons items others))))

(define (pair-fold-right combine seed items . others)
  (fold-rows combine seed (reverse (tails-of 'pair-fold-right (cons items others)))))

(define (pair-for-each procedure items . others)
  (for-each (lambda (tails) (apply procedure tails)) (tails-of 'pair-for-each (cons items others))))

(define (reduce combine if-empty items)
  (if (more? 'reduce items items) (fold-one 'reduce combine (car items) (cdr items)) if-empty))

(define (reduce-right combine if-empty items)
  (reduce combine if-empty (reverse-onto 'reduce-right items '())))

(define unfold
  (case-lambda
    ((stop? element-of successor seed) (unfold stop? element-of successor seed (lambda (state) '())))
    ((stop? element-of successor seed tail-of)
     (let loop ((state seed) (results '()))
       (if (stop? state)
           (reverse-onto 'unfold results (tail-of state))
           (let ((element (element-of state)))
             (loop (successor state) (cons element results))))))))

(define unfold-right
  (case-lambda
    ((stop? element-of successor seed) (unfold-right stop? element-of successor seed '()))
    ((stop? element-of successor seed tail)
     (if (stop? seed)
         tail
         (let ((element (element-of seed)))
           (unfold-right stop? element-of successor (successor seed) (cons element tail)))))))

;; The results of `procedure`, last first.
(define (results-backwards who procedure items others)
  (if (null? others)
      (do ((rest items (cdr rest))
           (results '() (cons (procedure (car rest)) results)))
          ((not (more? who rest items)) results))
      (results-backwards who (lambda (row) (apply procedure row)) (rows-of who (cons items others)) '())))

(define (append-map procedure items . others)
  (reduce append '() (results-backwards 'append-map procedure items others)))

(define (filter-map procedure items . others)
  (do ((rest (results-backwards 'filter-map procedure items others) (cdr rest))
       (kept '() (if (car rest) (cons (car rest) kept) kept)))
      ((null? rest) kept)))

(define (count wanted? items . others)
  (do ((rest (results-backwards 'count wanted? items others) (cdr rest))
       (found 0 (if (car rest) (+ found 1) found)))
      ((null? rest) found)))

(define (map! procedure items . others)
  (do ((results (reverse (results-backwards 'map! procedure items others)) (cdr results))
       (rest items (cdr rest)))
      ((null? results) items)
    (set-car! rest (car results))))

(define append-map! append-map)
(define map-in-order map)
