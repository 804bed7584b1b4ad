;; The numerical library. Each family of procedures is a library in numeric/, which loads when it is first used.
(define-library (schemecu numeric)
  (import (schemecu numeric arithmetic))
  (export array+ array- array* array/)

  (import (schemecu numeric transforms))
  (export array-fft array-ifft array-rfft array-irfft array-fft-frequencies)

  (import (schemecu numeric shapes))
  (export array-roll array-pad array-linspace)

  (import (schemecu numeric statistics))
  (export array-mean array-variance array-min array-max array-argmin array-argmax array-any array-every)

  (import (schemecu numeric data))
  (export array-quantile array-median array-histogram array-unique array-search-sorted array-group)

  (import (schemecu numeric products))
  (export array-dot array-matmul array-einsum)

  (import (schemecu numeric random))
  (export array-random array-random-normal array-random-integers array-random-permutation random-normal-at)

  (import (only (schemecu array) array-sum array-expand array-concatenate))
  (export array-sum array-expand array-concatenate)

  (import (schemecu numeric solvers))
  (export array-solve array-least-squares array-cholesky array-qr array-eigh array-svd)

  (import (schemecu numeric vectors) (schemecu intrinsics))
  (export ->f16 ->bf16 ->c64 ->c128 conjugate)
  (include-library-declarations "numeric/vector-exports.scm")

  (import (schemecu numeric mutable))
  (export make-mutable-array array->mutable mutable-array? array-set! array-copy! array-view
          s8vector-view s16vector-view s32vector-view s64vector-view
          u8vector-view u16vector-view u32vector-view u64vector-view f32vector-view f64vector-view
          f16vector-view bf16vector-view c64vector-view c128vector-view)

  (import (schemecu numeric functions))
  (export pi sinh cosh tanh asinh acosh atanh erf erfc gamma log-gamma log1p expm1 hypot cbrt fma copysign))
