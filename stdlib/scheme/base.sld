;;; The base library of R7RS-small, gathered from the core and from the built-in procedures.
(define-library (scheme base)
  (export
    _ ... => else and begin case cond cond-expand define define-record-type define-syntax define-values
    do guard if include include-ci lambda let let* let*-values let-syntax let-values letrec letrec*
    letrec-syntax or parameterize quasiquote quote set! syntax-error syntax-rules unless unquote
    unquote-splicing when

    apply call-with-current-continuation call-with-values call/cc dynamic-wind error
    error-object-irritants error-object-message error-object? features file-error? for-each
    make-parameter map procedure? raise raise-continuable read-error? string-for-each string-map values
    vector-for-each vector-map with-exception-handler

    boolean=? boolean? eq? equal? eqv? not string->symbol symbol->string symbol=? symbol?

    * + - / < <= = > >= abs ceiling complex? denominator even? exact exact-integer-sqrt exact-integer?
    exact? expt floor floor-quotient floor-remainder floor/ gcd inexact inexact? integer? lcm max min
    modulo negative? number->string number? numerator odd? positive? quotient rational? rationalize
    real? remainder round square string->number truncate truncate-quotient truncate-remainder truncate/
    zero?

    append assoc assq assv caar cadr car cdar cddr cdr cons length list list-copy list-ref list-set!
    list-tail list? make-list member memq memv null? pair? reverse set-car! set-cdr!

    char->integer char<=? char<? char=? char>=? char>? char? integer->char list->string make-string
    string string->list string->utf8 string->vector string-append string-copy string-copy! string-fill!
    string-length string-ref string-set! string<=? string<? string=? string>=? string>? string?
    substring utf8->string vector->string

    list->vector make-vector vector vector->list vector-append vector-copy vector-copy! vector-fill!
    vector-length vector-ref vector-set! vector?

    bytevector bytevector-append bytevector-copy bytevector-copy! bytevector-length bytevector-u8-ref
    bytevector-u8-set! bytevector? make-bytevector

    binary-port? call-with-port char-ready? close-input-port close-output-port close-port
    current-error-port current-input-port current-output-port eof-object eof-object? flush-output-port
    get-output-bytevector get-output-string input-port-open? input-port? newline open-input-bytevector
    open-input-string open-output-bytevector open-output-string output-port-open? output-port? peek-char
    peek-u8 port? read-bytevector read-bytevector! read-char read-line read-string read-u8 textual-port?
    u8-ready? write-bytevector write-char write-string write-u8)
  (import (schemecu core) (schemecu higher-order))
  (import-python "schemecu.scheme.builtins.arithmetic")
  (import-python "schemecu.scheme.builtins.binary_ports")
  (import-python "schemecu.scheme.builtins.chars")
  (import-python "schemecu.scheme.builtins.equivalence")
  (import-python "schemecu.scheme.builtins.inexact")
  (import-python "schemecu.scheme.builtins.input")
  (import-python "schemecu.scheme.builtins.integers")
  (import-python "schemecu.scheme.builtins.lists")
  (import-python "schemecu.scheme.builtins.numbers")
  (import-python "schemecu.scheme.builtins.numeric_vectors")
  (import-python "schemecu.scheme.builtins.output")
  (import-python "schemecu.scheme.builtins.ports")
  (import-python "schemecu.scheme.builtins.strings")
  (import-python "schemecu.scheme.builtins.symbols")
  (import-python "schemecu.scheme.builtins.vectors"))
