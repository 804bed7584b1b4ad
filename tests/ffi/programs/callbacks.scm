(include "checks.scm")

(c-link "-pthread")
(c-declare #<<C
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
typedef struct { double x; long y[4]; } big;
static int seen[3], (*kept)(int);
C
)

(c-declare "static int above(void) { return square(2); }")
(c-define (square x) (int) int "square" "static" (* x x))
(c-define (greet . words) (char-string double) UTF-8-string "greet" "" (string-append "hello " (car words)))
(c-declare "static void *on_thread(void *unused) { seen[0] = square(3); return 0; }")

(check (list (square 5) ((c-lambda () int "above"))) => '(25 4))
(check ((c-lambda (int) int "___return(square(___arg1) + 1);") 4) => 17)
(check ((c-lambda () char-string "char *s = greet(\"you\", 1); ___return(s);\n#define ___AT_END ___release_string(s);"))
       => "hello you")
(check ((c-lambda ((function (int) int)) bool "___return(___arg1 == square);") square) => #t)

(define thrice (c-lambda ((function (int) int)) int "for (int i = 0; i < 3; i++) ___result += seen[i] = ___arg1(i);"))
(define seen (c-lambda (int) int "___return(seen[___arg1]);"))
(check (thrice square) => 5)
(check (thrice -) => -3)
(check (thrice (lambda (i) (thrice (lambda (j) (* i j))))) => 9)
(check (do ((n 0 (+ n 1)) (sum 0 (+ sum (thrice (lambda (i) n))))) ((= n 1000) sum)) => 1498500)
(check-refused (thrice 5))
(check ((identity (function (int) int)) #f) => #f)
(check-refused ((identity (nonnull-function (int) int)) #f))
(check (eq? ((identity (function (int) int)) abs) abs) => #t)
(check (((c-lambda () (function (double) double) "___return(sqrt);")) 9) => 3.0)

((c-lambda ((function (int) int)) void "kept = ___arg1;") (let ((n (seen 0))) (lambda (x) (+ x n))))
(collect-garbage)
(check ((c-lambda (int) int "kept") 1) => 1000)

(check ((c-lambda ((function (float "big" int char bool long double long long long long) "big")) double
          "big b = {1.5, {1, 2, 3, 4}}; b = ___arg1(0.5, b, -1, 'c', 1, 2, 3, 4, 5, 6, 7); ___return(b.x + b.y[3]);")
        (lambda (f b . rest)
          (check (cons f rest) => '(0.5 -1 #\c #t 2 3.0 4 5 6 7))
          b))
       => 5.5)

;; After an error or an escape C gets zeros, and Scheme goes on when C returns.
(define calls 0)
(define (failing how) (lambda (i) (set! calls (+ calls 1)) (if (= i 1) (how) 7)))
(check (guard (e ((symbol? e) e)) (thrice (failing (lambda () (raise 'oops))))) => 'oops)
(check (list calls (seen 0) (seen 1) (seen 2)) => '(2 7 0 0))
(check (call/cc (lambda (k) (thrice (failing (lambda () (k 'out)))))) => 'out)
(check-error (thrice (failing (lambda () (car 0)))) error-object? "car")
(check-error (thrice (failing (lambda () (expt 2 40)))) sfun-conversion-exception? "the result" "int")
(check-error (thrice cons) error-object? "argument")
(check (with-exception-handler (lambda (e) 1) (lambda () (thrice (failing (lambda () (raise-continuable 0)))))) => 15)
(check (thrice (lambda (i) (guard (e (#t 1)) (thrice (failing (lambda () (raise 0))))))) => 3)

(define trail '())
(define (note! x) (set! trail (cons x trail)))
(call/cc
 (lambda (k)
   (dynamic-wind (lambda () (note! 'in))
                 (lambda () (thrice (lambda (i) (if (= i 2) (k 0) 9))))
                 (lambda () (note! (seen 2))))))
(check trail => '(0 in))

(define (forever i) (thrice forever))
(check-error (forever 0) error-object?)

(check-error ((c-lambda () void "pthread_t t; pthread_create(&t, 0, on_thread, 0); pthread_join(t, 0);"))
             error-object? "another thread")
(check (seen 0) => 0)

(check-error ((c-lambda () void "late")) error-object? "before its c-define")
(c-define (late) () void "late" "" #t)
