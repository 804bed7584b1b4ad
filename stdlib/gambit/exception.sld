;;; Catching exceptions, and telling error objects apart.
(define-library (gambit exception)
  (export
    with-exception-catcher (rename raise abort) display-exception display-exception-in-context
    current-exception-handler
    error-exception? (rename error-object-message error-exception-message)
    (rename error-object-irritants error-exception-parameters)
    type-exception? range-exception? divide-by-zero-exception? fixnum-overflow-exception?
    wrong-number-of-arguments-exception? nonprocedure-operator-exception?
    unknown-keyword-argument-exception? keyword-expected-exception?
    unbound-global-exception? unbound-global-exception-variable
    unbound-table-key-exception? (rename unbound-table-key-exception? unbound-key-exception?)
    unbound-os-environment-variable-exception? stack-overflow-exception? heap-overflow-exception?
    (rename read-error? datum-parsing-exception?) expression-parsing-exception?
    os-exception? no-such-file-or-directory-exception? file-exists-exception? permission-denied-exception?)
  (import (scheme base) (scheme write))
  (import-python "schemecu.scheme.builtins.checks")
  (import-python "schemecu.scheme.builtins.exceptions")
  (begin
    (define (with-exception-catcher handler thunk)
      (check-procedure 'with-exception-catcher handler)
      (check-procedure 'with-exception-catcher thunk)
      (guard (raised (#t (handler raised))) (thunk)))

    (define (unbound-global-exception-variable exception)
      (if (unbound-global-exception? exception)
          (car (error-object-irritants exception))
          (wrong-type 'unbound-global-exception-variable "the error of an unbound variable" exception)))

    (define (display-exception raised #!optional (port (current-output-port)))
      (display (if (error-object? raised) (error-object-message raised) "This object was raised:") port)
      (for-each (lambda (irritant) (display " " port) (write irritant port))
                (if (error-object? raised) (error-object-irritants raised) (list raised)))
      (newline port))

    (define (display-exception-in-context raised continuation #!optional (port (current-output-port)))
      (display "*** ERROR -- " port)
      (display-exception raised port))))
