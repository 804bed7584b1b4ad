;;; An interpreter for a small Scheme, which turns each expression into a closure.
(define (index-of name names)
  (let loop ((names names) (index 0))
    (cond ((null? names) #f)
          ((eq? (car names) name) index)
          (else (loop (cdr names) (+ index 1))))))

(define globals (list (cons '+ +) (cons '- -) (cons '< <) (cons 'cons cons) (cons 'car car)
                      (cons 'cdr cdr) (cons 'null? null?)))

(define (global-cell name)
  (or (assq name globals)
      (begin (set! globals (cons (cons name #f) globals)) (car globals))))

(define (analyze form names)
  (define (part select) (analyze (select form) names))
  (cond ((symbol? form)
         (let ((index (index-of form names)))
           (if index
               (lambda (frame) (list-ref frame index))
               (let ((cell (global-cell form))) (lambda (frame) (cdr cell))))))
        ((not (pair? form)) (lambda (frame) form))
        (else
         (case (car form)
           ((quote) (lambda (frame) (cadr form)))
           ((if) (let ((test (part cadr)) (yes (part caddr)) (no (part cadddr)))
                   (lambda (frame) (if (test frame) (yes frame) (no frame)))))
           ((define) (let ((cell (global-cell (cadr form))) (value (part caddr)))
                       (lambda (frame) (set-cdr! cell (value frame)))))
           ((lambda) (let ((body (analyze (caddr form) (append (cadr form) names))))
                       (lambda (frame) (lambda arguments (body (append arguments frame))))))
           (else (analyze-call (map (lambda (each) (analyze each names)) form)))))))

(define (analyze-call parts)
  (let ((operator (car parts)) (operands (cdr parts)))
    (if (= (length operands) 1)
        (let ((operand (car operands))) (lambda (frame) ((operator frame) (operand frame))))
        (lambda (frame) (apply (operator frame) (map (lambda (each) (each frame)) operands))))))

(define (run form) ((analyze form '()) '()))

(run '(define fib (lambda (n) (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2)))))))
(run '(define upto (lambda (n) (if (< n 1) '() (cons n (upto (- n 1)))))))
(run '(define total (lambda (items sum) (if (null? items) sum (total (cdr items) (+ sum (car items)))))))
(write (list (run '(fib 23)) (run '(total (upto 30000) 0))))
(newline)
