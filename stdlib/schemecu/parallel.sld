;; Loops whose iterations run on the device.
(define-library (schemecu parallel)
  (export parallel-for
          local-vector atomic-add! atomic-min! atomic-max! atomic-exchange! atomic-compare-and-swap!
          random-at wrap-integer ->f32 ->f64 ->s8 ->s16 ->s32 ->s64 ->u8 ->u16 ->u32 ->u64
          ->f16 ->bf16 ->c64 ->c128 conjugate)
  (import (scheme base) (scheme cxr) (schemecu syntax) (schemecu intrinsics))
  (import-python "schemecu.offload.parallel_for")
  (begin
    ;; (parallel-for ((i 0 n)) (reduce (+ sum)) BODY ...) becomes
    ;;
    ;;   (call-with-values
    ;;    (lambda ()
    ;;      (run-parallel-reduction (lambda (i sum) (let () BODY ...) (values sum))
    ;;                              #t (lambda () sum) 1 'sum + sum
    ;;                              0 n '|no step|))
    ;;    (lambda (total) (set! sum total)))
    (define-syntax parallel-for
      (er-macro-transformer
       (lambda (form rename compare)
         (define (fail where expected)
           (syntax-fail where (string-append "parallel-for: expected " expected)))
         (define (quoted x) (list (rename 'quote) x))
         (define (clause? word x)
           (and (pair? x) (identifier? (car x)) (eq? (strip-syntax (car x)) word)))

         (define (limits range)
           (unless (and (list? range) (<= 3 (length range) 4) (identifier? (car range)))
             (fail (if (pair? range) range form) "(VARIABLE START END [STEP])"))
           (list (cadr range)
                 (caddr range)
                 (if (member (cdddr range) '(() (1))) (quoted '|no step|) (cadddr range))))

         (define (reduced-variable pair)
           (unless (and (list? pair) (= (length pair) 2) (identifier? (cadr pair)))
             (fail (if (pair? pair) pair form) "(reduce (OPERATOR VARIABLE) ...)"))
           (cadr pair))

         (define (check-distinct variables)
           (unless (null? variables)
             (when (memq (car variables) (cdr variables))
               (syntax-fail form "parallel-for: a variable is named twice:" (strip-syntax (car variables))))
             (check-distinct (cdr variables))))

         (define (expand ranges pairs checked? body)
           (let* ((bounds (apply append (map limits ranges)))
                  (reduced (map reduced-variable pairs))
                  (variables (append (map car ranges) reduced))
                  (totals (map (lambda (variable) (total-for variable reduced)) reduced)))
             (check-distinct variables)
             (if (null? pairs)
                 `(,(rename 'run-parallel-for) (,(rename 'lambda) ,variables ,@body) ,checked? ,@bounds)
                 `(,(rename 'call-with-values)
                   (,(rename 'lambda) ()
                    (,(rename 'run-parallel-reduction)
                     (,(rename 'lambda) ,variables (,(rename 'let) () ,@body) (,(rename 'values) ,@reduced))
                     ,checked? (,(rename 'lambda) () ,@reduced) ,(length pairs)
                     ,@(apply append (map (lambda (pair) (cons (quoted (cadr pair)) pair)) pairs))
                     ,@bounds))
                   (,(rename 'lambda) ,totals
                    ,@(map (lambda (variable total) `(,(rename 'set!) ,variable ,total)) reduced totals))))))

         (define (total-for variable reduced)
           (rename (string->symbol (string-append "total" (number->string (length (memq variable reduced)))))))

         (unless (and (list? form) (>= (length form) 3) (list? (cadr form)))
           (fail form "(parallel-for ((VARIABLE START END [STEP]) ...) [(reduce ...)] [(unchecked)] BODY ...)"))
         (unless (<= 1 (length (cadr form)) 3)
           (fail form "one, two or three variables"))
         (let gather ((rest (cddr form)) (pairs '()) (checked? #t))
           (cond ((null? rest) (fail form "a body after the clauses"))
                 ((clause? 'unchecked (car rest))
                  (unless (null? (cdar rest))
                    (fail (car rest) "(unchecked)"))
                  (gather (cdr rest) pairs #f))
                 ((not (clause? 'reduce (car rest))) (expand (cadr form) pairs checked? rest))
                 ((list? (car rest)) (gather (cdr rest) (append pairs (cdar rest)) checked?))
                 (else (fail (car rest) "(reduce (OPERATOR VARIABLE) ...)")))))))))
