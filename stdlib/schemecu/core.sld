;;; Internal: the syntax and the control procedures that every other library is built on.
(define-library (schemecu core)
  (export
    _ ... => else unquote unquote-splicing
    and begin case case-lambda cond cond-expand define define-record-type define-syntax define-values
    delay delay-force do guard if include include-ci lambda let let* let*-values let-syntax let-values
    letrec letrec* letrec-syntax or parameterize quasiquote quote set! syntax-error syntax-rules unless
    when

    apply call-with-current-continuation (rename call-with-current-continuation call/cc)
    call-with-values dynamic-wind make-parameter procedure? values
    error error-object-irritants error-object-message error-object? file-error? raise raise-continuable
    read-error? with-exception-handler
    force make-promise promise?
    environment eval interaction-environment load null-environment scheme-report-environment
    command-line emergency-exit exit features)
  (import (schemecu builtin))
  (import-python "schemecu.scheme.builtins.equivalence")
  (import-python "schemecu.scheme.builtins.lists")
  (import-python "schemecu.scheme.environments")
  (import-python "schemecu.scheme.runtime.conditions")
  (import-python "schemecu.scheme.runtime.control")
  (include "core.scm"))
