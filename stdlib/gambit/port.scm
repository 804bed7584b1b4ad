(define (force-output #!optional (port (current-output-port)) level)
  (flush-output-port port))

(define (read-all #!optional (port (current-input-port)) (reader read))
  (let gather ((found '()))
    (let ((next (reader port)))
      (if (eof-object? next) (reverse found) (gather (cons next found))))))

;;; These four give the number of elements that they moved.

(define (read-substring string start end #!optional (port (current-input-port)) need)
  (let ((text (read-string (- end start) port)))
    (cond ((eof-object? text) 0)
          (else (string-copy! string start text) (string-length text)))))

(define (read-subu8vector bytes start end #!optional (port (current-input-port)) need)
  (let ((count (read-bytevector! bytes port start end)))
    (if (eof-object? count) 0 count)))

(define (write-substring string start end #!optional (port (current-output-port)))
  (write-string string port start end)
  (- end start))

(define (write-subu8vector bytes start end #!optional (port (current-output-port)))
  (write-bytevector bytes port start end)
  (- end start))

(define (with-input-from-port port thunk) (parameterize ((current-input-port port)) (thunk)))
(define (with-output-to-port port thunk) (parameterize ((current-output-port port)) (thunk)))

;;; Ports over memory take their first contents, or a list of settings.

(define (call-with-input-string settings procedure) (procedure (open-input-string settings)))
(define (with-input-from-string settings thunk) (with-input-from-port (open-input-string settings) thunk))

(define (open-input-u8vector #!optional (settings '()))
  (taking-text-too (open-input-bytevector (or (initial-contents 'open-input-u8vector settings) (bytevector)))))

(define (call-with-input-u8vector settings procedure) (procedure (open-input-u8vector settings)))
(define (with-input-from-u8vector settings thunk) (with-input-from-port (open-input-u8vector settings) thunk))

(define (open-output-u8vector #!optional (settings '()))
  (let ((port (taking-text-too (open-output-bytevector))))
    (write-bytevector (or (initial-contents 'open-output-u8vector settings) (bytevector)) port)
    port))

(define-syntax define-gatherers
  (syntax-rules ()
    ((_ call-with with open contents)
     (begin
       (define call-with
         (case-lambda
           ((procedure) (call-with '() procedure))
           ((settings procedure) (let ((port (open settings))) (procedure port) (contents port)))))
       (define with
         (case-lambda
           ((thunk) (with '() thunk))
           ((settings thunk) (call-with settings (lambda (port) (with-output-to-port port thunk))))))))))

(define-gatherers call-with-output-string with-output-to-string open-output-string get-output-string)
(define-gatherers call-with-output-u8vector with-output-to-u8vector open-output-u8vector get-output-bytevector)

;;; Processes. Each of these waits for its process to end.

(define (call-with-process port procedure)
  (let-values ((results (call-with-port port procedure)))
    (process-status port)
    (apply values results)))

(define (call-with-input-process settings procedure) (call-with-process (open-input-process settings) procedure))
(define (call-with-output-process settings procedure) (call-with-process (open-output-process settings) procedure))

(define (with-input-from-process settings thunk)
  (call-with-input-process settings (lambda (port) (with-input-from-port port thunk))))

(define (with-output-to-process settings thunk)
  (call-with-output-process settings (lambda (port) (with-output-to-port port thunk))))

;;; Whole files. What is to be written is checked before the old contents go.

(define (read-file-string path)
  (let ((text (call-with-input-file path (lambda (port) (read-line port #f)))))
    (if (eof-object? text) "" text)))

(define (read-file-string-list path)
  (call-with-input-file path (lambda (port) (read-all port read-line))))

(define (read-file-u8vector path)
  (call-with-input-file path
    (lambda (port) (apply bytevector-append (read-all port (lambda (port) (read-bytevector 65536 port)))))))

(define (write-file-string path text)
  (unless (string? text) (wrong-type 'write-file-string "a string" text))
  (call-with-output-file path (lambda (port) (write-string text port))))

(define (write-file-string-list path lines)
  (unless (list? lines) (wrong-type 'write-file-string-list "a list" lines))
  (write-file-string path (with-output-to-string (lambda () (for-each println lines)))))

(define (write-file-u8vector path bytes)
  (unless (bytevector? bytes) (wrong-type 'write-file-u8vector "a u8vector" bytes))
  (call-with-output-file path (lambda (port) (write-bytevector bytes port))))
