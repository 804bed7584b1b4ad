;;; The procedures on numeric vectors that call procedures. Each is written once, taking the name under
;;; which it was called and the tag of its element type, and then defined for some types.

(define (elements-at vectors index)
  (map (lambda (vector) (element-at vector index)) vectors))

(define-syntax apply-at
  (syntax-rules ()
    ((_ procedure vectors index leading ...)
     (cond ((null? (cdr vectors)) (procedure leading ... (element-at (car vectors) index)))
           ((null? (cddr vectors))
            (procedure leading ... (element-at (car vectors) index) (element-at (cadr vectors) index)))
           (else (apply procedure leading ... (elements-at vectors index)))))))

;; A continuation that returns from the procedure again finds its element filled, and goes on with a copy.
(define (generic-map who tag procedure vectors)
  (let ((count (shortest-length who tag vectors)))
    (let loop ((index 0) (result (blank-numeric-vector tag count)) (filled (list 0)))
      (if (= index count)
          result
          (let* ((element (apply-at procedure vectors index))
                 (is-first (= (car filled) index))
                 (result (if is-first result (copy-numeric-vector result)))
                 (filled (if is-first filled (list index))))
            (set-element-at! who result index element)
            (set-car! filled (+ index 1))
            (loop (+ index 1) result filled))))))

(define (generic-map! who tag procedure vectors)
  (do ((count (shortest-length who tag vectors))
       (index 0 (+ index 1)))
      ((= index count))
    (set-element-at! who (car vectors) index (apply-at procedure vectors index))))

(define (generic-for-each who tag procedure vectors)
  (do ((count (shortest-length who tag vectors))
       (index 0 (+ index 1)))
      ((= index count))
    (apply-at procedure vectors index)))

(define (generic-fold who tag combine seed vectors)
  (do ((count (shortest-length who tag vectors))
       (index 0 (+ index 1))
       (state seed (apply-at combine vectors index state)))
      ((= index count) state)))

(define (generic-fold-right who tag combine seed vectors)
  (do ((index (- (shortest-length who tag vectors) 1) (- index 1))
       (state seed (apply-at combine vectors index state)))
      ((< index 0) state)))

(define (generic-count who tag wanted? vectors)
  (do ((count (shortest-length who tag vectors))
       (index 0 (+ index 1))
       (found 0 (if (apply-at wanted? vectors index) (+ found 1) found)))
      ((= index count) found)))

(define (generic-index who tag wanted? vectors)
  (let ((count (shortest-length who tag vectors)))
    (let loop ((index 0))
      (and (< index count)
           (if (apply-at wanted? vectors index) index (loop (+ index 1)))))))

(define (generic-any who tag wanted? vectors)
  (let ((count (shortest-length who tag vectors)))
    (let loop ((index 0))
      (and (< index count)
           (or (apply-at wanted? vectors index) (loop (+ index 1)))))))

(define (generic-every who tag wanted? vectors)
  (let ((count (shortest-length who tag vectors)))
    (let loop ((index 0) (verdict #t))
      (if (and verdict (< index count))
          (loop (+ index 1) (apply-at wanted? vectors index))
          verdict))))

(define (generic-filter who tag wanted? vector)
  (define (keep kept element)
    (if (wanted? element) (cons element kept) kept))
  (reversed-list->numeric-vector who tag (generic-fold who tag keep '() (list vector))))

(define (generic-remove who tag unwanted? vector)
  (generic-filter who tag (lambda (element) (not (unwanted? element))) vector))

(define (generic-cumulate who tag combine seed vector)
  (define (extend totals element)
    (cons (combine (if (null? totals) seed (car totals)) element) totals))
  (reversed-list->numeric-vector who tag (generic-fold who tag extend '() (list vector))))

(define (generic-unfold who tag step count seed)
  (check-natural who count)
  (let loop ((index 0) (state seed) (results '()))
    (if (= index count)
        (reversed-list->numeric-vector who tag results)
        (let-values (((element state) (step index state)))
          (loop (+ index 1) state (cons element results))))))

;; (define-procedures-for f32 ...) defines f32vector-map as a call of generic-map, and so on. With the `...`, a
;; procedure takes one or more vectors after those parameters, and passes them as a list.
(define-syntax define-procedures-for
  (er-macro-transformer
   (lambda (form rename compare)
     (define signatures
       '((map procedure ...) (map! procedure ...) (for-each procedure ...)
         (fold combine seed ...) (fold-right combine seed ...)
         (count wanted? ...) (index wanted? ...) (any wanted? ...) (every wanted? ...)
         (filter wanted? vector) (remove unwanted? vector)
         (cumulate combine seed vector) (unfold step count seed)))
     (define (joined . parts)
       (string->symbol (apply string-append (map symbol->string parts))))
     (define (definition tag signature)
       (let* ((name (joined tag 'vector- (car signature)))
              (call `(,(joined 'generic- (car signature)) ',name ',tag)))
         (if (memq '... signature)
             (let ((leading (reverse (cdr (reverse (cdr signature))))))
               `(define (,name ,@leading vector . others) (,@call ,@leading (cons vector others))))
             `(define (,name ,@(cdr signature)) (,@call ,@(cdr signature))))))
     (define (definitions tag)
       `(begin ,@(map (lambda (signature) (definition tag signature)) signatures)))
     `(begin ,@(map definitions (cdr form))))))
