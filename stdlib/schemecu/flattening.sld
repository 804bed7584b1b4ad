;;; Internal: the less common cases of the array operations inside a flattened procedure, in terms of the
;;; common ones.
;;; These procedures never run on the host: they are flattened along with the code that uses them.
(define-library (schemecu flattening)
  (export each-cast split-by-scan stack-if-alike stack-from-within filter-by-flags
          drift-of-arrays rounding-slack-of-arrays
          flattened-fold each-fold each-fold-left each-scan each-prescan each-scan-left
          each-sum each-sort each-sort-indices
          last-axis-scan last-axis-prescan last-axis-scan-left last-axis-sort last-axis-sort-indices
          halving-fold halving-fold-left halving-scan halving-prescan halving-scan-left
          wary-fold wary-scan wary-prescan
          scatter-rows scatter-by-sorting
          filter-by-index remove-by-index append-map-by-appending filter-map-by-appending
          recursive-fold recursive-fold-right recursive-reduce recursive-count recursive-for-each
          apply-by-halves apply-append apply-ragged-array)
  (import (scheme base) (only (srfi 1) take) (schemecu array))
  (import-python "schemecu.arrays.tracing.library")
  (include "flattening.scm"))
