(include "checks.scm")

(c-declare #<<C
#include <stdlib.h>
typedef struct point { double x, y; } point;
union either { int i; float f; };
static int live;
static int *cell_new(int n) { int *p = malloc(sizeof *p); *p = n; live++; return p; }
static ___SCMOBJ cell_free(void *p) { free(p); live--; return ___FIX(___NO_ERR); }
static ___SCMOBJ refuse(void *p) { return ___FIX(___UNKNOWN_ERR); }
C
)

(c-define-type cell (pointer int (cell) "cell_free"))
(define make-cell (c-lambda (int) cell "cell_new"))
(define cell-ref (c-lambda ((nonnull-pointer int (other cell))) int "___return(*___arg1);"))
(define live (c-lambda () int "___return(live);"))

(define a (make-cell 7))
(check (list (foreign? a) (foreign? 1) (foreign-tags a) (cell-ref a) (foreign-released? a)) => '(#t #f (cell) 7 #f))
(check ((c-lambda ((pointer void #f)) size_t "___return((size_t) ___arg1_voidstar);") a) => (foreign-address a))
(check-refused ((identity (pointer int)) a) "tagged int*")
(check-refused (cell-ref #f))
(check ((identity (pointer int)) #f) => #f)
(check (cell-ref ((identity (pointer void #f)) a)) => 7)
(check (foreign-tags ((c-lambda () (pointer (pointer char)) "___result_voidstar = &live;"))) => '(char**))
(check-refused ((c-lambda () (nonnull-pointer int) "___return(0);")) "NULL")

(foreign-release! a)
(foreign-release! a)
(check (list (live) (foreign-released? a) (foreign-address a)) => '(0 #t 0))
(check-refused (cell-ref a) "released")
(set! a #f)
(collect-garbage)
(check (live) => 0)

(do ((i 0 (+ i 1))) ((= i 1000)) (make-cell i))
(check (< (live) 100) => #t)
(let ((ring (list (make-cell 1)))) (set-cdr! ring ring))
(collect-garbage)
(check (live) => 0)

(foreign-release! ((c-lambda () (pointer void memory "free") "___return(malloc(8));")))
(check-error (foreign-release! ((c-lambda () (pointer int x "refuse") "___return(&live);"))) error-object? "error code")

(c-define-type point (struct "point"))
(define make-point (c-lambda (double double) point "___return((point) {___arg1, ___arg2});"))
(define point-y (c-lambda (point) double "___return(___arg1.y);"))
(define p (make-point 1 2))
(define q ((identity point) p))
((c-lambda (point double) void "___arg1.y = ___arg2;") p 5)
(check (list (point-y p) (point-y q) (foreign-tags p)) => '(5.0 2.0 (|struct point|)))
(check-refused (point-y #f))
(check-refused (point-y (make-cell 1)))
(check ((c-lambda ((union "either")) int "___return(___arg1.i);")
        ((c-lambda () (union "either") "___result.f = 1;")))
       => #x3f800000)
(check ((c-lambda ((pointer "point")) double "___return(___arg1->x);")
        ((c-lambda () "point" "point *made = malloc(sizeof *made); made->x = 3; ___result_voidstar = made;")))
       => 3.0)
(check (foreign-address ((c-lambda () (pointer void) "unsigned long handle = 64; ___return(handle);"))) => 64)
