;;; The names of the fifth report.
(define-library (scheme r5rs)
  (export
    _ ... => else and begin case cond define define-syntax delay do if lambda let let* let-syntax letrec
    letrec-syntax or quasiquote quote set! syntax-rules unquote unquote-splicing

    apply boolean? call-with-current-continuation call-with-values dynamic-wind eq? equal? eqv? eval
    for-each force interaction-environment load map not null-environment procedure?
    scheme-report-environment string->symbol symbol->string symbol? values

    * + - / < <= = > >= abs acos angle asin atan ceiling complex? cos denominator even? exact->inexact
    exact? exp expt floor gcd imag-part inexact->exact inexact? integer? lcm log magnitude make-polar
    make-rectangular max min modulo negative? number->string number? numerator odd? positive? quotient
    rational? rationalize real-part real? remainder round sin sqrt string->number tan truncate zero?

    append assoc assq assv cons length list list-ref list-tail list? member memq memv null? pair?
    reverse set-car! set-cdr! car cdr caar cadr cdar cddr caaar caadr cadar caddr cdaar cdadr cddar
    cdddr caaaar caaadr caadar caaddr cadaar cadadr caddar cadddr cdaaar cdaadr cdadar cdaddr cddaar
    cddadr cdddar cddddr

    char->integer char-alphabetic? char-ci<=? char-ci<? char-ci=? char-ci>=? char-ci>? char-downcase
    char-lower-case? char-numeric? char-upcase char-upper-case? char-whitespace? char<=? char<? char=?
    char>=? char>? char? integer->char list->string make-string string string->list string-append
    string-ci<=? string-ci<? string-ci=? string-ci>=? string-ci>? string-copy string-fill! string-length
    string-ref string-set! string<=? string<? string=? string>=? string>? string? substring

    list->vector make-vector vector vector->list vector-fill! vector-length vector-ref vector-set!
    vector?

    call-with-input-file call-with-output-file char-ready? close-input-port close-output-port
    current-input-port current-output-port display eof-object? input-port? newline open-input-file
    open-output-file output-port? peek-char read read-char with-input-from-file with-output-to-file
    write write-char)
  (import (rename (scheme base) (exact inexact->exact) (inexact exact->inexact))
          (scheme char) (scheme complex) (scheme cxr) (scheme eval) (scheme file) (scheme inexact)
          (scheme lazy) (scheme load) (scheme read) (scheme repl) (scheme write)
          (only (schemecu core) null-environment scheme-report-environment)))
