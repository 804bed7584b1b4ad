;; Kernels, and the device that they run on.
(define-library (schemecu cuda)
  (export define-cuda-kernel cuda-lambda <<< cuda-launch cuda-source
          cuda-load cuda-module cuda-module? cuda-function cuda-global-set! cuda-global-ref
          to-device! to-host! device-name device-kind device-synchronize device-stat collect-garbage
          gpu-time cuda-graph make-cuda-stream cuda-stream? with-cuda-stream
          global-index global-size thread-index block-index block-size grid-size
          shared-vector local-vector sync-threads sync-warp memory-fence
          atomic-add! atomic-min! atomic-max! atomic-exchange! atomic-compare-and-swap!
          warp-shuffle warp-shuffle-down warp-shuffle-up warp-shuffle-xor warp-ballot
          random-at wrap-integer ->f32 ->f64 ->s8 ->s16 ->s32 ->s64 ->u8 ->u16 ->u32 ->u64
          ->f16 ->bf16 ->c64 ->c128 conjugate)
  (import (scheme base) (scheme cxr) (schemecu syntax) (schemecu intrinsics))
  (import-python "schemecu.launch.definitions")
  (import-python "schemecu.launch.controls")
  (import-python "schemecu.launch.garbage")
  (import-python "schemecu.launch.modules")
  (include "cuda/kernels.scm" "cuda/scopes.scm"))
