;;; Comparators, and those that are made of others.

(define-record-type comparator
  (comparator-of type-test equality ordering hash ordered? hashable?)
  comparator?
  (type-test comparator-type-test-predicate)
  (equality comparator-equality-predicate)
  (ordering comparator-ordering-predicate)
  (hash comparator-hash-function)
  (ordered? comparator-ordered?)
  (hashable? comparator-hashable?))

(hide-fields! comparator)

(define (make-comparator type-test equality ordering hash)
  (define (procedure value) (check-procedure 'make-comparator value) value)
  (comparator-of
   (if (eq? type-test #t) (lambda (value) #t) (procedure type-test))
   (if (and (eq? equality #t) ordering)
       (lambda (a b) (not (or (ordering a b) (ordering b a))))
       (procedure equality))
   (if ordering (procedure ordering) (lambda (a b) (error "the comparator has no ordering, for" a b)))
   (if hash (procedure hash) (lambda (value) (error "the comparator has no hash function, for" value)))
   (and ordering #t)
   (and hash #t)))

(define (comparator-test-type comparator value) ((comparator-type-test-predicate comparator) value))
(define (comparator-hash comparator value) ((comparator-hash-function comparator) value))

(define (comparator-check-type comparator value)
  (or (and (comparator-test-type comparator value) #t)
      (wrong-type 'comparator-check-type "a value of the comparator's type" value)))

(define (same? comparator a b) ((comparator-equality-predicate comparator) a b))
(define (less? comparator a b) ((comparator-ordering-predicate comparator) a b))

(define-syntax define-chain
  (syntax-rules ()
    ((_ (name comparator a b) test)
     (define (name comparator a b . more)
       (let loop ((a a) (b b) (more more))
         (and test (or (null? more) (loop b (car more) (cdr more)))))))))

(define-chain (=? comparator a b) (same? comparator a b))
(define-chain (<? comparator a b) (less? comparator a b))
(define-chain (>? comparator a b) (less? comparator b a))
(define-chain (<=? comparator a b) (or (same? comparator a b) (less? comparator a b)))
(define-chain (>=? comparator a b) (or (same? comparator a b) (less? comparator b a)))

(define-syntax comparator-if<=>
  (syntax-rules ()
    ((_ first second if-less if-same if-greater)
     (comparator-if<=> default-comparator first second if-less if-same if-greater))
    ((_ comparator first second if-less if-same if-greater)
     (let ((c comparator) (a first) (b second))
       (cond ((same? c a b) if-same) ((less? c a b) if-less) (else if-greater))))))

(define (extreme who beats? comparator items)
  (unless (pair? items) (wrong-type who "a list with an element" items))
  (fold (lambda (item best) (if (beats? comparator item best) item best)) (car items) (cdr items)))

(define (comparator-max-in-list comparator items) (extreme 'comparator-max-in-list >? comparator items))
(define (comparator-min-in-list comparator items) (extreme 'comparator-min-in-list <? comparator items))
(define (comparator-max comparator item . others) (comparator-max-in-list comparator (cons item others)))
(define (comparator-min comparator item . others) (comparator-min-in-list comparator (cons item others)))

(define-syntax hash-bound (syntax-rules () ((_) #x1000000000000000)))
(define-syntax hash-salt (syntax-rules () ((_) (string-hash "salt"))))

(define (mix code other) (modulo (+ (* code 1000003) other 1) (hash-bound)))

;; A comparator made of others has an ordering, or a hash function, only if they all do.
(define (compound parts type-test equality ordering hash)
  (make-comparator type-test
                   equality
                   (and (every comparator-ordered? parts) ordering)
                   (and (every comparator-hashable? parts) hash)))

(define (make-pair-comparator cars cdrs)
  (compound (list cars cdrs)
            (lambda (value)
              (and (pair? value) (comparator-test-type cars (car value))
                   (comparator-test-type cdrs (cdr value))))
            (lambda (a b) (and (same? cars (car a) (car b)) (same? cdrs (cdr a) (cdr b))))
            (lambda (a b)
              (if (same? cars (car a) (car b)) (less? cdrs (cdr a) (cdr b)) (less? cars (car a) (car b))))
            (lambda (pair) (mix (comparator-hash cars (car pair)) (comparator-hash cdrs (cdr pair))))))

(define (make-list-comparator elements type-test empty? head tail)
  ;; Gives `decide` what is left of two sequences where one ends or they differ.
  (define (at-difference decide)
    (lambda (a b)
      (let loop ((a a) (b b))
        (if (or (empty? a) (empty? b) (not (same? elements (head a) (head b))))
            (decide a b)
            (loop (tail a) (tail b))))))
  (compound (list elements)
            (lambda (value)
              (and (type-test value)
                   (let loop ((rest value))
                     (or (empty? rest)
                         (and (comparator-test-type elements (head rest)) (loop (tail rest)))))))
            (at-difference (lambda (a b) (and (empty? a) (empty? b))))
            (at-difference (lambda (a b)
                             (and (not (empty? b)) (or (empty? a) (less? elements (head a) (head b))))))
            (lambda (value)
              (do ((rest value (tail rest))
                   (code 0 (mix code (comparator-hash elements (head rest)))))
                  ((empty? rest) code)))))

(define (make-vector-comparator elements type-test size element-at)
  (define (difference a b)
    (let loop ((index 0) (end (size a)))
      (and (< index end)
           (if (same? elements (element-at a index) (element-at b index)) (loop (+ index 1) end) index))))
  (compound (list elements)
            (lambda (value)
              (and (type-test value)
                   (let loop ((index (- (size value) 1)))
                     (or (< index 0)
                         (and (comparator-test-type elements (element-at value index)) (loop (- index 1)))))))
            (lambda (a b) (and (= (size a) (size b)) (not (difference a b))))
            (lambda (a b)
              (cond ((not (= (size a) (size b))) (< (size a) (size b)))
                    ((difference a b) => (lambda (at) (less? elements (element-at a at) (element-at b at))))
                    (else #f)))
            (lambda (value)
              (do ((index (- (size value) 1) (- index 1))
                   (code 0 (mix code (comparator-hash elements (element-at value index)))))
                  ((< index 0) code)))))
