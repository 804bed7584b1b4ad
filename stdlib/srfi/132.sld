;;; SRFI 132: sorting. Every sort here is stable.
(define-library (srfi 132)
  (export
    list-delete-neighbor-dups list-delete-neighbor-dups! list-merge list-merge! list-sort list-sort!
    list-sorted? list-stable-sort list-stable-sort! vector-delete-neighbor-dups
    vector-delete-neighbor-dups! vector-find-median vector-find-median! vector-merge vector-merge!
    vector-select! vector-separate! vector-sort vector-sort! vector-sorted? vector-stable-sort
    vector-stable-sort!)
  (import (scheme base))
  (import-python "schemecu.scheme.builtins.checks")
  (import-python "schemecu.scheme.builtins.list_walks")
  (import-python "schemecu.scheme.builtins.sorting")
  (include "132.scm"))
