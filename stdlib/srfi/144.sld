;;; SRFI 144: flonums. What Gambit's operations do already, they do here under SRFI 144's names.
(define-library (srfi 144)
  (export
    fl-e fl-1/e fl-e-2 fl-e-pi/4 fl-log2-e fl-log10-e fl-log-2 fl-1/log-2 fl-log-3 fl-log-pi fl-log-10
    fl-1/log-10 fl-pi fl-1/pi fl-2pi fl-pi/2 fl-pi/4 fl-pi-squared fl-degree fl-2/pi fl-2/sqrt-pi fl-sqrt-2
    fl-sqrt-3 fl-sqrt-5 fl-sqrt-10 fl-1/sqrt-2 fl-cbrt-2 fl-cbrt-3 fl-4thrt-2 fl-phi fl-log-phi fl-1/log-phi
    fl-euler fl-e-euler fl-sin-1 fl-cos-1 fl-gamma-1/2 fl-gamma-1/3 fl-gamma-2/3 fl-greatest fl-least
    fl-epsilon fl-fast-fl+* fl-integer-exponent-zero fl-integer-exponent-nan

    fl* fl+ fl+* fl- fl/ flabs flacos flacosh flasin flasinh flatan flatanh flceiling flcopysign flcos flcosh
    fleven? flexp flexpt flfinite? flfloor flhypot flinfinite? flinteger? fllog flnan? flnegative? flodd?
    flonum? flpositive? flround flsin flsinh flsqrt flsquare fltan fltanh fltruncate flzero?
    (rename fl= fl=?) (rename fl< fl<?) (rename fl> fl>?) (rename fl<= fl<=?) (rename fl>= fl>=?)
    (rename flexpm1 flexp-1) (rename fllog1p fllog1+) (rename flilogb flinteger-exponent)
    (rename flscalbn make-flonum) (rename cbrt flcbrt) (rename erf flerf) (rename erfc flerfc)
    (rename gamma flgamma)

    flabsdiff fladjacent fldenominator fldenormalized? flexp2 flexponent flfirst-bessel flinteger-fraction
    fllog10 fllog2 flloggamma flmax flmin flnormalized-fraction-exponent flnormalized? flnumerator flonum
    flposdiff flquotient flremainder flremquo flsecond-bessel flsgn flsign-bit flunordered? make-fllog-base
    (rename flsign-bit sign-bit))
  (import (scheme base)
          (only (srfi 1) fold)
          (rename (except (gambit flonum) flmax flmin)
                  (flnumerator finite-numerator) (fldenominator finite-denominator))
          (only (schemecu numeric functions) cbrt erf erfc gamma log-gamma))
  (import-python "schemecu.scheme.builtins.c_math")
  (import-python "schemecu.scheme.builtins.checks")
  (include "144/constants.scm" "144/procedures.scm"))
