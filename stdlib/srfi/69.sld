;;; SRFI 69: hash tables.
(define-library (srfi 69)
  (export
    alist->hash-table hash hash-by-identity hash-table->alist hash-table-copy hash-table-delete!
    hash-table-equivalence-function hash-table-exists? hash-table-fold hash-table-hash-function
    hash-table-keys hash-table-merge! hash-table-ref hash-table-ref/default hash-table-set!
    hash-table-size hash-table-update! hash-table-update!/default hash-table-values hash-table-walk
    hash-table? make-hash-table string-ci-hash string-hash)
  (import (scheme base) (scheme case-lambda))
  (import-python "schemecu.scheme.builtins.checks")
  (import-python "schemecu.scheme.builtins.hash_tables")
  (include "69.scm"))
