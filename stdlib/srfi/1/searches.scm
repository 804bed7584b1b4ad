;;; Filtering, searching and deleting. A name ending in ! may reuse its argument, but these do not.

(define (filter wanted? items)
  (do ((rest items (cdr rest))
       (kept '() (if (wanted? (car rest)) (cons (car rest) kept) kept)))
      ((not (more? 'filter rest items)) (reverse kept))))

(define (without who unwanted? items)
  (do ((rest items (cdr rest))
       (kept '() (if (unwanted? (car rest)) kept (cons (car rest) kept))))
      ((not (more? who rest items)) (reverse kept))))

(define (remove unwanted? items) (without 'remove unwanted? items))

(define (partition wanted? items)
  (let loop ((rest items) (kept '()) (left '()))
    (cond ((not (more? 'partition rest items)) (values (reverse kept) (reverse left)))
          ((wanted? (car rest)) (loop (cdr rest) (cons (car rest) kept) left))
          (else (loop (cdr rest) kept (cons (car rest) left))))))

(define (tail-from who wanted? items)
  (let loop ((rest items))
    (and (more? who rest items)
         (if (wanted? (car rest)) rest (loop (cdr rest))))))

(define (find-tail wanted? items) (tail-from 'find-tail wanted? items))

(define (find wanted? items)
  (let ((tail (tail-from 'find wanted? items)))
    (and tail (car tail))))

(define (drop-while wanted? items)
  (or (tail-from 'drop-while (lambda (item) (not (wanted? item))) items) '()))

(define (split-before who unwanted? items)
  (do ((rest items (cdr rest))
       (taken '() (cons (car rest) taken)))
      ((or (not (more? who rest items)) (unwanted? (car rest)))
       (values (reverse taken) rest))))

(define (break unwanted? items) (split-before 'break unwanted? items))
(define (span wanted? items) (split-before 'span (lambda (item) (not (wanted? item))) items))

(define (take-while wanted? items)
  (let-values (((taken rest) (split-before 'take-while (lambda (item) (not (wanted? item))) items)))
    taken))

;; `any` and `every` call the predicate on the last elements as a tail call.
(define-syntax define-quantifier
  (syntax-rules ()
    ((_ name connective)
     (define (name test items . others)
       (if (null? others)
           (if (more? 'name items items)
               (let loop ((rest items))
                 (if (more? 'name (cdr rest) items)
                     (connective (test (car rest)) (loop (cdr rest)))
                     (test (car rest))))
               (connective))
           (let loop ((lists (cons items others)) (row (cars 'name (cons items others))))
             (let* ((rests (and row (cdrs 'name lists)))
                    (next-row (and row (cars 'name rests))))
               (cond (next-row (connective (apply test row) (loop rests next-row)))
                     (row (apply test row))
                     (else (connective))))))))))

(define-quantifier any or)
(define-quantifier every and)

(define (list-index wanted? items . others)
  (if (null? others)
      (let loop ((rest items) (index 0))
        (and (more? 'list-index rest items)
             (if (wanted? (car rest)) index (loop (cdr rest) (+ index 1)))))
      (let loop ((lists (cons items others)) (index 0))
        (let ((row (cars 'list-index lists)))
          (and row (if (apply wanted? row) index (loop (cdrs 'list-index lists) (+ index 1))))))))

(define delete
  (case-lambda
    ((item items) (delete item items equal?))
    ((item items same?) (without 'delete (lambda (other) (same? item other)) items))))

(define delete-duplicates
  (case-lambda
    ((items) (first-of-each member items))
    ((items same?)
     (first-of-each (lambda (item kept) (any (lambda (earlier) (same? earlier item)) kept)) items))))

(define (first-of-each seen? items)
  (do ((rest items (cdr rest))
       (kept '() (if (seen? (car rest) kept) kept (cons (car rest) kept))))
      ((not (more? 'delete-duplicates rest items)) (reverse kept))))

(define (alist-cons key value entries) (cons (cons key value) entries))

(define (alist-copy entries)
  (map (lambda (entry) (if (pair? entry) (cons (car entry) (cdr entry)) entry)) entries))

(define alist-delete
  (case-lambda
    ((key entries) (alist-delete key entries equal?))
    ((key entries same?) (without 'alist-delete (lambda (entry) (same? key (car entry))) entries))))

(define filter! filter)
(define remove! remove)
(define partition! partition)
(define take-while! take-while)
(define span! span)
(define break! break)
(define delete! delete)
(define delete-duplicates! delete-duplicates)
(define alist-delete! alist-delete)
