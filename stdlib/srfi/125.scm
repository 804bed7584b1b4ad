;;; A walk goes over a list of the entries, so its procedure may change the table.

(define (checked who table)
  (if (hash-table? table) table (wrong-type who "a hash table" table)))

(define (entries who table) (hash-table->alist (checked who table)))

(define (on-entry procedure) (lambda (entry) (procedure (car entry) (cdr entry))))

(define (table-for who equality options)
  (let* ((same? (if (comparator? equality) (comparator-equality-predicate equality) equality))
         (hash (if (comparator? equality)
                   (and (comparator-hashable? equality) (comparator-hash-function equality))
                   (and (pair? options) (procedure? (car options)) (car options)))))
    (unless (procedure? same?) (wrong-type who "a comparator or an equality predicate" equality))
    (let ((table (new-table same? hash)))
      (when (and (not hash) (has-buckets? who table))
        (error (string-append (symbol->string who) ": a hash function must come with the predicate") same?))
      table)))

(define (make-hash-table equality . options) (table-for 'make-hash-table equality options))

(define (store-all! who table items)
  (do ((rest items (cddr rest)))
      ((null? rest) table)
    (when (null? (cdr rest)) (wrong-type who "a value after each key" items))
    (store! table (car rest) (cadr rest))))

(define (hash-table comparator . items)
  (store-all! 'hash-table (table-for 'hash-table comparator '()) items))

(define (hash-table-unfold stop? entry-of successor seed equality . options)
  (do ((table (table-for 'hash-table-unfold equality options))
       (state seed (successor state)))
      ((stop? state) table)
    (let-values (((key value) (entry-of state))) (store! table key value))))

(define (add-missing! table entries)
  (for-each (on-entry (lambda (key value) (unless (hash-table-exists? table key) (store! table key value))))
            entries)
  table)

(define (alist->hash-table entries equality . options)
  (unless (and (list? entries) (every pair? entries))
    (wrong-type 'alist->hash-table "a list of pairs" entries))
  (add-missing! (table-for 'alist->hash-table equality options) entries))

(define (hash-table-empty-copy table)
  (new-table (hash-table-equivalence-function (checked 'hash-table-empty-copy table))
             (hash-table-hash-function table)))

(define hash-table-copy
  (case-lambda
    ((table) (hash-table-copy table #f))
    ((table mutable?) (if mutable? (copy-table table) (as-immutable (copy-table table))))))

(define (hash-table-empty? table) (= 0 (hash-table-size (checked 'hash-table-empty? table))))

(define absent (list 'absent))

(define (look-up who table key failure success)
  (let ((value (hash-table-ref/default (checked who table) key absent)))
    (cond ((not (eq? value absent)) (if success (success value) value))
          (failure (failure))
          (else (error (string-append (symbol->string who) ": the table has no key") key)))))

(define hash-table-ref
  (case-lambda
    ((table key) (look-up 'hash-table-ref table key #f #f))
    ((table key failure) (look-up 'hash-table-ref table key failure #f))
    ((table key failure success) (look-up 'hash-table-ref table key failure success))))

(define hash-table-update!
  (case-lambda
    ((table key change) (hash-table-update! table key change #f #f))
    ((table key change failure) (hash-table-update! table key change failure #f))
    ((table key change failure success)
     (store! table key (change (look-up 'hash-table-update! table key failure success))))))

(define hash-table-set!
  (case-lambda
    ((table key value) (store! table key value))
    ((table . items) (store-all! 'hash-table-set! (checked 'hash-table-set! table) items) (if #f #f))))

(define (hash-table-intern! table key failure)
  (look-up 'hash-table-intern! table key
           (lambda () (let ((value (failure))) (store! table key value) value))
           #f))

(define (hash-table-delete! table . keys)
  (let ((before (hash-table-size (checked 'hash-table-delete! table))))
    (for-each (lambda (key) (delete! table key)) keys)
    (- before (hash-table-size table))))

(define (hash-table-pop! table)
  (let ((entry (or (newest-entry (checked 'hash-table-pop! table))
                   (error "hash-table-pop!: the table is empty"))))
    (delete! table (car entry))
    (values (car entry) (cdr entry))))

(define (hash-table-entries table)
  (values (hash-table-keys (checked 'hash-table-entries table)) (hash-table-values table)))

(define (hash-table=? comparator table other)
  (and (= (hash-table-size (checked 'hash-table=? table)) (hash-table-size (checked 'hash-table=? other)))
       (every (on-entry (lambda (key value)
                          (hash-table-ref other key (lambda () #f)
                                          (lambda (twin) (=? comparator value twin)))))
              (hash-table->alist table))))

(define (hash-table-find procedure table failure)
  (or (any (on-entry procedure) (entries 'hash-table-find table)) (failure)))

(define (hash-table-count wanted? table) (count (on-entry wanted?) (entries 'hash-table-count table)))
(define (hash-table-map->list procedure table)
  (map (on-entry procedure) (entries 'hash-table-map->list table)))

;; These two take their arguments in SRFI 69's order as well.
(define (hash-table-for-each procedure table)
  (if (hash-table? procedure) (walk procedure table) (walk (checked 'hash-table-for-each table) procedure)))

(define (hash-table-fold combine seed table)
  (if (hash-table? combine) (fold-table combine seed table) (fold-table table combine seed)))

(define (map-into! target procedure table)
  (walk table (lambda (key value) (store! target key (procedure key value)))))

(define (hash-table-map! procedure table) (map-into! table procedure (checked 'hash-table-map! table)))

(define hash-table-map
  (let ((mapped (lambda (made procedure table)
                  (map-into! made (lambda (key value) (procedure value)) table)
                  made)))
    (case-lambda
      ((procedure table) (mapped (hash-table-empty-copy (checked 'hash-table-map table)) procedure table))
      ((procedure comparator table)
       (mapped (table-for 'hash-table-map comparator '()) procedure (checked 'hash-table-map table))))))

(define (hash-table-prune! unwanted? table)
  (walk (checked 'hash-table-prune! table)
        (lambda (key value) (when (unwanted? key value) (delete! table key)))))

(define (hash-table-union! table other)
  (add-missing! (checked 'hash-table-union! table) (entries 'hash-table-union! other)))

(define (hash-table-intersection! table other)
  (checked 'hash-table-intersection! other)
  (hash-table-prune! (lambda (key value) (not (hash-table-exists? other key)))
                     (checked 'hash-table-intersection! table))
  table)

(define (hash-table-difference! table other)
  (checked 'hash-table-difference! other)
  (hash-table-prune! (lambda (key value) (hash-table-exists? other key))
                     (checked 'hash-table-difference! table))
  table)

(define (hash-table-xor! table other)
  (checked 'hash-table-xor! table)
  (walk (checked 'hash-table-xor! other)
        (lambda (key value) (if (hash-table-exists? table key) (delete! table key) (store! table key value))))
  table)
