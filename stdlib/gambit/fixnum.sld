;;; Operations on integers of 62 bits.
(define-library (gambit fixnum)
  (export
    fixnum? fx+ fx- fx* fxabs fxsquare fxquotient fxremainder fxmodulo fxmin fxmax
    fx= fx< fx> fx<= fx>= fxzero? fxpositive? fxnegative? fxodd? fxeven?
    fxnot fxand fxior fxxor fxeqv fxnand fxnor fxandc1 fxandc2 fxorc1 fxorc2 fxif
    fxbit-count fxlength fxbit-set? fxfirst-set-bit (rename fxfirst-set-bit fxfirst-bit-set)
    fxarithmetic-shift fxarithmetic-shift-left fxarithmetic-shift-right
    fxwrap+ fxwrap- fxwrap* fxwrapabs fxwrapsquare fxwrapquotient
    fxwraparithmetic-shift fxwraparithmetic-shift-left fxwraplogical-shift-right

    (rename bignum? ##bignum?) ##fixnum-width ##least-fixnum ##greatest-fixnum
    (rename fx-least ##min-fixnum) (rename fx-greatest ##max-fixnum)
    ##fx+? ##fx-? ##fx*? ##fxabs? ##fxsquare?
    ##fxarithmetic-shift? ##fxarithmetic-shift-left? ##fxarithmetic-shift-right?
    ##fxwraparithmetic-shift? ##fxwraparithmetic-shift-left? ##fxwraplogical-shift-right?)
  (import (schemecu core))
  (import-python "schemecu.scheme.builtins.fixnums")
  (begin
    (define (##fixnum-width) fx-width)
    (define (##least-fixnum) fx-least)
    (define (##greatest-fixnum) fx-greatest)))
