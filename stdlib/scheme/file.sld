;;; Files.
(define-library (scheme file)
  (export
    call-with-input-file call-with-output-file delete-file file-exists? open-binary-input-file
    open-binary-output-file open-input-file open-output-file with-input-from-file with-output-to-file)
  (import (schemecu core) (only (schemecu higher-order) call-with-port))
  (import-python "schemecu.scheme.builtins.checks")
  (import-python "schemecu.scheme.builtins.ports")
  (import-python "schemecu.scheme.builtins.system")
  (begin
    (define (call-with-input-file path procedure)
      (check-procedure 'call-with-input-file procedure)
      (call-with-port (open-input-file path) procedure))

    (define (call-with-output-file path procedure)
      (check-procedure 'call-with-output-file procedure)
      (call-with-port (open-output-file path) procedure))

    (define (with-input-from-file path thunk)
      (check-procedure 'with-input-from-file thunk)
      (call-with-port (open-input-file path)
        (lambda (port) (parameterize ((current-input-port port)) (thunk)))))

    (define (with-output-to-file path thunk)
      (check-procedure 'with-output-to-file thunk)
      (call-with-port (open-output-file path)
        (lambda (port) (parameterize ((current-output-port port)) (thunk)))))))
