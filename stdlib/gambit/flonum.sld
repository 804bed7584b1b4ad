;;; Operations on doubles.
(define-library (gambit flonum)
  (export
    flonum? fixnum->flonum (rename flonum->fixnum ##flonum->fixnum)
    (rename flonum->fixnum ##flonum->exact-int)
    fl+ fl- fl* fl/ fl+* flabs flsquare flmin flmax flcopysign
    fl= fl< fl> fl<= fl>= flzero? flpositive? flnegative? flodd? fleven? ##flodd? ##fleven?
    flinteger? flfinite? flinfinite? flnan?
    flfloor flceiling flround fltruncate flnumerator fldenominator flscalbn flilogb
    flsqrt flhypot flexpt flexp flexpm1 fllog fllog1p
    flsin flcos fltan flasin flacos flatan flsinh flcosh fltanh flasinh flacosh flatanh)
  (import-python "schemecu.scheme.builtins.flonums"))
