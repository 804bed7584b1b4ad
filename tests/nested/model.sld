(define-library (model)
  (export array-generate array-iota array-fill list->array vector->array list->ragged-array ragged-array
          array? array-shape array-rank array-size array-ref array->list array->vector array-force
          array-map array-stencil array-reshape array-transpose array-replicate array-row array-slice
          array-append array-reverse array-fold array-scan array-prescan array-fold-all array-sum
          array-fold-left array-scan-left
          array-filter array-gather array-scatter array-sort array-sort-indices
          array-split array-lengths array-flatten array-rows array-stack)
  (import (scheme base) (only (srfi 132) list-sort))
  (include "model.scm"))
