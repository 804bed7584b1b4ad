;;; SRFI 125: intermediate hash tables. They are SRFI 69's tables, with more procedures and other arguments.
(define-library (srfi 125)
  (export
    alist->hash-table hash-table hash-table-clear! hash-table-copy hash-table-count hash-table-delete!
    hash-table-difference! hash-table-empty-copy hash-table-empty? hash-table-entries hash-table-find
    hash-table-fold hash-table-for-each hash-table-intern! hash-table-intersection! hash-table-map
    hash-table-map! hash-table-map->list hash-table-mutable? hash-table-pop! hash-table-prune!
    hash-table-ref hash-table-set! hash-table-unfold hash-table-union! hash-table-update! hash-table-xor!
    hash-table=? make-hash-table
    (rename hash-table-exists? hash-table-contains?) (rename hash-table-for-each hash-table-walk)
    (rename hash-table-union! hash-table-merge!)

    hash hash-by-identity hash-table->alist hash-table-equivalence-function hash-table-exists?
    hash-table-hash-function hash-table-keys hash-table-ref/default hash-table-size
    hash-table-update!/default hash-table-values hash-table? string-ci-hash string-hash)
  (import-python "schemecu.scheme.builtins.checks")
  (import-python "schemecu.scheme.builtins.hash_tables")
  (import (scheme base) (scheme case-lambda) (only (srfi 1) any count every) (srfi 128)
          (rename (srfi 69)
                  (hash-table-copy copy-table) (hash-table-delete! delete!) (hash-table-fold fold-table)
                  (hash-table-set! store!) (hash-table-walk walk)))
  (include "125.scm"))
