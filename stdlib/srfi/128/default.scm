;;; The default comparator, and those of the standard types.

(define (hash-of who kind? wanted value)
  (if (kind? value) (hash value) (wrong-type who wanted value)))

(define (boolean-hash value) (hash-of 'boolean-hash boolean? "a boolean" value))
(define (char-hash value) (hash-of 'char-hash char? "a character" value))
(define (symbol-hash value) (hash-of 'symbol-hash symbol? "a symbol" value))
(define (char-ci-hash char) (hash (char-foldcase char)))

;; Numbers that are = hash alike.
(define (number-hash number)
  (cond ((rational? number) (hash (exact number)))
        ((real? number) (hash number))
        ((not (number? number)) (wrong-type 'number-hash "a number" number))
        ((zero? (imag-part number)) (number-hash (real-part number)))
        (else (mix (number-hash (real-part number)) (number-hash (imag-part number))))))

(define (number<? a b)
  (if (= (real-part a) (real-part b)) (< (imag-part a) (imag-part b)) (< (real-part a) (real-part b))))

;; The types that `comparator-register-default!` has added, oldest first.
(define registered '())

(define (comparator-register-default! comparator)
  (unless (comparator? comparator) (wrong-type 'comparator-register-default! "a comparator" comparator))
  (set! registered (append registered (list comparator))))

;; Values of different types are in the order of these numbers.
(define (type-rank value)
  (cond ((null? value) 0)
        ((pair? value) 1)
        ((boolean? value) 2)
        ((char? value) 3)
        ((string? value) 4)
        ((symbol? value) 5)
        ((number? value) 6)
        ((vector? value) 7)
        ((bytevector? value) 8)
        (else (do ((rest registered (cdr rest))
                   (rank 9 (+ rank 1)))
                  ((or (null? rest) (comparator-test-type (car rest) value)) rank)))))

(define (comparator-of-rank rank)
  (let ((beyond (- rank (vector-length standard-types))))
    (cond ((< beyond 0) (vector-ref standard-types rank))
          ((< beyond (length registered)) (list-ref registered beyond))
          (else other-types))))

(define (default=? a b)
  (let ((rank (type-rank a)))
    (and (= rank (type-rank b)) (same? (comparator-of-rank rank) a b))))

(define (default<? a b)
  (let ((rank (type-rank a))
        (other-rank (type-rank b)))
    (if (= rank other-rank) (less? (comparator-of-rank rank) a b) (< rank other-rank))))

(define (default-hash value) (comparator-hash (comparator-of-rank (type-rank value)) value))

(define default-comparator (make-comparator #t default=? default<? default-hash))
(define eq-comparator (make-comparator #t eq? default<? default-hash))
(define eqv-comparator (make-comparator #t eqv? default<? default-hash))
(define equal-comparator (make-comparator #t equal? default<? default-hash))

(define (make-default-comparator) default-comparator)
(define (make-eq-comparator) eq-comparator)
(define (make-eqv-comparator) eqv-comparator)
(define (make-equal-comparator) equal-comparator)

(define boolean-comparator (make-comparator boolean? eq? (lambda (a b) (and (not a) b)) boolean-hash))
(define real-comparator (make-comparator real? = < number-hash))
(define char-comparator (make-comparator char? char=? char<? char-hash))
(define char-ci-comparator (make-comparator char? char-ci=? char-ci<? char-ci-hash))
(define string-comparator (make-comparator string? string=? string<? string-hash))
(define string-ci-comparator (make-comparator string? string-ci=? string-ci<? string-ci-hash))
(define pair-comparator (make-pair-comparator default-comparator default-comparator))
(define list-comparator (make-list-comparator default-comparator list? null? car cdr))
(define vector-comparator (make-vector-comparator default-comparator vector? vector-length vector-ref))

(define standard-types
  (vector (make-comparator null? eq? (lambda (a b) #f) hash)
          pair-comparator
          boolean-comparator
          char-comparator
          string-comparator
          (make-comparator symbol? eq? (lambda (a b) (string<? (symbol->string a) (symbol->string b))) hash)
          (make-comparator number? = number<? number-hash)
          vector-comparator
          (make-vector-comparator real-comparator bytevector? bytevector-length bytevector-u8-ref)))

(define other-types
  (make-comparator #t
                   equal?
                   (lambda (a b)
                     (and (not (equal? a b))
                          (error "the default comparator needs comparator-register-default! to order" a b)))
                   hash))
