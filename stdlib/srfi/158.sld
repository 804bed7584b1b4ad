;;; SRFI 158: generators and accumulators.
(define-library (srfi 158)
  (export
    bytevector->generator circular-generator generator list->generator make-coroutine-generator
    make-for-each-generator make-iota-generator make-range-generator make-unfold-generator
    reverse-vector->generator string->generator vector->generator

    gappend gcombine gcons* gdelete gdelete-neighbor-dups gdrop gdrop-while gfilter gflatten ggroup gindex
    gmap gmerge gremove gselect gstate-filter gtake gtake-while

    generator->list generator->reverse-list generator->string generator->vector generator->vector!
    generator-any generator-count generator-every generator-find generator-fold generator-for-each
    generator-map->list generator-unfold

    bytevector-accumulator bytevector-accumulator! count-accumulator list-accumulator make-accumulator
    product-accumulator reverse-list-accumulator reverse-vector-accumulator string-accumulator
    sum-accumulator vector-accumulator vector-accumulator!)
  (import (scheme base) (only (srfi 1) any circular-list drop-right last split-at) (schemecu optional))
  (import-python "schemecu.scheme.builtins.checks")
  (import-python "schemecu.scheme.builtins.strings")
  (include "158/generators.scm" "158/consumers.scm"))
