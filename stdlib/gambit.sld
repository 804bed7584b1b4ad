;;; All of Gambit's language that schemecu has. As in Gambit, that includes R7RS.
(define-library (gambit)
  (re-export
    (scheme base) (scheme case-lambda) (scheme char) (scheme complex) (scheme cxr) (scheme eval)
    (scheme file) (scheme inexact) (scheme lazy) (scheme load) (scheme process-context) (scheme read)
    (scheme repl) (scheme time) (scheme write) (scheme r5rs)
    (srfi 4) (srfi 8) (srfi 27) (srfi 151)
    (schemecu extras) (schemecu ffi) (only (schemecu macros) define-macro gensym) (schemecu time)
    (only (schemecu numeric functions) sinh cosh tanh asinh acosh atanh)
    (gambit control) (gambit exception) (gambit file) (gambit fixnum) (gambit flonum) (gambit list)
    (gambit number) (gambit object) (gambit os) (gambit port) (gambit record) (gambit string)
    (gambit symbol) (gambit syntax) (gambit table) (gambit thread) (gambit vector)))
