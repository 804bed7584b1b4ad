;;; Results are gathered backwards. They are turned round in place only if no continuation shares them:
;;; one captured in the mapped procedure may return again, and must not change what was returned before.

(define-syntax in-order
  (syntax-rules ()
    ((_ results copies-at-start)
     (if (= copies-at-start (stack-copies))
         (let turn ((from results) (to '()))
           (if (null? from)
               to
               (let ((next (cdr from)))
                 (set-cdr! from to)
                 (turn next from))))
         (reverse results)))))

(define-syntax require-procedure
  (syntax-rules ()
    ((_ who procedure) (unless (procedure? procedure) (wrong-type 'who "a procedure" procedure)))))

(define (map-one who procedure items)
  (let ((copies (stack-copies)))
    (let loop ((rest items) (results '()))
      (cond ((pair? rest) (let ((result (procedure (car rest)))) (loop (cdr rest) (cons result results))))
            ((null? rest) (in-order results copies))
            (else (wrong-type who "a proper list" items))))))

(define (map-many who procedure lists)
  (let loop ((lists lists) (results '()))
    (let ((arguments (cars who lists)))
      (if arguments
          (loop (cdrs who lists) (cons (apply procedure arguments) results))
          (reverse results)))))

(define (for-each-many who procedure lists)
  (let ((arguments (cars who lists)))
    (when arguments
      (apply procedure arguments)
      (for-each-many who procedure (cdrs who lists)))))

;; Where a walk along two lists has stopped, each must be a pair or the empty list.
(define (check-ends who rest-1 items-1 rest-2 items-2)
  (cond ((not (or (null? rest-1) (pair? rest-1))) (wrong-type who "a proper list" items-1))
        ((not (or (null? rest-2) (pair? rest-2))) (wrong-type who "a proper list" items-2))))

(define map
  (case-lambda
    ((procedure items)
     (require-procedure map procedure)
     (map-one 'map procedure items))
    ((procedure items-1 items-2)
     (require-procedure map procedure)
     (let ((copies (stack-copies)))
       (let loop ((rest-1 items-1) (rest-2 items-2) (results '()))
         (if (and (pair? rest-1) (pair? rest-2))
             (loop (cdr rest-1) (cdr rest-2) (cons (procedure (car rest-1) (car rest-2)) results))
             (begin (check-ends 'map rest-1 items-1 rest-2 items-2)
                    (in-order results copies))))))
    ((procedure items . others)
     (require-procedure map procedure)
     (map-many 'map procedure (cons items others)))))

(define for-each
  (case-lambda
    ((procedure items)
     (require-procedure for-each procedure)
     (let loop ((rest items))
       (cond ((pair? rest) (procedure (car rest)) (loop (cdr rest)))
             ((not (null? rest)) (wrong-type 'for-each "a proper list" items)))))
    ((procedure items-1 items-2)
     (require-procedure for-each procedure)
     (let loop ((rest-1 items-1) (rest-2 items-2))
       (if (and (pair? rest-1) (pair? rest-2))
           (begin (procedure (car rest-1) (car rest-2))
                  (loop (cdr rest-1) (cdr rest-2)))
           (check-ends 'for-each rest-1 items-1 rest-2 items-2))))
    ((procedure items . others)
     (require-procedure for-each procedure)
     (for-each-many 'for-each procedure (cons items others)))))

(define (length-of-vector who vector)
  (if (vector? vector) (vector-length vector) (wrong-type who "a vector" vector)))

(define (shortest-vector who vectors)
  (apply min (map-one who (lambda (vector) (length-of-vector who vector)) vectors)))

(define (apply-at procedure vectors index)
  (apply procedure (map-one 'vector-map (lambda (vector) (vector-ref vector index)) vectors)))

(define vector-map
  (case-lambda
    ((procedure vector)
     (require-procedure vector-map procedure)
     (do ((count (length-of-vector 'vector-map vector))
          (index 0 (+ index 1))
          (results '() (cons (procedure (vector-ref vector index)) results)))
         ((= index count) (reversed-list->vector results))))
    ((procedure first second)
     (require-procedure vector-map procedure)
     (do ((count (min (length-of-vector 'vector-map first) (length-of-vector 'vector-map second)))
          (index 0 (+ index 1))
          (results '() (cons (procedure (vector-ref first index) (vector-ref second index)) results)))
         ((= index count) (reversed-list->vector results))))
    ((procedure first . others)
     (require-procedure vector-map procedure)
     (let ((vectors (cons first others)))
       (do ((count (shortest-vector 'vector-map vectors))
            (index 0 (+ index 1))
            (results '() (cons (apply-at procedure vectors index) results)))
           ((= index count) (reversed-list->vector results)))))))

(define vector-for-each
  (case-lambda
    ((procedure vector)
     (require-procedure vector-for-each procedure)
     (do ((count (length-of-vector 'vector-for-each vector))
          (index 0 (+ index 1)))
         ((= index count))
       (procedure (vector-ref vector index))))
    ((procedure first . others)
     (require-procedure vector-for-each procedure)
     (let ((vectors (cons first others)))
       (do ((count (shortest-vector 'vector-for-each vectors))
            (index 0 (+ index 1)))
           ((= index count))
         (apply-at procedure vectors index))))))

(define (chars-of who string)
  (if (string? string) (string->list string) (wrong-type who "a string" string)))

(define (chars-of-each who strings)
  (map-one who (lambda (string) (chars-of who string)) strings))

(define string-map
  (case-lambda
    ((procedure string)
     (require-procedure string-map procedure)
     (chars->string 'string-map (map-one 'string-map procedure (chars-of 'string-map string))))
    ((procedure first . others)
     (require-procedure string-map procedure)
     (chars->string 'string-map
                    (map-many 'string-map procedure (chars-of-each 'string-map (cons first others)))))))

(define string-for-each
  (case-lambda
    ((procedure string)
     (require-procedure string-for-each procedure)
     (unless (string? string) (wrong-type 'string-for-each "a string" string))
     (do ((count (string-length string))
          (index 0 (+ index 1)))
         ((= index count))
       (procedure (string-ref string index))))
    ((procedure first . others)
     (require-procedure string-for-each procedure)
     (for-each-many 'string-for-each procedure (chars-of-each 'string-for-each (cons first others))))))

(define member
  (case-lambda
    ((item items) (member-equal item items))
    ((item items same?)
     (require-procedure member same?)
     (let loop ((rest items))
       (cond ((pair? rest) (if (same? item (car rest)) rest (loop (cdr rest))))
             ((null? rest) #f)
             (else (wrong-type 'member "a proper list" items)))))))

(define assoc
  (case-lambda
    ((key entries) (assoc-equal key entries))
    ((key entries same?)
     (require-procedure assoc same?)
     (let loop ((rest entries))
       (cond ((and (pair? rest) (pair? (car rest)))
              (if (same? key (caar rest)) (car rest) (loop (cdr rest))))
             ((null? rest) #f)
             (else (wrong-type 'assoc "a list of pairs" entries)))))))

(define (call-with-port port procedure)
  (unless (port? port) (wrong-type 'call-with-port "a port" port))
  (call-with-values (lambda () (procedure port))
    (lambda results
      (close-port port)
      (apply values results))))
