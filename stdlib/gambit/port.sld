;;; Printing, and ports over strings and bytes.
(define-library (gambit port)
  (export
    print println (rename pretty-print pp) object->string force-output read-all port-settings-set!
    read-substring write-substring read-subu8vector write-subu8vector
    (rename current-output-port repl-output-port) (rename current-input-port repl-input-port)
    (rename current-output-port console-port) (rename current-error-port repl-error-port)
    input-port-byte-position output-port-byte-position
    open-process open-input-process open-output-process process-status process-pid
    call-with-input-process call-with-output-process with-input-from-process with-output-to-process
    with-input-from-port with-output-to-port
    call-with-input-string with-input-from-string call-with-output-string with-output-to-string
    open-input-u8vector open-output-u8vector (rename get-output-bytevector get-output-u8vector)
    call-with-input-u8vector with-input-from-u8vector call-with-output-u8vector with-output-to-u8vector
    read-file-string read-file-string-list read-file-u8vector
    write-file-string write-file-string-list write-file-u8vector)
  (import (scheme base) (scheme case-lambda) (scheme file) (scheme read))
  (import-python "schemecu.scheme.builtins.binary_ports")
  (import-python "schemecu.scheme.builtins.checks")
  (import-python "schemecu.scheme.builtins.output")
  (import-python "schemecu.scheme.builtins.gambit_output")
  (import-python "schemecu.scheme.builtins.process_ports")
  (include "port.scm"))
