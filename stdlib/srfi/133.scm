;;; A procedure of several vectors works on their indices, through a procedure from `at-index`.

(define (size who vector)
  (if (vector? vector) (vector-length vector) (wrong-type who "a vector" vector)))

(define (shortest who vector others)
  (if (null? others) (size who vector) (min (size who vector) (shortest who (car others) (cdr others)))))

;; A procedure of LEADING ... and an index, which calls PROCEDURE on LEADING ... and the elements there.
(define-syntax at-index
  (syntax-rules ()
    ((_ procedure vector others leading ...)
     (if (null? others)
         (lambda (leading ... index) (procedure leading ... (vector-ref vector index)))
         (lambda (leading ... index)
           (apply procedure leading ...
                  (map (lambda (each) (vector-ref each index)) (cons vector others))))))))

(define (unfold-into! vector procedure from to step seeds)
  (unless (= from to)
    (let-values (((element . seeds) (apply procedure from seeds)))
      (vector-set! vector from element)
      (unfold-into! vector procedure (+ from step) to step seeds))))

(define (vector-unfold! procedure vector start end . seeds)
  (check-range 'vector-unfold! start end (size 'vector-unfold! vector))
  (unfold-into! vector procedure start end 1 seeds))

(define (vector-unfold-right! procedure vector start end . seeds)
  (check-range 'vector-unfold-right! start end (size 'vector-unfold-right! vector))
  (unfold-into! vector procedure (- end 1) (- start 1) -1 seeds))

(define (vector-unfold procedure length . seeds)
  (let ((made (make-vector (check-length 'vector-unfold length))))
    (unfold-into! made procedure 0 length 1 seeds)
    made))

(define (vector-unfold-right procedure length . seeds)
  (let ((made (make-vector (check-length 'vector-unfold-right length))))
    (unfold-into! made procedure (- length 1) -1 -1 seeds)
    made))

(define (reverse-list->vector items)
  (list->vector (reverse-onto 'reverse-list->vector items '())))

(define-ranged (reverse-vector->list vector) () (size vector start end)
  (reverse (vector->list vector start end)))

(define-ranged (vector-reverse-copy vector) () (size vector start end)
  (list->vector (reverse-vector->list vector start end)))

(define-ranged (vector-reverse-copy! to at from) () (size from start end)
  (vector-copy! to at (vector-reverse-copy from start end)))

(define-ranged (vector-reverse! vector) () (size vector start end)
  (vector-reverse-copy! vector start vector start end))

(define (vector-concatenate vectors)
  (proper-length 'vector-concatenate vectors)
  (apply vector-append vectors))

(define (vector-append-subvectors . ranges)
  (let loop ((rest ranges) (parts '()))
    (cond ((null? rest) (apply vector-append (reverse parts)))
          ((and (pair? (cdr rest)) (pair? (cddr rest)))
           (loop (list-tail rest 3) (cons (vector-copy (car rest) (cadr rest) (list-ref rest 2)) parts)))
          (else (wrong-type 'vector-append-subvectors "a start and an end after each vector" rest)))))

(define (vector-empty? vector) (= 0 (size 'vector-empty? vector)))

(define (vector= same? . vectors)
  (or (null? vectors)
      (every (lambda (left right)
               (and (= (size 'vector= left) (size 'vector= right)) (not (vector-skip same? left right))))
             vectors
             (cdr vectors))))

(define (vector-swap! vector i j)
  (let ((at-i (vector-ref vector i))
        (at-j (vector-ref vector j)))
    (vector-set! vector i at-j)
    (vector-set! vector j at-i)))

(define (fold-indices combine seed from to step)
  (if (= from to) seed (fold-indices combine (combine seed from) (+ from step) to step)))

(define (vector-fold combine seed vector . others)
  (fold-indices (at-index combine vector others state) seed 0 (shortest 'vector-fold vector others) 1))

(define (vector-fold-right combine seed vector . others)
  (let ((last (- (shortest 'vector-fold-right vector others) 1)))
    (fold-indices (at-index combine vector others state) seed last -1 -1)))

(define (vector-map! procedure vector . others)
  (shortest 'vector-map! vector others)
  (vector-copy! vector 0 (apply vector-map procedure vector others)))

(define (vector-count wanted? vector . others)
  (let ((wanted-at? (at-index wanted? vector others)))
    (fold-indices (lambda (found index) (if (wanted-at? index) (+ found 1) found))
                  0 0 (shortest 'vector-count vector others) 1)))

(define (vector-cumulate combine seed vector)
  (vector-unfold (lambda (index state)
                   (let ((next (combine state (vector-ref vector index))))
                     (values next next)))
                 (size 'vector-cumulate vector)
                 seed))

;; The first index at which the test holds, or with `skip?` fails.
(define (search test skip? from to step)
  (cond ((= from to) #f)
        ((eq? skip? (not (test from))) from)
        (else (search test skip? (+ from step) to step))))

(define (vector-index wanted? vector . others)
  (search (at-index wanted? vector others) #f 0 (shortest 'vector-index vector others) 1))

(define (vector-skip wanted? vector . others)
  (search (at-index wanted? vector others) #t 0 (shortest 'vector-skip vector others) 1))

(define (vector-index-right wanted? vector . others)
  (search (at-index wanted? vector others) #f (- (shortest 'vector-index-right vector others) 1) -1 -1))

(define (vector-skip-right wanted? vector . others)
  (search (at-index wanted? vector others) #t (- (shortest 'vector-skip-right vector others) 1) -1 -1))

(define (vector-any wanted? vector . others)
  (let ((test (at-index wanted? vector others))
        (last (- (shortest 'vector-any vector others) 1)))
    (let loop ((index 0))
      (if (< index last) (or (test index) (loop (+ index 1))) (and (= index last) (test last))))))

(define (vector-every wanted? vector . others)
  (let ((test (at-index wanted? vector others))
        (last (- (shortest 'vector-every vector others) 1)))
    (or (< last 0) (and (not (search test #t 0 last 1)) (test last)))))

(define-ranged (vector-binary-search vector value compare) () (size vector start end)
  (let loop ((start start) (end end))
    (and (< start end)
         (let* ((middle (quotient (+ start end) 2))
                (order (compare (vector-ref vector middle) value)))
           (cond ((zero? order) middle)
                 ((positive? order) (loop start middle))
                 (else (loop (+ middle 1) end)))))))

(define (vector-partition wanted? vector)
  (size 'vector-partition vector)
  (let-values (((in out) (partition wanted? (vector->list vector))))
    (values (list->vector (append in out)) (length in))))
