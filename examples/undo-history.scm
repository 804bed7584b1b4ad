;; A sheet with unlimited undo and redo. Each edit takes one cell, and every version can be read at once.
(import (scheme base) (scheme write) (schemecu esfa))

(define machine (make-esfa 64))
(define past '())
(define sheet (esfa-empty machine))
(define future '())

(define (edit! row text)
  (set! past (cons sheet past))
  (set! sheet (esfa-update sheet row text))
  ;; What could be redone is gone. Dropping the versions would do, but this frees their cells now.
  (for-each esfa-delete! future)
  (set! future '()))

(define (undo!)
  (set! future (cons sheet future))
  (set! sheet (car past))
  (set! past (cdr past)))

(define (redo!)
  (set! past (cons sheet past))
  (set! sheet (car future))
  (set! future (cdr future)))

;; Keeps only the present. A cell that no version can see any more is reclaimed.
(define (forget-history!)
  (esfa-run! machine (map (lambda (version) (list 'delete version)) (append past future)))
  (set! past '())
  (set! future '()))

(define (rows version)
  (let loop ((row (esfa-min-index version)))
    (if row (cons (list row (esfa-lookup version row)) (loop (esfa-next-index version row))) '())))

(define (show what)
  (write (list what (rows sheet) 'cells (esfa-cells-used machine)))
  (newline))

(edit! 1 "title")
(edit! 1000000 "footnote")
(edit! 1 "better title")
(edit! 20 "draft")
(show 'edited)
(undo!)
(undo!)
(show 'undone)
(redo!)
(edit! 30 "final")
(show 'branched)
(forget-history!)
(show 'forgotten)

;; => (edited ((1 "better title") (20 "draft") (1000000 "footnote")) cells 4)
;; => (undone ((1 "title") (1000000 "footnote")) cells 4)
;; => (branched ((1 "better title") (30 "final") (1000000 "footnote")) cells 4)
;; => (forgotten ((1 "better title") (30 "final") (1000000 "footnote")) cells 3)
