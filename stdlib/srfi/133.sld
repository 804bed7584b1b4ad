;;; SRFI 133: vectors. The names that (scheme base) has too are the same procedures.
(define-library (srfi 133)
  (export
    list->vector make-vector string->vector vector vector->list vector->string vector-append vector-copy
    vector-copy! vector-fill! vector-for-each vector-length vector-map vector-ref vector-set! vector?

    reverse-list->vector reverse-vector->list vector-any vector-append-subvectors vector-binary-search
    vector-concatenate vector-count vector-cumulate vector-empty? vector-every vector-fold
    vector-fold-right vector-index vector-index-right vector-map! vector-partition vector-reverse!
    vector-reverse-copy vector-reverse-copy! vector-skip vector-skip-right vector-swap! vector-unfold
    vector-unfold! vector-unfold-right vector-unfold-right! vector=)
  (import (scheme base) (only (srfi 1) every partition) (schemecu optional))
  (import-python "schemecu.scheme.builtins.checks")
  (import-python "schemecu.scheme.builtins.list_walks")
  (include "133.scm"))
