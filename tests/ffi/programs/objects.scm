(include "checks.scm")

(define make-all
  (c-lambda () scheme-object
    "___SCMOBJ all = ___EXT(___make_vector)(___PSTATE, 6, ___FAL), x;
     ___VECTORSET(all, ___FIX(0), ___make_pair(___PSTATE, ___FIX(___VERSION), ___NUL))
     ___U64_to_SCMOBJ(___PSTATE, ULONG_MAX, &x, ___RETURN_POS); ___VECTORSET(all, ___FIX(1), x)
     ___DOUBLE_to_SCMOBJ(___PSTATE, -1.5, &x, ___RETURN_POS); ___VECTORSET(all, ___FIX(2), x)
     ___UTF_8STRING_to_SCMOBJ(___PSTATE, \"λ\", &x, ___RETURN_POS); ___VECTORSET(all, ___FIX(3), x)
     x = ___alloc_scmobj(___PSTATE, ___sS64VECTOR, 3 * sizeof(___S64));
     ___CAST(___S64 *, ___BODY(x))[0] = LONG_MIN;
     ___S64VECTORSET(x, ___FIX(1), ___S64VECTORREF(x, ___FIX(0)))
     ___S64VECTORSHRINK(x, ___FIX(2))
     ___VECTORSET(all, ___FIX(4), x)
     ___VECTORSET(all, ___FIX(5), ___S64VECTORLENGTH(x))
     ___return(all);"))
(check (make-all) => (vector '(409003) (- (expt 2 64) 1) -1.5 "λ" (make-s64vector 2 (- (expt 2 63))) 2))

(define total
  (c-lambda (scheme-object) double
    "double sum = 0, term;
     for (___SCMOBJ rest = ___arg1; ___PAIRP(rest); rest = ___CDR(rest)) {
       ___SCMOBJ x = ___CAR(rest);
       if (___STRINGP(x)) sum += ___INT(___STRINGLENGTH(x));
       else if (___SCMOBJ_to_DOUBLE(___PSP x, &term, 1) == ___FIX(___NO_ERR)) sum += term;
       else ___SETCAR(rest, ___FAL)
     }
     ___return(sum);"))
(define items (list 1 "abc" 'x .5))
(check (list (total items) items) => '(4.5 (1 "abc" #f .5)))

(define copy-element!
  (c-lambda (scheme-object scheme-object int) void
    "___F32VECTORSET(___arg2, ___FIX(0), ___U8VECTORREF(___arg1, ___FIX(___arg3)) / ___FIX(2))"))
(define target (f32vector 0))
(copy-element! (u8vector 1 8) target 1)
(check target => #f32(4))
(check-error (copy-element! (u8vector 1 8) target 2) error-object? "index out of range")
(check-error ((c-lambda (scheme-object) scheme-object "___return(___CAR(___arg1));") 5) error-object? "expected a pair")

;; What C has not released outlives the call, and goes once it has.
(c-declare "static ___SCMOBJ kept;")
(define released? #f)
((c-lambda () void "kept = ___make_vector(___PSTATE, 1, ___TRU);"))
(define kept (c-lambda () scheme-object "___return(kept);"))
(make-will (kept) (lambda (vector) (set! released? #t)))
(##gc)
(check (list released? (vector-ref (kept) 0)) => '(#f #t))
((c-lambda () void "___release_scmobj(kept);"))
(##gc)
(check released? => #t)

(define interrupted? #f)
(##interrupt-vector-set! 3 (lambda () (set! interrupted? #t)))
((c-lambda () void "___raise_interrupt(___INTR_USER);"))
(thread-sleep! .01)
(check interrupted? => #t)

(define holder
  ((c-lambda (scheme-object) (pointer void #f "___release_rc")
     "void *block = ___EXT(___alloc_rc)(8); ___set_data_rc(block, ___arg1); ___return(block);")
   (list 'held)))
(##gc)
(check ((c-lambda ((pointer void #f)) scheme-object "___data_rc") holder) => '(held))
(foreign-release! holder)

;; An assignment to ___FIELD is seen by the other macros, by a callback, and after the call.
(define shared (make-vector 4 0))
(c-define (total-so-far) () int "total_so_far" "static"
  (vector-set! shared 3 (+ (vector-ref shared 3) 1))
  (apply + (vector->list shared)))
(define fill!
  (c-lambda (scheme-object) scheme-object
    "___SCMOBJ v = ___arg1, made = ___make_vector(___PSTATE, 3, ___FAL);
     ___FIELD(v, 0) = ___FIX(10) + ___FIELD(v, 3);
     ___FIELD(v, 1) = ___FIX(total_so_far());
     ___FIELD(v, 2) = ___FIX(total_so_far());
     ___FIELD(made, 0) = ___make_pair(___PSTATE, ___VECTORREF(v, ___FIX(2)), ___FIELD(v, 3));
     ___FIELD(made, 1) = ___TRU;
     ___VECTORSET(made, ___FIX(1), ___FIX(5))
     ___FIELD(made, 2) = ___FIELD(made, 1);
     ___return(made);"))
(check (fill! shared) => #((23 . 2) 5 5))
(check shared => #(10 11 23 2))
(check-error (fill! (vector 0)) error-object? "___FIELD: index out of range")
(check-error (fill! '(0)) error-object? "___FIELD: expected a vector")
(check-error ((c-lambda (scheme-object) void "___FIELD(___arg1, 0) = 3;") shared) error-object? "no Scheme object")

(define classify
  (c-lambda (scheme-object scheme-object) int
    "___STORE_U8(___BODY(___arg2), 0, 2 * ___PROCEDUREP(___arg1) + ___KEYWORDP(___arg1));
     ___return(___FETCH_U8(___BODY(___arg2), 0));"))
(check (map (lambda (x) (classify x (u8vector 9))) (list car 'size: 1)) => '(2 1 0))

(define kept-word ((c-lambda (scheme-object) long "___return(___arg1);") (##still-obj-refcount-inc! (list 'kept))))
(##gc)
(check ((c-lambda (long) scheme-object "___release_scmobj(___arg1); ___return(___arg1);") kept-word) => '(kept))
