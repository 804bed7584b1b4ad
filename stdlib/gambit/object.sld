;;; Data as bytes, and objects that C keeps. Nothing moves here, so every object is still.
(define-library (gambit object)
  (export
    object->u8vector u8vector->object ##mutable? ##still-copy
    ##still-obj-refcount-inc! ##still-obj-refcount-dec!)
  (import-python "schemecu.ffi.still_objects")
  (import-python "schemecu.scheme.builtins.serialization"))
