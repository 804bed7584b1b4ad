;;; SRFI 128: comparators, with the ready-made ones of SRFI 162.
(define-library (srfi 128)
  (export
    <=? <? =? >=? >? comparator-check-type comparator-equality-predicate comparator-hash
    comparator-hash-function comparator-hashable? comparator-if<=> comparator-ordered?
    comparator-ordering-predicate comparator-register-default! comparator-test-type
    comparator-type-test-predicate comparator? make-comparator make-default-comparator make-eq-comparator
    make-equal-comparator make-eqv-comparator make-list-comparator make-pair-comparator
    make-vector-comparator

    boolean-hash char-ci-hash char-hash default-hash hash-bound hash-salt number-hash string-ci-hash
    string-hash symbol-hash

    boolean-comparator char-ci-comparator char-comparator comparator-max comparator-max-in-list
    comparator-min comparator-min-in-list default-comparator eq-comparator equal-comparator
    eqv-comparator list-comparator pair-comparator real-comparator string-ci-comparator string-comparator
    vector-comparator)
  (import (scheme base) (scheme char) (scheme complex) (only (srfi 1) every fold)
          (only (srfi 69) hash string-ci-hash string-hash))
  (import-python "schemecu.scheme.builtins.checks")
  (import-python "schemecu.scheme.runtime.records")
  (include "128/comparators.scm" "128/default.scm"))
