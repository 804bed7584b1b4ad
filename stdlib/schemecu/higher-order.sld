;;; Internal: the procedures of (scheme base) that call procedures. They are written in Scheme so that
;;; continuations and deep recursion work through them.
(define-library (schemecu higher-order)
  (export
    assoc call-with-port for-each map member string-for-each string-map vector-for-each vector-map)
  (import (schemecu core))
  (import-python "schemecu.scheme.builtins.arithmetic")
  (import-python "schemecu.scheme.builtins.checks")
  (import-python "schemecu.scheme.builtins.equivalence")
  (import-python "schemecu.scheme.builtins.list_walks")
  (import-python "schemecu.scheme.builtins.lists")
  (import-python "schemecu.scheme.builtins.ports")
  (import-python "schemecu.scheme.builtins.strings")
  (import-python "schemecu.scheme.builtins.vectors")
  (include "higher-order.scm"))
