;;; SRFI 143: fixnums, which are Gambit's.
(define-library (srfi 143)
  (export
    fixnum? fx* fx+ fx- fx-greatest fx-least fx-width fxabs fxand fxarithmetic-shift fxarithmetic-shift-left
    fxarithmetic-shift-right fxbit-count fxbit-set? fxeven? fxfirst-set-bit fxif fxior fxlength fxmax fxmin
    fxnegative? fxnot fxodd? fxpositive? fxquotient fxremainder fxsquare fxxor fxzero?
    (rename fx= fx=?) (rename fx< fx<?) (rename fx> fx>?) (rename fx<= fx<=?) (rename fx>= fx>=?)
    (rename exact-integer-sqrt fxsqrt) (rename copy-bit fxcopy-bit) (rename bit-field fxbit-field)
    (rename bit-field-rotate fxbit-field-rotate) (rename bit-field-reverse fxbit-field-reverse)
    fx*/carry fx+/carry fx-/carry fxneg)
  (import (scheme base) (srfi 151))
  (import-python "schemecu.scheme.builtins.fixnums")
  (begin
    (define (fxneg fixnum) (fx- 0 fixnum))

    ;; The fixnum with an integer's low bits, and the carry.
    (define (with-carry integer)
      (let ((carry (arithmetic-shift (- integer fx-least) (- fx-width))))
        (values (- integer (arithmetic-shift carry fx-width)) carry)))

    (define (fx+/carry a b carry) (with-carry (+ a b carry)))
    (define (fx-/carry a b carry) (with-carry (- a b carry)))
    (define (fx*/carry a b carry) (with-carry (+ (* a b) carry)))))
