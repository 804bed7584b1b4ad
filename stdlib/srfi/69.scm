;;; The part of hash tables that may call the user's procedures.

(define (make-hash-table . options)
  (let ((same? (if (pair? options) (car options) equal?))
        (hash (and (pair? options) (pair? (cdr options)) (cadr options))))
    (check-procedure 'make-hash-table same?)
    (when hash (check-procedure 'make-hash-table hash))
    (new-table same? hash)))

;; A hash procedure may be written to take a bound, or not to.
(define (hash-code table key)
  (let ((hash (hash-table-hash-function table)))
    (if (needs-bound? hash) (hash key #x3fffffff) (hash key))))

;; The key held by the table that is the same as `key`. If there is none, `key`, held from now on if `add?`.
(define (held-key table key add?)
  (let* ((code (hash-code table key))
         (bucket (bucket-ref table code))
         (found (member key bucket (hash-table-equivalence-function table))))
    (when (and add? (not found)) (bucket-set! table code (cons key bucket)))
    (if found (car found) key)))

(define-syntax find-entry
  (syntax-rules ()
    ((_ who table key) (entry-ref table (if (has-buckets? who table) (held-key table key #f) key)))))

(define (hash-table-set! table key value)
  (entry-set! table (if (has-buckets? 'hash-table-set! table) (held-key table key #t) key) value))

(define (hash-table-delete! table key)
  (if (has-buckets? 'hash-table-delete! table)
      (let ((held (held-key table key #f))
            (code (hash-code table key)))
        (do ((rest (bucket-ref table code) (cdr rest))
             (kept '() (if (eqv? held (car rest)) kept (cons (car rest) kept))))
            ((null? rest) (bucket-set! table code kept)))
        (entry-delete! table held))
      (entry-delete! table key)))

(define (hash-table-exists? table key)
  (and (find-entry 'hash-table-exists? table key) #t))

(define (hash-table-ref/default table key default)
  (let ((entry (find-entry 'hash-table-ref/default table key)))
    (if entry (cdr entry) default)))

(define (look-up who table key missing)
  (let ((entry (find-entry who table key)))
    (cond (entry (cdr entry))
          (missing (missing))
          (else (error (string-append (symbol->string who) ": the table has no key") key)))))

(define hash-table-ref
  (case-lambda
    ((table key) (look-up 'hash-table-ref table key #f))
    ((table key missing) (look-up 'hash-table-ref table key missing))))

(define hash-table-update!
  (case-lambda
    ((table key change) (hash-table-update! table key change #f))
    ((table key change missing)
     (hash-table-set! table key (change (look-up 'hash-table-update! table key missing))))))

(define (hash-table-update!/default table key change default)
  (let ((entry (find-entry 'hash-table-update!/default table key)))
    (hash-table-set! table key (change (if entry (cdr entry) default)))))

(define (entries-of who table)
  (if (hash-table? table) (hash-table->alist table) (wrong-type who "a hash table" table)))

(define (hash-table-walk table procedure)
  (for-each (lambda (entry) (procedure (car entry) (cdr entry))) (entries-of 'hash-table-walk table)))

(define (hash-table-fold table combine seed)
  (do ((rest (entries-of 'hash-table-fold table) (cdr rest))
       (state seed (combine (caar rest) (cdar rest) state)))
      ((null? rest) state)))

(define (hash-table-merge! table other)
  (for-each (lambda (entry) (hash-table-set! table (car entry) (cdr entry)))
            (entries-of 'hash-table-merge! other))
  table)

(define (alist->hash-table entries . options)
  (unless (list? entries) (wrong-type 'alist->hash-table "a list of pairs" entries))
  (let ((table (apply make-hash-table options)))
    (for-each (lambda (entry)
                (unless (pair? entry) (wrong-type 'alist->hash-table "a list of pairs" entries))
                (unless (hash-table-exists? table (car entry))
                  (hash-table-set! table (car entry) (cdr entry))))
              entries)
    table))
