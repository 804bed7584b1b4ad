(define (integer-sqrt square)
  (let-values (((root excess) (exact-integer-sqrt square))) root))

;; Newton's method, which from above falls until it reaches the root.
(define (integer-nth-root power degree)
  (check-natural 'integer-nth-root power)
  (unless (and (exact-integer? degree) (positive? degree))
    (wrong-type 'integer-nth-root "a positive exact integer as the degree" degree))
  (if (>= degree (integer-length power))
      (min power 1)
      (let refine ((root (arithmetic-shift 2 (quotient (integer-length power) degree))))
        (let ((next (quotient (+ (* (- degree 1) root) (quotient power (expt root (- degree 1)))) degree)))
          (if (< next root) (refine next) root)))))

(define (##ratnum? value) (and (rational? value) (exact? value) (not (integer? value))))
(define (##cpxnum? value) (and (number? value) (not (real? value))))

(define (random-u8vector length)
  (u8vector-unfold (lambda (index state) (values (random-integer 256) state)) length #f))

(define (random-f64vector length)
  (f64vector-unfold (lambda (index state) (values (random-real) state)) length #f))

;; Each division is the floor's, or the next multiple's where `upward?` holds.
(define-syntax define-division
  (syntax-rules ()
    ((_ (both quotient remainder) (low excess divisor) upward?)
     (begin
       (define (both dividend divisor)
         (let-values (((low excess) (floor/ dividend divisor)))
           (if upward? (values (+ low 1) (- excess divisor)) (values low excess))))
       (define (quotient dividend divisor) (let-values (((q r) (both dividend divisor))) q))
       (define (remainder dividend divisor) (let-values (((q r) (both dividend divisor))) r))))))

(define-division (ceiling/ ceiling-quotient ceiling-remainder) (low excess divisor)
  (not (zero? excess)))
(define-division (euclidean/ euclidean-quotient euclidean-remainder) (low excess divisor)
  (negative? excess))
(define-division (round/ round-quotient round-remainder) (low excess divisor)
  (if (= (* 2 excess) divisor) (odd? low) (> (abs (* 2 excess)) (abs divisor))))
(define-division (balanced/ balanced-quotient balanced-remainder) (low excess divisor)
  (if (= (* 2 excess) divisor) (positive? divisor) (> (abs (* 2 excess)) (abs divisor))))

(define (bitwise-merge mask zeros ones) (bitwise-if mask ones zeros))

(define (extract-bit-field size start bits) (bit-field bits start (+ start size)))
(define (test-bit-field? size start bits) (bit-field-any? bits start (+ start size)))
(define (clear-bit-field size start bits) (bit-field-clear bits start (+ start size)))
(define (replace-bit-field size start field bits) (bit-field-replace bits field start (+ start size)))
(define (copy-bit-field size start from to) (bit-field-replace-same to from start (+ start size)))
