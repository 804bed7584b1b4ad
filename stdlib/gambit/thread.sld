;;; There is one thread. Code that only locks, in case there are others, runs; starting another is refused.
(define-library (gambit thread)
  (export
    current-thread thread? thread-name thread-specific thread-specific-set! thread-yield! thread-sleep!
    make-mutex mutex? mutex-name mutex-specific mutex-specific-set! mutex-lock! mutex-unlock!
    make-thread thread-start!)
  (import (scheme base) (scheme time) (only (gambit os) time? time->seconds))
  (import-python "schemecu.scheme.builtins.operating_system")
  (begin
    (define (refuse who)
      (error who "Gambit's threads are not supported; for parallel work, use parallel-for or arrays"))

    (define (make-thread . arguments) (refuse 'make-thread))
    (define (thread-start! thread) (refuse 'thread-start!))

    (define-record-type thread
      (thread-named name specific)
      thread?
      (name thread-name)
      (specific thread-specific thread-specific-set!))

    (define primordial (thread-named 'primordial #!void))
    (define (current-thread) primordial)
    (define (thread-yield!) #!void)

    (define (thread-sleep! timeout)
      (sleep-for (if (time? timeout) (- (time->seconds timeout) (current-second)) timeout)))

    (define-record-type mutex
      (mutex-named name specific locked?)
      mutex?
      (name mutex-name)
      (specific mutex-specific mutex-specific-set!)
      (locked? locked? set-locked!))

    (define (make-mutex #!optional (name #!void)) (mutex-named name #!void #f))

    (define (mutex-lock! mutex #!optional timeout owner)
      (cond ((not (locked? mutex)) (set-locked! mutex #t) #t)
            (timeout (thread-sleep! timeout) #f)
            (else (error "mutex-lock!: deadlock, since the only thread has already locked" mutex))))

    (define (mutex-unlock! mutex #!optional condition-variable timeout)
      (when condition-variable (refuse 'mutex-unlock!))
      (set-locked! mutex #f)
      #t)))
