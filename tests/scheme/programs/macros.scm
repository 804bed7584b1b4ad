;;; Hygiene, syntax-rules and procedural macros.
(define-syntax swap!
  (syntax-rules () ((_ a b) (let ((saved a)) (set! a b) (set! b saved)))))
(check (let ((saved 1) (other 2)) (swap! saved other) (list saved other)) '(2 1))
(check (let ((if list) (else #f)) (cond (else 1) (#t (if 2 3)))) '(2 3))
(check (let ((x 'outer)) (let-syntax ((m (syntax-rules () ((_) x)))) (let ((x 'inner)) (m)))) 'outer)

(define-syntax shapes
  (syntax-rules (to)
    ((_ (a b ...) ... to #(c ... d) . e) '((a ...) (b ... ...) ((a d) ...) (c ...) e))))
(check (shapes (1 2 3) (4) to #(5 6 7) . 8) '((1 4) (2 3) ((1 7) (4 7)) (5 6) 8))

(define-syntax define-lister
  (syntax-rules () ((_ name) (define-syntax name (syntax-rules () ((_ x (... ...)) (list x (... ...))))))))
(define-lister listed)
(check (listed 1 2) '(1 2))
(check (let-syntax ((m (syntax-rules dots () ((_ x dots) '(x dots ...))))) (m 1 2)) '(1 2 ...))

(define-syntax define-counter
  (syntax-rules ()
    ((_ name) (begin (define (name) (step)) (define count 0) (define (step) (set! count (+ count 1)) count)))))
(define-counter first-counter)
(define-counter second-counter)
(check (let* ((a (first-counter)) (b (first-counter))) (list a b (second-counter))) '(1 2 1))

(define (repeated count form) (if (= count 0) '() (cons form (repeated (- count 1) form))))
(define-macro (thrice form) (cons 'list (repeated 3 form)))
(check (let ((n 0)) (thrice (begin (set! n (+ n 1)) n))) '(1 2 3))

(define-macro (either a b) (let ((value (gensym))) `(let ((,value ,a)) (if ,value ,value ,b))))
(check (let ((value 5)) (either #f value)) 5)

(define-syntax while
  (er-macro-transformer
   (lambda (form rename compare)
     `(,(rename 'let) ,(rename 'loop) ()
       (,(rename 'when) ,(cadr form) ,@(cddr form) (,(rename 'loop)))))))
(check (let ((loop 0) (when 0)) (while (< loop 3) (set! loop (+ loop 1))) loop) 3)

(check `(1 ,@(list 2 3) #(4 ,(+ 2 3)) `(6 ,(7 ,(+ 4 4))) . ,(+ 4 5)) '(1 2 3 #(4 5) `(6 ,(7 8)) . 9))
(check (cond-expand ((and r7rs (library (scheme base)) (not (library (no such)))) 'yes) (else 'no)) 'yes)

;; A variable under more ellipses than it was matched with.
(define-syntax crossed (syntax-rules () ((_ (a ...) (b ...)) '((a b ...) ...))))
(check (crossed (1 2) (x y z)) '((1 x y z) (2 x y z)))
(check (crossed (1 2) (x y)) '((1 x y) (2 x y)))
(define-syntax each-with-all (syntax-rules () ((_ (a b) ...) '((a (a ...) (b ...)) ...))))
(check (each-with-all (1 x) (2 y)) '((1 (1 2) (x y)) (2 (1 2) (x y))))
(define-syntax in-step (syntax-rules () ((_ (a b ...) ...) '((a b) ... ...))))
(check (in-step (1 x y z) (2 w)) '((1 x) (1 y) (1 z) (2 w)))

;; define-macro sees the names that a syntax-rules template hands it as plain symbols.
(define-macro (calculate form) (case (car form) ((add) `(+ ,@(cdr form))) (else ''unknown)))
(define-macro (with-it value body) `(let ((it ,value)) ,body))
(define-syntax successor (syntax-rules () ((_ x) (with-it x (calculate (add it 1))))))
(check (successor 1) 2)
(define-syntax plus-ten (syntax-rules () ((_ x) (let ((n 10)) (calculate (add n x))))))
(check (let ((n 1)) (plus-ten n)) 11)
(check (let ((... 9)) (define-syntax flip (syntax-rules () ((_ a b) (list b a ...)))) (flip 1 2)) '(2 1 9))
