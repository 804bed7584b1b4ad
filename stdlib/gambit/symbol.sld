;;; Keywords, which here are the symbols that end in a colon, and uninterned symbols.
(define-library (gambit symbol)
  (export
    keyword? keyword->string string->keyword string->uninterned-keyword uninterned-keyword?
    (rename plain-symbol? symbol?) string->uninterned-symbol uninterned-symbol? ##symbol-append)
  (import-python "schemecu.scheme.builtins.keywords"))
