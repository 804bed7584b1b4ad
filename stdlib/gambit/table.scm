;;; The part of tables that may call the user's procedures.

;; Without a hash procedure, a test of the user's is tried on every key, as in Gambit.
(define (make-table #!key size (init no-default) weak-keys weak-values (test equal?) hash min-load max-load)
  (when test (check-procedure 'make-table test))
  (when hash (check-procedure 'make-table hash))
  (new-gambit-table (or test eq?) (or hash (lambda (key) 0)) init weak-keys weak-values))

(define table-ref
  (case-lambda
    ((table key)
     (let ((value (look-up table key no-default)))
       (if (eq? value no-default) (table-default table key) value)))
    ((table key default) (look-up table key default))))

(define (look-up table key default)
  (let ((entry (table-entry table key)))
    (cond ((pair? entry) (cdr entry))
          (entry (hash-table-ref/default table key default))
          (else default))))

(define table-set!
  (case-lambda
    ((table key) (hash-table-delete! (checked-table 'table-set! table) key))
    ((table key value) (unless (table-store! table key value) (hash-table-set! table key value)))))

(define (entries-of who table)
  (hash-table->alist (checked-table who table)))

(define (table->list table)
  (entries-of 'table->list table))

(define (add-entries! table entries replace?)
  (for-each (lambda (entry)
              (when (or replace? (not (hash-table-exists? table (car entry))))
                (table-set! table (car entry) (cdr entry))))
            entries)
  table)

(define (list->table entries . options)
  (do ((rest entries (cdr rest)))
      ((null? rest))
    (unless (and (pair? rest) (pair? (car rest))) (wrong-type 'list->table "a list of pairs" entries)))
  (add-entries! (apply make-table options) entries #f))

(define (table-merge! table other #!optional other-wins?)
  (add-entries! (checked-table 'table-merge! table) (entries-of 'table-merge! other) other-wins?))

(define (table-merge table other #!optional other-wins?)
  (add-entries! (table-copy (checked-table 'table-merge table)) (entries-of 'table-merge other) other-wins?))

(define (table-for-each procedure table)
  (check-procedure 'table-for-each procedure)
  (for-each (lambda (entry) (procedure (car entry) (cdr entry))) (entries-of 'table-for-each table)))

(define (table-search procedure table)
  (check-procedure 'table-search procedure)
  (let search ((rest (entries-of 'table-search table)))
    (and (pair? rest) (or (procedure (caar rest) (cdar rest)) (search (cdr rest))))))

(define serial-numbers (make-table 'test: eq?))
(define numbered-objects (make-table))

(define (object->serial-number object)
  (or (table-ref serial-numbers object #f)
      (let ((number (+ (table-length serial-numbers) 1)))
        (table-set! serial-numbers object number)
        (table-set! numbered-objects number object)
        number)))

(define (serial-number->object number #!optional (default no-default))
  (let ((object (table-ref numbered-objects number default)))
    (if (eq? object no-default) (error "serial-number->object: no object has the number" number) object)))
