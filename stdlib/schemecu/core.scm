;;; Derived syntax, and promises.

(define-syntax parameterize
  (syntax-rules ()
    ((_ ((parameter value) ...) body1 body ...)
     (with-parameters (list parameter ...) (list value ...) (lambda () body1 body ...)))))

(define (with-parameters parameters given thunk)
  (define (convert parameters given)
    (if (null? parameters)
        '()
        (cons (convert-for-parameter (car parameters) (car given))
              (convert (cdr parameters) (cdr given)))))
  (call-with-parameters parameters (convert parameters given) thunk))

;; With the variable, a compiler that has no handlers meets call-guarded first, and so can blame guard.
(define-syntax guard
  (syntax-rules ()
    ((_ (variable clause ...) body1 body ...)
     (let ((receiver (call-guarded (lambda () body1 body ...)
                                   (lambda (variable) (guard-clauses clause ...)))))
       (call-with-current-continuation receiver)))))

;; The thunk of the first clause whose test holds, or #f.
(define-syntax guard-clauses
  (syntax-rules (else =>)
    ((_) #f)
    ((_ (else result ...)) (lambda () result ...))
    ((_ (test => receiver) more ...)
     (let ((value test)) (if value (lambda () (receiver value)) (guard-clauses more ...))))
    ((_ (test) more ...)
     (let ((value test)) (if value (lambda () value) (guard-clauses more ...))))
    ((_ (test result ...) more ...)
     (if test (lambda () result ...) (guard-clauses more ...)))))

;; A promise's state is (#t . VALUE) or (#f . THUNK). A chain of delay-force shares one, and so is
;; forced in constant space.
(define-record-type promise
  (promise-of state)
  promise?
  (state promise-state set-promise-state!))

(define-syntax delay-force
  (syntax-rules ()
    ((_ expression) (promise-of (cons #f (lambda () expression))))))

(define-syntax delay
  (syntax-rules ()
    ((_ expression) (delay-force (promise-of (cons #t expression))))))

(define (make-promise value)
  (if (promise? value) value (promise-of (cons #t value))))

(define (force promise)
  (cond ((not (promise? promise)) promise)
        ((car (promise-state promise)) (cdr (promise-state promise)))
        (else
         (let* ((next ((cdr (promise-state promise))))
                (state (promise-state promise)))
           (unless (promise? next)
             (error "delay-force: expected a promise, got" next))
           (unless (car state)
             (set-car! state (car (promise-state next)))
             (set-cdr! state (cdr (promise-state next)))
             (set-promise-state! next state))
           (force promise)))))
