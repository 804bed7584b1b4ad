;;; A stream holds a promise of the empty list, or of a pair of its first element's promise and the rest.

(define-record-type <stream>
  (stream-of-promise promise)
  stream?
  (promise stream-promise))

(hide-fields! <stream>)

(define (checked who value)
  (if (stream? value) value (wrong-type who "a stream" value)))

;; The stream that the body gives, once it is needed. A chain of these is forced in constant space.
(define-syntax lazily
  (syntax-rules ()
    ((_ who body ...) (stream-of-promise (delay-force (stream-promise (checked 'who (let () body ...))))))))

(define stream-null (stream-of-promise (make-promise '())))

(define (join element-promise rest) (stream-of-promise (make-promise (cons element-promise rest))))

(define-syntax stream-cons
  (syntax-rules ()
    ((_ element rest) (join (delay element) (lazily stream-cons rest)))))

(define (stream-null? value) (and (stream? value) (null? (force (stream-promise value)))))
(define (stream-pair? value) (and (stream? value) (pair? (force (stream-promise value)))))

(define (pair-of who stream)
  (if (stream-pair? stream)
      (force (stream-promise stream))
      (wrong-type who "a stream with an element" stream)))

(define (stream-car stream) (force (car (pair-of 'stream-car stream))))
(define (stream-cdr stream) (cdr (pair-of 'stream-cdr stream)))

(define-syntax stream-lambda
  (syntax-rules ()
    ((_ parameters body1 body ...) (lambda parameters (lazily stream-lambda body1 body ...)))))

(define-syntax define-stream
  (syntax-rules ()
    ((_ (name . parameters) body1 body ...) (define (name . parameters) (lazily name body1 body ...)))))

(define-syntax stream-let
  (syntax-rules ()
    ((_ name bindings body1 body ...) (let name bindings (lazily stream-let body1 body ...)))))

(define-syntax stream
  (syntax-rules ()
    ((_) stream-null)
    ((_ element more ...) (stream-cons element (stream more ...)))))

(define-syntax stream-match
  (syntax-rules ()
    ((_ expression clause ...)
     (let ((subject (checked 'stream-match expression))) (match-clauses subject clause ...)))))

(define-syntax match-clauses
  (syntax-rules ()
    ((_ subject) (error "stream-match: no pattern fits the stream"))
    ((_ subject (pattern result) more ...) (match-clauses subject (pattern #t result) more ...))
    ((_ subject (pattern fender result) more ...)
     (let ((next (lambda () (match-clauses subject more ...))))
       (match-pattern subject pattern (if fender result (next)) (next))))))

(define-syntax match-pattern
  (syntax-rules ()
    ((_ subject () success failure) (if (stream-null? subject) success failure))
    ((_ subject (head . tail) success failure)
     (if (stream-pair? subject)
         (let ((rest (stream-cdr subject)))
           (match-pattern rest tail (bind head (stream-car subject) success) failure))
         failure))
    ((_ subject name success failure) (bind name subject success))))

(define-syntax bind
  (syntax-rules (_)
    ((bind _ value body) body)
    ((bind name value body) (let ((name value)) body))))

(define-syntax stream-of
  (syntax-rules ()
    ((_ element clause ...) (comprehension element stream-null clause ...))))

;; The elements that the clauses give, and then the stream REST.
(define-syntax comprehension
  (syntax-rules (in is)
    ((_ element rest) (stream-cons element rest))
    ((_ element rest (name in source) clause ...)
     (stream-let loop ((remaining (checked 'stream-of source)))
       (if (stream-null? remaining)
           rest
           (let ((name (stream-car remaining)))
             (comprehension element (loop (stream-cdr remaining)) clause ...)))))
    ((_ element rest (name is value) clause ...)
     (let ((name value)) (comprehension element rest clause ...)))
    ((_ element rest test clause ...)
     (if test (comprehension element rest clause ...) rest))))
