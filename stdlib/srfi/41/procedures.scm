;;; Each procedure checks its arguments at once, and leaves the rest until its stream is needed.

(define (checked-number who value)
  (if (number? value) value (wrong-type who "a number" value)))

;; The first element of `stream`, still unforced, in front of REST.
(define-syntax keep-first
  (syntax-rules ()
    ((_ stream rest) (join (car (force (stream-promise stream))) rest))))

(define (list->stream items)
  (unless (list? items) (wrong-type 'list->stream "a proper list" items))
  (stream-let loop ((items items))
    (if (null? items) stream-null (stream-cons (car items) (loop (cdr items))))))

(define-optional (port->stream) ((port (current-input-port)))
  (unless (input-port? port) (wrong-type 'port->stream "an input port" port))
  (stream-let loop ()
    (let ((char (read-char port)))
      (if (eof-object? char) stream-null (stream-cons char (loop))))))

(define (stream-fold combine seed stream)
  (check-procedure 'stream-fold combine)
  (do ((rest (checked 'stream-fold stream) (stream-cdr rest))
       (state seed (combine state (stream-car rest))))
      ((stream-null? rest) state)))

(define stream->list
  (case-lambda
    ((stream)
     (reverse (stream-fold (lambda (items item) (cons item items)) '() (checked 'stream->list stream))))
    ((count stream)
     (check-natural 'stream->list count)
     (stream->list (stream-take count (checked 'stream->list stream))))))

(define (stream-length stream)
  (do ((rest (checked 'stream-length stream) (stream-cdr rest))
       (count 0 (+ count 1)))
      ((stream-null? rest) count)))

(define (stream-ref stream index)
  (check-natural 'stream-ref index)
  (do ((rest (checked 'stream-ref stream) (stream-cdr rest))
       (count 0 (+ count 1)))
      ((or (= count index) (stream-null? rest))
       (if (stream-null? rest)
           (error (string-append "stream-ref: index out of range for length " (number->string count) ":")
                  index)
           (stream-car rest)))))

(define (stream-concat streams)
  (stream-let loop ((current stream-null) (streams (checked 'stream-concat streams)))
    (cond ((stream-pair? current) (keep-first current (loop (stream-cdr current) streams)))
          ((stream-null? streams) stream-null)
          (else (loop (checked 'stream-concat (stream-car streams)) (stream-cdr streams))))))

;; The last stream is shared, so that appending again and again at the end costs nothing.
(define (stream-append . streams)
  (stream-let next ((streams (map (lambda (each) (checked 'stream-append each)) streams)))
    (cond ((null? streams) stream-null)
          ((null? (cdr streams)) (car streams))
          ((stream-null? (car streams)) (next (cdr streams)))
          (else (keep-first (car streams) (next (cons (stream-cdr (car streams)) (cdr streams))))))))

(define (stream-constant . items)
  (stream-let loop ((rest items))
    (cond ((pair? rest) (stream-cons (car rest) (loop (cdr rest))))
          ((null? items) stream-null)
          (else (loop items)))))

(define (stream-take count stream)
  (check-natural 'stream-take count)
  (stream-let loop ((count count) (rest (checked 'stream-take stream)))
    (if (or (= count 0) (stream-null? rest))
        stream-null
        (keep-first rest (loop (- count 1) (stream-cdr rest))))))

(define (stream-drop count stream)
  (check-natural 'stream-drop count)
  (stream-let loop ((count count) (rest (checked 'stream-drop stream)))
    (if (or (= count 0) (stream-null? rest)) rest (loop (- count 1) (stream-cdr rest)))))

(define (stream-take-while wanted? stream)
  (check-procedure 'stream-take-while wanted?)
  (stream-let loop ((rest (checked 'stream-take-while stream)))
    (if (and (stream-pair? rest) (wanted? (stream-car rest)))
        (keep-first rest (loop (stream-cdr rest)))
        stream-null)))

(define (stream-drop-while unwanted? stream)
  (check-procedure 'stream-drop-while unwanted?)
  (stream-let loop ((rest (checked 'stream-drop-while stream)))
    (if (and (stream-pair? rest) (unwanted? (stream-car rest))) (loop (stream-cdr rest)) rest)))

(define (stream-filter wanted? stream)
  (check-procedure 'stream-filter wanted?)
  (stream-let loop ((rest (checked 'stream-filter stream)))
    (cond ((stream-null? rest) stream-null)
          ((wanted? (stream-car rest)) (keep-first rest (loop (stream-cdr rest))))
          (else (loop (stream-cdr rest))))))

(define (mapped who procedure streams)
  (check-procedure who procedure)
  (stream-let loop ((streams (map (lambda (each) (checked who each)) streams)))
    (if (every stream-pair? streams)
        (stream-cons (apply procedure (map stream-car streams)) (loop (map stream-cdr streams)))
        stream-null)))

(define (stream-map procedure stream . others) (mapped 'stream-map procedure (cons stream others)))
(define (stream-zip stream . others) (mapped 'stream-zip list (cons stream others)))

(define (stream-for-each procedure stream . others)
  (do ((rest (mapped 'stream-for-each procedure (cons stream others)) (stream-cdr rest)))
      ((stream-null? rest))
    (stream-car rest)))

(define (stream-reverse stream)
  (stream-let loop ((rest (checked 'stream-reverse stream)) (reversed stream-null))
    (if (stream-null? rest) reversed (loop (stream-cdr rest) (keep-first rest reversed)))))

(define (stream-scan combine seed stream)
  (check-procedure 'stream-scan combine)
  (let loop ((state seed) (rest (checked 'stream-scan stream)))
    (stream-cons state
                 (if (stream-null? rest)
                     stream-null
                     (loop (combine state (stream-car rest)) (stream-cdr rest))))))

(define (stream-unfold element-of more? successor seed)
  (for-each (lambda (each) (check-procedure 'stream-unfold each)) (list element-of more? successor))
  (stream-let loop ((state seed))
    (if (more? state) (stream-cons (element-of state) (loop (successor state))) stream-null)))

(define (stream-iterate successor seed)
  (check-procedure 'stream-iterate successor)
  (stream-cons seed (stream-iterate successor (successor seed))))

(define-optional (stream-from first) ((step 1))
  (checked-number 'stream-from step)
  (stream-iterate (lambda (number) (+ number step)) (checked-number 'stream-from first)))

(define-optional (stream-range first past)
  ((step (if (< (checked-number 'stream-range first) (checked-number 'stream-range past)) 1 -1)))
  (for-each (lambda (each) (checked-number 'stream-range each)) (list first past step))
  (let ((before? (if (positive? step) < >)))
    (stream-take-while (lambda (number) (before? number past)) (stream-from first step))))

;; Each row holds the next seed, and for each stream a list of elements, #f for none, or () for its end.
(define (stream-unfolds step seed)
  (check-procedure 'stream-unfolds step)
  (let* ((row-after (lambda (state) (call-with-values (lambda () (step state)) list)))
         (rows (stream-iterate (lambda (row) (row-after (car row))) (row-after seed))))
    (define-stream (column rows index)
      (let ((given (list-ref (stream-car rows) index)))
        (cond ((null? given) stream-null)
              (given (stream-append (list->stream given) (column (stream-cdr rows) index)))
              (else (column (stream-cdr rows) index)))))
    (do ((index (- (length (stream-car rows)) 1) (- index 1))
         (columns '() (cons (column rows index) columns)))
        ((= index 0) (apply values columns)))))
