;; Immutable arrays, whose operations are delayed and fused into kernels.
(define-library (schemecu array)
  (export array-generate array-iota array-fill list->array vector->array
          array? array-shape array-rank array-size array-type array-ref array->list array->vector array-force
          array-map array-cast array-stencil
          array-reshape array-transpose array-replicate array-expand array-row array-slice
          array-append array-concatenate array-reverse
          array-fold array-fold-all array-sum array-scan array-prescan array-fold-left array-scan-left
          array-filter array-gather array-scatter array-sort array-sort-indices
          ragged-array ragged-array? array-split list->ragged-array array-lengths array-flatten array-rows array-stack
          array-compile array-plan)
  (import (only (scheme base) begin define newline write-string))
  (import-python "schemecu.arrays.compiled.procedure")
  (import-python "schemecu.arrays.primitives.ragged")
  (import-python "schemecu.arrays.primitives")
  (import-python "schemecu.arrays.report")
  (begin
    (define (array-plan thunk)
      (write-string (plan-text thunk))
      (newline))))
