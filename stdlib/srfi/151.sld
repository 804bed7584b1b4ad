;;; SRFI 151: bitwise operations.
(define-library (srfi 151)
  (export
    any-bit-set? arithmetic-shift bit-count bit-field bit-field-any? bit-field-clear bit-field-every?
    bit-field-replace bit-field-replace-same bit-field-reverse bit-field-rotate bit-field-set bit-set?
    bit-swap bits bits->list bits->vector bitwise-and bitwise-andc1 bitwise-andc2 bitwise-eqv
    bitwise-fold bitwise-for-each bitwise-if bitwise-ior bitwise-nand bitwise-nor bitwise-not
    bitwise-orc1 bitwise-orc2 bitwise-unfold bitwise-xor copy-bit every-bit-set? first-set-bit
    integer-length list->bits make-bitwise-generator vector->bits)
  (import (scheme base))
  (import-python "schemecu.scheme.builtins.bitwise")
  (begin
    (define (bitwise-fold combine seed integer)
      (do ((count (integer-length integer))
           (index 0 (+ index 1))
           (state seed (combine (bit-set? index integer) state)))
          ((= index count) state)))

    (define (bitwise-for-each procedure integer)
      (do ((count (integer-length integer))
           (index 0 (+ index 1)))
          ((= index count))
        (procedure (bit-set? index integer))))

    (define (bitwise-unfold stop? bit-of successor seed)
      (do ((state seed (successor state))
           (booleans '() (cons (and (bit-of state) #t) booleans)))
          ((stop? state) (list->bits (reverse booleans)))))

    (define (make-bitwise-generator integer)
      (let ((index -1))
        (lambda ()
          (set! index (+ index 1))
          (bit-set? index integer))))))
