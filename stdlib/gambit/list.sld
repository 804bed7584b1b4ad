;;; The part of SRFI 1 that Gambit has without an import, and a few procedures of its own.
(define-library (gambit list)
  (export
    any append! append-reverse append-reverse! car+cdr circular-list circular-list? concatenate concatenate!
    cons* count delete delete! dotted-list? drop drop-right drop-right! every filter filter! fold fold-right
    first second third fourth fifth sixth seventh eighth ninth tenth
    iota last last-pair length+ list-tabulate list= not-pair? null-list? partition partition! proper-list?
    remove remove! reverse! split-at split-at! take take! take-right xcons zip
    list-sort list-sort! list-set remq)
  (import (scheme base) (srfi 1) (only (srfi 132) list-sort list-sort!))
  (begin
    (define (list-set items index item)
      (let ((copy (list-copy items)))
        (list-set! copy index item)
        copy))

    (define (remq item items)
      (remove (lambda (each) (eq? each item)) items))))
