;; Internal: what device code can use beyond the standard procedures. (schemecu cuda) exports them all.
(define-library (schemecu intrinsics)
  (export scheme-kernel-body
          global-index global-size thread-index block-index block-size grid-size
          shared-vector local-vector sync-threads sync-warp memory-fence
          atomic-add! atomic-min! atomic-max! atomic-exchange! atomic-compare-and-swap!
          warp-shuffle warp-shuffle-down warp-shuffle-up warp-shuffle-xor warp-ballot
          random-at wrap-integer ->f32 ->f64 ->s8 ->s16 ->s32 ->s64 ->u8 ->u16 ->u32 ->u64
          ->f16 ->bf16 ->c64 ->c128 conjugate)
  (import-python "schemecu.scheme.builtins.inexact")
  (import-python "schemecu.offload.intrinsics")
  (import-python "schemecu.offload.kernel_body"))
