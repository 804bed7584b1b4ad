;;; Integer roots and divisions, and fields of bits as SRFI 33 orders their operands.
(define-library (gambit number)
  (export
    integer-sqrt integer-nth-root conjugate ##ratnum? ##cpxnum? random-u8vector random-f64vector
    ceiling/ ceiling-quotient ceiling-remainder round/ round-quotient round-remainder
    euclidean/ euclidean-quotient euclidean-remainder balanced/ balanced-quotient balanced-remainder
    bitwise-merge (rename first-set-bit first-bit-set)
    (rename any-bit-set? any-bits-set?) (rename every-bit-set? all-bits-set?)
    extract-bit-field test-bit-field? clear-bit-field replace-bit-field copy-bit-field)
  (import (scheme base) (srfi 4) (srfi 27) (srfi 151))
  (import-python "schemecu.scheme.builtins.checks")
  (import-python "schemecu.scheme.builtins.inexact")
  (include "number.scm"))
