;; The numerical library. Each family of procedures is a library in numeric/, which loads when it is first used.
(define-library (schemecu numeric)
  (import (schemecu numeric arithmetic))
  (export array+ array- array* array/))
