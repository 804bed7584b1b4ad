;; Extensible sparse functional arrays: persistent arrays whose operations cost the same whatever the history.
;; The indices and the tree of versions are on the device (cuda_kernels/esfa.cu), and the values on the host.
(define-library (schemecu esfa)
  (export make-esfa esfa? esfa-array? esfa-empty esfa-cells esfa-cells-used
          esfa-update esfa-lookup esfa-delete! esfa-run!
          esfa-min-index esfa-max-index esfa-next-index esfa-previous-index)
  (import (scheme base) (scheme case-lambda) (scheme cxr) (srfi 4)
          (schemecu cuda) (only (schemecu ffi) make-will))
  (include "esfa/machines.scm" "esfa/batches.scm" "esfa/operations.scm"))
