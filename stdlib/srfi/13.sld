;;; SRFI 13: strings. A name that R7RS has too does what both say, so this may follow (scheme base).
(define-library (srfi 13)
  (export
    list->string make-string string string->list string-append string-copy string-copy! string-fill!
    string-length string-ref string-set! string?

    reverse-list->string string-concatenate string-concatenate-reverse string-drop string-drop-right
    string-hash string-join string-null? string-pad string-pad-right string-replace string-reverse
    string-reverse! string-take string-take-right string-xcopy! xsubstring
    (rename string-ci-hash string-hash-ci) (rename substring substring/shared)
    (rename string-append string-append/shared) (rename string-concatenate string-concatenate/shared)
    (rename string-concatenate-reverse string-concatenate-reverse/shared)

    string-ci< string-ci<= string-ci<> string-ci= string-ci> string-ci>= string-compare string-compare-ci
    string< string<= string<> string= string> string>=

    string-any string-contains string-contains-ci string-count string-delete string-every string-filter
    string-index string-index-right string-prefix-ci? string-prefix-length string-prefix-length-ci
    string-prefix? string-skip string-skip-right string-suffix-ci? string-suffix-length
    string-suffix-length-ci string-suffix? string-tokenize string-trim string-trim-both string-trim-right

    string-downcase string-downcase! string-fold string-fold-right string-for-each string-for-each-index
    string-map string-map! string-tabulate string-titlecase string-titlecase! string-unfold
    string-unfold-right string-upcase string-upcase!

    check-substring-spec kmp-step let-string-start+end make-kmp-restart-vector string-kmp-partial-search
    string-parse-final-start+end string-parse-start+end substring-spec-ok?)
  (import (rename (scheme base) (string-for-each for-each-char) (string-map map-chars))
          (rename (scheme char) (string-downcase downcase) (string-upcase upcase))
          (only (srfi 1) list-tabulate unfold-right)
          (only (srfi 69) string-ci-hash string-hash)
          (srfi 14)
          (schemecu optional))
  (import-python "schemecu.scheme.builtins.checks")
  (import-python "schemecu.scheme.builtins.strings")
  (import-python "schemecu.scheme.builtins.substrings")
  (include "13/searches.scm" "13/maps.scm" "13/low-level.scm"))
