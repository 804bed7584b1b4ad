;;; The part of SRFI 13 that Gambit has without an import.
(define-library (gambit string)
  (export
    string-contains string-contains-ci string-prefix? string-prefix-ci? string-suffix? string-suffix-ci?
    string-prefix-length string-prefix-length-ci string-suffix-length string-suffix-length-ci)
  (import (srfi 13)))
