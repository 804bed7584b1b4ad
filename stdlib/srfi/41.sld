;;; SRFI 41: streams.
(define-library (srfi 41)
  (export
    stream-car stream-cdr stream-cons stream-lambda stream-null stream-null? stream-pair? stream?

    define-stream list->stream port->stream stream stream->list stream-append stream-concat
    stream-constant stream-drop stream-drop-while stream-filter stream-fold stream-for-each stream-from
    stream-iterate stream-length stream-let stream-map stream-match stream-of stream-range stream-ref
    stream-reverse stream-scan stream-take stream-take-while stream-unfold stream-unfolds stream-zip)
  (import (scheme base) (scheme case-lambda) (scheme lazy) (only (srfi 1) every) (schemecu optional))
  (import-python "schemecu.scheme.builtins.checks")
  (import-python "schemecu.scheme.runtime.records")
  (include "41/syntax.scm" "41/procedures.scm"))
