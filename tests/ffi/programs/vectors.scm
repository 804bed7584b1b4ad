(include "checks.scm")

(define scale! (c-lambda (f32vector int float) void "for (int i = 0; i < ___arg2; i++) ___arg1[i] *= ___arg3;"))
(define sum (c-lambda ((const f32vector) int) float "for (int i = 0; i < ___arg2; i++) ___result += ___arg1[i];"))
(define v (f32vector 1 2 3))
(scale! v 3 2)
(check v => (f32vector 2 4 6))
(check (sum (f32vector) 0) => 0.0)
(check-refused (sum (f64vector 1) 1) "argument 1" "(const f32vector)")
(check-refused (sum (vector 1.0) 1))
(check ((c-lambda (bytevector) int "___return(___arg1[1]);") (bytevector 1 200)) => 200)

(define objects (list 0 -5 (expt 2 61) 1.5 #\a #f #t '() (eof-object) "s" 'x (list 1) v car))
(check (map (lambda (x) (eqv? x ((identity scheme-object) x))) objects) => (map (lambda (x) #t) objects))
(check ((c-lambda (scheme-object) scheme-object "___return(___FIX(___INT(___arg1) - 10));") 3) => -7)
(check (map (c-lambda (int) scheme-object "___SCMOBJ all[] = {___FAL, ___TRU, ___NUL}; ___return(all[___arg1]);")
            '(0 1 2))
       => '(#f #t ()))
(check-refused ((c-lambda () scheme-object "___return(3);")) "no Scheme object has the word")

(define iota!
  (c-lambda (scheme-object) void
    "for (int i = 0; i < ___INT(___S16VECTORLENGTH(___arg1)); i++)
       ___CAST(___S16 *, ___BODY_AS(___arg1, ___tSUBTYPED))[i] = i;"))
(define shorts (make-s16vector 3 9))
(iota! shorts)
(check shorts => (s16vector 0 1 2))
(check-refused (iota! (list 1 2)) "___BODY")
(check-refused (iota! 5) "___BODY")
