;;; Paths, folders, and what the file system knows of a file.
(define-library (gambit file)
  (export
    path-directory path-expand path-extension path-normalize path-strip-directory path-strip-extension
    path-strip-trailing-directory-separator path-strip-volume path-volume
    current-directory directory-files create-directory create-temporary-directory delete-directory
    delete-file-or-directory copy-file rename-file create-link create-symbolic-link
    command-name script-file script-directory
    file-info file-info? file-type file-info-type file-device file-info-device file-inode file-info-inode
    file-mode file-info-mode file-number-of-links file-info-number-of-links
    file-owner file-info-owner file-group file-info-group file-size file-info-size
    file-last-access-time file-info-last-access-time file-last-change-time file-info-last-change-time
    file-last-modification-time file-info-last-modification-time)
  (import (scheme base) (scheme file) (scheme process-context) (only (gambit os) seconds->time))
  (import-python "schemecu.scheme.builtins.file_system")
  (begin
    (define (command-name) (path-strip-extension (path-strip-directory (car (command-line)))))
    (define (script-file) (and (file-exists? (car (command-line))) (path-normalize (car (command-line)))))
    (define (script-directory) (and (script-file) (path-directory (script-file))))

    ;; Each field has an accessor, and a procedure that gives it from a path.
    (define-syntax define-file-info
      (syntax-rules ()
        ((_ make is? (field of-info of-path) ...)
         (begin
           (define-record-type <file-info> (make field ...) is? (field of-info) ...)
           (define (of-path path) (of-info (info-for 'of-path path #t)))
           ...))))

    (define-file-info make-file-info file-info?
      (last-access-time file-info-last-access-time file-last-access-time)
      (last-modification-time file-info-last-modification-time file-last-modification-time)
      (last-change-time file-info-last-change-time file-last-change-time)
      (type file-info-type file-type)
      (mode file-info-mode file-mode)
      (inode file-info-inode file-inode)
      (device file-info-device file-device)
      (number-of-links file-info-number-of-links file-number-of-links)
      (owner file-info-owner file-owner)
      (group file-info-group file-group)
      (size file-info-size file-size))

    (define (info-for who path follow-links?)
      (let-values (((accessed modified changed . others) (file-status who path follow-links?)))
        (apply make-file-info (seconds->time accessed) (seconds->time modified) (seconds->time changed) others)))

    (define (file-info path #!optional (follow-links? #t)) (info-for 'file-info path follow-links?))))
