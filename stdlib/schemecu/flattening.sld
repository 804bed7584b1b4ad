;;; Internal: the less common cases of the array operations inside a flattened procedure, in terms of the
;;; common ones.
;;; These procedures never run on the host: they are flattened along with the code that uses them.
(define-library (schemecu flattening)
  (export fill-with-arrays cast-each stencil-by-index split-by-scan stack-if-alike stack-from-within
          filter-by-flags vector-of-flattened drift-of-arrays rounding-slack-of-arrays
          fold-left-each scan-left-each fold-left-last-axis scan-left-last-axis fold-left-by-halves scan-left-by-halves
          fold-flattened fold-each scan-each prescan-each sort-each sort-indices-each
          fold-last-axis scan-last-axis prescan-last-axis sort-last-axis sort-indices-last-axis
          fold-along fold-left-along sum-along count-true scan-along prescan-along scan-left-along
          sort-along sort-indices-along
          fold-by-halves scan-by-halves prescan-by-halves scatter-rows scatter-by-sorting
          map-by-index filter-by-index remove-by-index
          append-map-by-appending filter-map-by-appending fold-right-by-recursion
          apply-by-folding reduce-by-folding apply-extreme apply-by-halves apply-append apply-ragged-array)
  (import (scheme base) (only (srfi 1) list-tabulate take) (schemecu array) (schemecu array axes))
  (import-python "schemecu.arrays.nested.library")
  (include "flattening.scm"))
