;;; Lists as sets. `same?` always gets an element of an earlier list first, and of a later one second.

(define (flipped same?)
  (lambda (later earlier) (same? earlier later)))

(define (subset? same? small large)
  (every (lambda (item) (member item large same?)) small))

(define (holds-between-neighbours? relation lists)
  (or (null? lists) (and (every relation lists (cdr lists)) #t)))

(define (lset<= same? . lists)
  (holds-between-neighbours? (lambda (left right) (subset? same? left right)) lists))

(define (lset= same? . lists)
  (holds-between-neighbours?
   (lambda (left right) (and (subset? same? left right) (subset? (flipped same?) right left)))
   lists))

(define (adjoin-all same? set items)
  (fold (lambda (item set) (if (member item set (flipped same?)) set (cons item set))) set items))

(define (lset-adjoin same? set . items) (adjoin-all same? set items))

(define (lset-union same? . lists)
  (reduce (lambda (items set) (if (null? set) items (adjoin-all same? set items))) '() lists))

(define (lset-intersection same? set . others)
  (filter (lambda (item) (every (lambda (other) (member item other same?)) others)) set))

(define (in-any same? lists)
  (lambda (item) (any (lambda (other) (member item other same?)) lists)))

(define (lset-difference same? set . others) (remove (in-any same? others) set))

(define (lset-diff+intersection same? set . others)
  (let-values (((shared own) (partition (in-any same? others) set)))
    (values own shared)))

(define (lset-xor same? . lists)
  (reduce (lambda (right left)
            (append (lset-difference same? left right) (lset-difference (flipped same?) right left)))
          '()
          lists))

(define lset-union! lset-union)
(define lset-intersection! lset-intersection)
(define lset-difference! lset-difference)
(define lset-diff+intersection! lset-diff+intersection)
(define lset-xor! lset-xor)
