;;; The procedures on numeric vectors that call procedures. Each is written once, taking the name under
;;; which it was called and the tag of its element type, and then defined for every type.

(define (elements-at vectors index)
  (map (lambda (vector) (element-at vector index)) vectors))

(define-syntax apply-at
  (syntax-rules ()
    ((_ procedure vectors index leading ...)
     (if (null? (cdr vectors))
         (procedure leading ... (element-at (car vectors) index))
         (apply procedure leading ... (elements-at vectors index))))))

(define (generic-map who tag procedure vectors)
  (do ((count (shortest-length who tag vectors))
       (index 0 (+ index 1))
       (results '() (cons (apply-at procedure vectors index) results)))
      ((= index count) (reversed-list->numeric-vector who tag results))))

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

;; (define-for-each-type (map procedure ...)) defines f32vector-map and its kin as calls of generic-map.
;; With the `...`, each takes one or more vectors after those parameters, and passes them as a list.
(define-syntax define-for-each-type
  (er-macro-transformer
   (lambda (form rename compare)
     (define (joined . parts)
       (string->symbol (apply string-append (map symbol->string parts))))
     (define (definition tag signature)
       (let* ((name (joined tag 'vector- (car signature)))
              (call `(,(joined 'generic- (car signature)) ',name ',tag)))
         (if (memq '... signature)
             (let ((leading (reverse (cdr (reverse (cdr signature))))))
               `(define (,name ,@leading vector . others) (,@call ,@leading (cons vector others))))
             `(define (,name ,@(cdr signature)) (,@call ,@(cdr signature))))))
     `(begin ,@(map (lambda (tag) (definition tag (cadr form)))
                    '(s8 s16 s32 s64 u8 u16 u32 u64 f32 f64 f16 bf16 c64 c128))))))

(define-for-each-type (map procedure ...))
(define-for-each-type (map! procedure ...))
(define-for-each-type (for-each procedure ...))
(define-for-each-type (fold combine seed ...))
(define-for-each-type (fold-right combine seed ...))
(define-for-each-type (count wanted? ...))
(define-for-each-type (index wanted? ...))
(define-for-each-type (any wanted? ...))
(define-for-each-type (every wanted? ...))
(define-for-each-type (filter wanted? vector))
(define-for-each-type (remove unwanted? vector))
(define-for-each-type (cumulate combine seed vector))
(define-for-each-type (unfold step count seed))
