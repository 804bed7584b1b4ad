;; The C library's qsort on a Scheme vector, in place, ordered by any Scheme procedure.
(c-declare "#include <stdlib.h>")

(c-define-type element (pointer void))
(define qsort (c-lambda (f64vector size_t size_t (nonnull-function (element element) int)) void "qsort"))
(define number-at (c-lambda (element) double "___return(*(double *) ___arg1);"))

(define (sort-by! key numbers)
  (qsort numbers (f64vector-length numbers) 8
         (lambda (a b)
           (let ((a (key (number-at a))) (b (key (number-at b))))
             (cond ((< a b) -1) ((> a b) 1) (else 0))))))

(define numbers (f64vector 3 -1 4 -1.5 9 -2.5))
(sort-by! abs numbers)
(write numbers)
(newline)

;; => #f64(-1.0 -1.5 -2.5 3.0 4.0 9.0)
