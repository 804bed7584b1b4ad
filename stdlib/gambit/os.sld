;;; Time, the environment, and the file system.
(define-library (gambit os)
  (export
    real-time cpu-time process-times current-time time? time->seconds seconds->time system-version system-version-string
    getenv setenv shell-command host-name user-name ##os-getpid command-name command-args
    script-file script-directory (rename collect-garbage ##gc) ##interrupt-vector-set!
    path-directory path-expand path-extension path-normalize path-strip-directory path-strip-extension
    path-strip-trailing-directory-separator path-strip-volume path-volume
    current-directory directory-files create-directory delete-directory
    copy-file rename-file create-link create-symbolic-link
    file-size file-mode file-type file-last-modification-time
    file-info file-info? file-info-size file-info-mode file-info-type file-info-last-modification-time)
  (import (scheme base) (scheme file) (scheme process-context) (scheme time) (only (srfi 4) f64vector))
  (import-python "schemecu.ffi.interrupts")
  (import-python "schemecu.launch.garbage")
  (import-python "schemecu.scheme.builtins.file_system")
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

    (define (command-name) (path-strip-extension (path-strip-directory (car (command-line)))))
    (define (command-args) (cdr (command-line)))
    (define (script-file) (and (file-exists? (car (command-line))) (path-normalize (car (command-line)))))
    (define (script-directory) (and (script-file) (path-directory (script-file))))

    (define-record-type <file-info>
      (make-file-info type mode size modified)
      file-info?
      (type file-info-type)
      (mode file-info-mode)
      (size file-info-size)
      (modified file-info-last-modification-time))

    (define (info-for who path follow-links?)
      (let-values (((type mode size modified) (file-status who path follow-links?)))
        (make-file-info type mode size (time-at modified))))

    (define (file-info path #!optional (follow-links? #t)) (info-for 'file-info path follow-links?))
    (define (file-type path) (file-info-type (info-for 'file-type path #t)))
    (define (file-mode path) (file-info-mode (info-for 'file-mode path #t)))
    (define (file-size path) (file-info-size (info-for 'file-size path #t)))

    (define (file-last-modification-time path)
      (file-info-last-modification-time (info-for 'file-last-modification-time path #t)))))
