;;; Time, the environment, and the process.
(define-library (gambit os)
  (export
    real-time cpu-time process-times current-time time? time->seconds seconds->time
    system-version system-version-string system-type system-type-string
    getenv setenv shell-command host-name user-name ##os-getpid command-args
    (rename collect-garbage ##gc) ##interrupt-vector-set!)
  (import (scheme base) (scheme process-context) (scheme time) (only (srfi 4) f64vector))
  (import-python "schemecu.ffi.interrupts")
  (import-python "schemecu.launch.garbage")
  (import-python "schemecu.scheme.builtins.operating_system")
  (begin
    (define-record-type time (time-at seconds) time? (seconds time->seconds))

    (define (seconds->time seconds) (time-at (inexact seconds)))
    (define (current-time) (time-at (current-second)))

    (define (process-times)
      (let ((system (system-time)))
        (f64vector (- (cpu-time) system) system (real-time))))

    ;; The release that schemecu follows.
    (define (system-version) 409003)
    (define (system-version-string) "v4.9.3")

    (define (command-args) (cdr (command-line)))))
