;; Kernels, and the device that they run on.
(define-library (schemecu cuda)
  (export define-cuda-kernel cuda-lambda <<< cuda-launch cuda-source
          cuda-load cuda-module cuda-module? cuda-function cuda-global-set! cuda-global-ref
          to-device! to-host! device-name device-kind device-synchronize device-stat collect-garbage
          gpu-time cuda-graph make-cuda-stream cuda-stream? with-cuda-stream)
  (import (scheme base) (scheme cxr) (schemecu syntax))
  (import-python "schemecu.launch.definitions")
  (import-python "schemecu.launch.controls")
  (import-python "schemecu.launch.modules")
  (include "cuda/kernels.scm" "cuda/scopes.scm"))
