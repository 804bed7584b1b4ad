;;; SRFI 14: sets of characters. No set is ever changed, so a name that ends in ! is another for the pure one.
(define-library (srfi 14)
  (export
    ->char-set char-set char-set->list char-set->string char-set-adjoin char-set-any char-set-complement
    char-set-contains? char-set-copy char-set-count char-set-cursor char-set-cursor-next char-set-delete
    char-set-diff+intersection char-set-difference char-set-every char-set-filter char-set-fold
    char-set-for-each char-set-hash char-set-intersection char-set-map char-set-ref char-set-size
    char-set-unfold char-set-union char-set-xor char-set<= char-set= char-set? end-of-char-set?
    list->char-set string->char-set ucs-range->char-set

    (rename char-set-adjoin char-set-adjoin!) (rename char-set-complement char-set-complement!)
    (rename char-set-delete char-set-delete!) (rename char-set-difference char-set-difference!)
    (rename char-set-diff+intersection char-set-diff+intersection!) (rename char-set-filter char-set-filter!)
    (rename char-set-intersection char-set-intersection!) (rename char-set-unfold char-set-unfold!)
    (rename char-set-union char-set-union!) (rename char-set-xor char-set-xor!)
    (rename list->char-set list->char-set!) (rename string->char-set string->char-set!)
    (rename ucs-range->char-set ucs-range->char-set!)

    char-set:ascii char-set:blank char-set:digit char-set:empty char-set:full char-set:graphic
    char-set:hex-digit char-set:iso-control char-set:letter char-set:letter+digit char-set:lower-case
    char-set:printing char-set:punctuation char-set:symbol char-set:title-case char-set:upper-case
    char-set:whitespace)
  (import (scheme base) (srfi 1) (schemecu optional))
  (import-python "schemecu.scheme.builtins.char_sets")
  (begin
    (define (char-set-fold combine seed set) (fold combine seed (members-of 'char-set-fold set)))
    (define (char-set-for-each procedure set) (for-each procedure (members-of 'char-set-for-each set)))
    (define (char-set-map procedure set) (list->char-set (map procedure (members-of 'char-set-map set))))
    (define (char-set-count wanted? set) (count wanted? (members-of 'char-set-count set)))
    (define (char-set-any wanted? set) (any wanted? (members-of 'char-set-any set)))
    (define (char-set-every wanted? set) (every wanted? (members-of 'char-set-every set)))

    (define-optional (char-set-filter wanted? set) ((base char-set:empty))
      (list->char-set (filter wanted? (members-of 'char-set-filter set)) base))

    (define-optional (char-set-unfold stop? char-of successor seed) ((base char-set:empty))
      (list->char-set (unfold stop? char-of successor seed) base))))
