;;; SRFI 27: sources of random numbers.
(define-library (srfi 27)
  (export
    default-random-source make-random-source random-integer random-real random-source-make-integers
    random-source-make-reals random-source-pseudo-randomize! random-source-randomize!
    random-source-state-ref random-source-state-set! random-source?)
  (import-python "schemecu.scheme.builtins.randomness"))
