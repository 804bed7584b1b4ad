;;; Tables, which the procedures of SRFI 69 take too.
(define-library (gambit table)
  (export
    make-table list->table (rename hash-table? table?) table-ref table-set! table-length table-copy
    table->list table-for-each table-search table-merge table-merge!
    (rename hash equal?-hash) (rename hash-by-identity eq?-hash) (rename hash-by-identity eqv?-hash)
    (rename hash-by-identity symbol-hash) (rename hash-by-identity keyword-hash)
    (rename string-hash string=?-hash) (rename string-ci-hash string-ci=?-hash)
    object->serial-number serial-number->object)
  (import (scheme base) (scheme case-lambda) (srfi 69))
  (import-python "schemecu.scheme.builtins.checks")
  (import-python "schemecu.scheme.builtins.tables")
  (include "table.scm"))
