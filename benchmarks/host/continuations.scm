;;; call/cc: early exits, exceptions, and a generator that re-enters a walk over a tree.
(define (first-above limit items)
  (call/cc (lambda (return)
             (for-each (lambda (item) (when (> item limit) (return item))) items)
             0)))

(define (checked-half n)
  (call/cc (lambda (escape)
             (with-exception-handler
              (lambda (problem) (escape 0))
              (lambda () (if (= (modulo n 3) 0) (raise 'refused) (quotient n 2)))))))

(define (make-tree depth) (if (= depth 0) 1 (cons (make-tree (- depth 1)) (make-tree (- depth 1)))))

(define (leaf-generator tree)
  (define return #f)
  (define (walk tree)
    (if (pair? tree)
        (begin (walk (car tree)) (walk (cdr tree)))
        (call/cc (lambda (k) (set! resume k) (return tree)))))
  (define (resume ignored) (walk tree) (return #f))
  (lambda () (call/cc (lambda (k) (set! return k) (resume #f)))))

(define (sum-of count term) (do ((i 0 (+ i 1)) (sum 0 (+ sum (term i)))) ((= i count) sum)))

(write (list (sum-of 60000 (lambda (i) (first-above (modulo i 20) '(1 3 5 7 9 11 13 15 17))))
             (sum-of 30000 checked-half)
             (let ((next (leaf-generator (make-tree 14))))
               (do ((leaf (next) (next)) (sum 0 (+ sum leaf))) ((not leaf) sum)))))
(newline)
