;;; Everything is done on lists, and changes no pair, so a comparison may escape or return twice.

(define (merge who less? left right)
  (let loop ((left left) (right right) (merged '()))
    (cond ((null? left) (reverse-onto who merged right))
          ((null? right) (reverse-onto who merged left))
          ((less? (car right) (car left)) (loop left (cdr right) (cons (car right) merged)))
          (else (loop (cdr left) right (cons (car left) merged))))))

(define (merge-sort who less? items)
  (define (sort-first count items)
    (case count
      ((0) '())
      ((1) (list (car items)))
      ((2) (if (less? (cadr items) (car items))
               (list (cadr items) (car items))
               (list (car items) (cadr items))))
      (else (let* ((half (quotient count 2))
                   (left (sort-first half items)))
              (merge who less? left (sort-first (- count half) (list-tail items half)))))))
  (check-procedure who less?)
  (or (sort-if-built-in who less? items)
      (sort-first (proper-length who items) items)))

(define (sorted? less? items)
  (or (null? items)
      (null? (cdr items))
      (and (not (less? (cadr items) (car items)))
           (sorted? less? (cdr items)))))

(define (without-repeats same? items)
  (do ((rest items (cdr rest))
       (kept '() (if (and (pair? kept) (same? (car kept) (car rest))) kept (cons (car rest) kept))))
      ((null? rest) (reverse kept))))

(define (proper who items)
  (if (list? items) items (wrong-type who "a proper list" items)))

(define (list-sort less? items) (merge-sort 'list-sort less? items))
(define (list-sorted? less? items) (sorted? less? (proper 'list-sorted? items)))

(define (list-merge less? left right)
  (merge 'list-merge less? (proper 'list-merge left) (proper 'list-merge right)))

(define (list-delete-neighbor-dups same? items)
  (without-repeats same? (proper 'list-delete-neighbor-dups items)))

(define list-stable-sort list-sort)
(define list-sort! list-sort)
(define list-stable-sort! list-sort)
(define list-delete-neighbor-dups! list-delete-neighbor-dups)

;; The one procedure that must reuse its arguments' pairs.
(define (list-merge! less? left right)
  (let ((before-first (list #f)))
    (let loop ((last before-first) (left (proper 'list-merge! left)) (right (proper 'list-merge! right)))
      (cond ((null? left) (set-cdr! last right))
            ((null? right) (set-cdr! last left))
            ((less? (car right) (car left)) (set-cdr! last right) (loop right left (cdr right)))
            (else (set-cdr! last left) (loop left (cdr left) right))))
    (cdr before-first)))

;;; In what follows, `bounds` is a list of an optional start and an optional end.

(define (start-of bounds)
  (if (pair? bounds) (car bounds) 0))

(define (sorted-range who less? vector bounds)
  (merge-sort who less? (range->list who vector bounds)))

(define (sort-range! who less? vector bounds)
  (store-range! who vector (start-of bounds) (sorted-range who less? vector bounds)))

(define (vector-sort less? vector . bounds) (list->vector (sorted-range 'vector-sort less? vector bounds)))
(define (vector-sort! less? vector . bounds) (sort-range! 'vector-sort! less? vector bounds))
(define (vector-sorted? less? vector . bounds) (sorted? less? (range->list 'vector-sorted? vector bounds)))
(define vector-stable-sort vector-sort)
(define vector-stable-sort! vector-sort!)

(define (merged-ranges who less? left right bounds)
  (let ((both? (> (length bounds) 2)))
    (merge who less?
           (range->list who left (if both? (list (car bounds) (cadr bounds)) bounds))
           (range->list who right (if both? (cddr bounds) '())))))

(define (vector-merge less? left right . bounds)
  (list->vector (merged-ranges 'vector-merge less? left right bounds)))

(define (vector-merge! less? target left right . bounds)
  (store-range! 'vector-merge! target (start-of bounds)
                (merged-ranges 'vector-merge! less? left right (if (pair? bounds) (cdr bounds) '()))))

(define (vector-delete-neighbor-dups same? vector . bounds)
  (list->vector (without-repeats same? (range->list 'vector-delete-neighbor-dups vector bounds))))

(define (vector-delete-neighbor-dups! same? vector . bounds)
  (let ((kept (without-repeats same? (range->list 'vector-delete-neighbor-dups! vector bounds))))
    (store-range! 'vector-delete-neighbor-dups! vector (start-of bounds) kept)
    (+ (start-of bounds) (length kept))))

;; The items, arranged so that the one of this rank has no larger before it and no smaller after it.
;; Takes linear time on average: the pivot's place is scattered, so that no common order is a bad case.
(define (separated who less? items rank)
  (let ((count (length items)))
    (if (< count 8)
        (merge-sort who less? items)
        (let ((pivot (list-ref items (modulo 2654435761 count))))
          (let split ((rest items) (low '()) (level '()) (high '()))
            (cond ((pair? rest)
                   (let ((item (car rest)))
                     (cond ((less? item pivot) (split (cdr rest) (cons item low) level high))
                           ((less? pivot item) (split (cdr rest) low level (cons item high)))
                           (else (split (cdr rest) low (cons item level) high)))))
                  ((null? level) (wrong-type who "a strict ordering, such as <" less?))
                  ((< rank (length low)) (append (separated who less? low rank) level high))
                  ((< rank (- count (length high))) (append low level high))
                  (else (append low level (separated who less? high (- rank (- count (length high))))))))))))

(define (separate-range! who less? vector rank bounds spare)
  (let ((items (range->list who vector bounds)))
    (check-natural who rank)
    (unless (< rank (+ (length items) spare)) (wrong-type who "a rank within the range" rank))
    (store-range! who vector (start-of bounds) (separated who less? items rank))))

(define (vector-separate! less? vector count . bounds)
  (separate-range! 'vector-separate! less? vector count bounds 1))

(define (vector-select! less? vector rank . bounds)
  (separate-range! 'vector-select! less? vector rank bounds 0)
  (vector-ref vector (+ (start-of bounds) rank)))

(define (median count element-of-rank if-empty options)
  (let ((mean (if (pair? options) (car options) (lambda (low high) (/ (+ low high) 2))))
        (middle (quotient count 2)))
    (cond ((zero? count) if-empty)
          ((odd? count) (element-of-rank middle))
          (else (mean (element-of-rank (- middle 1)) (element-of-rank middle))))))

(define (vector-find-median less? vector if-empty . options)
  (let ((items (range->list 'vector-find-median vector '())))
    (median (length items)
            (lambda (rank) (list-ref (separated 'vector-find-median less? items rank) rank))
            if-empty options)))

(define (vector-find-median! less? vector if-empty . options)
  (sort-range! 'vector-find-median! less? vector '())
  (median (vector-length vector) (lambda (rank) (vector-ref vector rank)) if-empty options))
