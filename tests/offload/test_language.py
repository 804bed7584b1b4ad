"""The subset of Scheme that runs on the device gives what the host gives."""

import pytest

DEFINITIONS = """
(define-record-type point (make-point x y) point? (x point-x) (y point-y))
(define-syntax swap! (syntax-rules () ((_ a b) (let ((t a)) (set! a b) (set! b t)))))
(define (compose f g) (lambda (x) (f (g x))))
(define (adder n) (lambda (x) (+ x n)))
(define add-ten (adder 10))
(define (repeat n f x) (if (= n 0) x (repeat (- n 1) f (f x))))
(define (is-even? n) (if (= n 0) #t (is-odd? (- n 1))))
(define (is-odd? n) (if (= n 0) #f (is-even? (- n 1))))
(define (total . xs) (if (null? xs) 0 (+ (car xs) (apply total (cdr xs)))))
(define area (case-lambda ((r) (* r r)) ((w h) (* w h))))
(define origin (make-point 1.0 2.5))
(define mode 'fast)
(define verbose #f)
(define table (s32vector 5 3 8 1 9 2 7 4))
(define other (s32vector 1 2 3 4 5 6 7 8))
(define wide (u64vector 18446744073709551615 9223372036854775808 5))
"""

GROUPS = {
    "procedures": [
        "((compose add-ten (compose square add-ten)) i)",
        "(repeat i (lambda (x) (repeat 2 add-ten x)) 0)",
        "(is-even? i)",
        "(total 1 i (* i i))",
        "(+ (area i) (area i 2))",
        "((if (odd? i) + -) 10 i)",
        "(let () (define (f x) (g (+ x 1))) (define (g x) (* x i)) (f 2))",
        "(let ((count 0)) (define (tick!) (set! count (+ count i))) (tick!) (tick!) count)",
        "(apply max i '(2 5))",
    ],
    "control": [
        "(let ((a i) (b 3)) (swap! a b) (- a b))",
        "(do ((k 0 (+ k 1)) (sum 0 (+ sum (* k i)))) ((= k 100) sum))",
        "(let ((clamped (max 0 (min (- (s32vector-ref table i) 4) 2)))) (if (= clamped 2) 100 clamped))",
        "(let ((clamped (min (max (- i 3) 0) 2))) (if (= clamped 2) 100 clamped))",
        "(cond ((and (> i 4) (* i 2)) => add-ten) ((= i 1) -1) (else i))",
        "(case (if (odd? i) 'odd 'even) ((odd) 1) (else 2))",
        "(case mode ((slow) 0) ((fast quick) i) (else -1))",
        """(let loop ((k 0) (best #f))
             (if (= k i)
                 (or best -1)
                 (let ((x (s32vector-ref table k)))
                   (loop (+ k 1) (if (and best (> best x)) best x)))))""",
        """(let ((found #f))
             (do ((k 0 (+ k 1))) ((= k i))
               (when (> (s32vector-ref table k) 7) (set! found k)))
             (if found (+ found 1) 0))""",
        "(let loop ((a table) (b other) (k 0)) (if (= k i) (s32vector-ref a 0) (loop b a (+ k 1))))",
        "(s32vector-ref (if (odd? i) table other) i)",
        """(let a ((x 0))
             (let b ((y 0))
               (let c ((z 0))
                 (cond ((> (+ x y z) i) (+ (* 100 x) (* 10 y) z))
                       ((< z 1) (c (+ z 1)))
                       ((< y 1) (b (+ y 1)))
                       (else (a (+ x 1)))))))""",
        "(do ((a 0 b) (b 1 (+ a b)) (k 0 (+ k 1))) ((= k i) a))",
        '(if verbose 1 (if (< i 0) (error "negative" i) i))',
    ],
    "data": [
        "(let*-values (((q r) (truncate/ i 3)) ((s t) (exact-integer-sqrt i))) (+ q r s t))",
        "(let () (define-values (a b) (values i 2)) (* a b))",
        "(point-y (do ((p origin (make-point (point-y p) (+ (point-x p) i))) (k 0 (+ k 1))) ((= k 3) p)))",
        "(and (point? origin) (not (point? i)) (procedure? add-ten) (exact? i) (integer? 2.0))",
        "(vector-ref '#(2 3 5 7 11 13 17 19) i)",
        "(f64vector-ref #f64(1 2 3 4 5 6 7 8) i)",
        """(let ((v (local-vector 's16 8)))
             (s16vector-fill! v 2)
             (atomic-add! v i 5)
             (+ (s16vector-ref v 3) (s16vector-length v)))""",
        "(> (u64vector-ref wide (modulo i 3)) (- i 2))",
        "(arithmetic-shift (u64vector-ref wide (modulo i 3)) -60)",
        "(remainder (u64vector-ref wide (modulo i 3)) 1000)",
        "(modulo (u64vector-ref wide (modulo i 3)) (+ i 1000))",
        "(quotient (u64vector-ref wide (modulo i 3)) (+ i 3))",
        "(modulo (u64vector-ref wide 2) (- -2 i))",
    ],
    "numbers": [
        "(round (- (* 0.5 i) 1))",
        "(exact (floor (/ (- i 3) 2.0)))",
        "(->s8 (* -1.7 i))",
        "(->f32 (* 0.1 i))",
        "(modulo (- (inexact i) 4) 3)",
        "(quotient (- (inexact i) 6) 4)",
        "(lcm i 6)",
        "(expt -1 (- i 4))",
        "(expt 2.0 (- i 4))",
        "(max (/ 0.0 (inexact i)) 1)",
        "(infinite? (/ 1.0 (inexact i)))",
        "(random-at 42 i)",
        "(let loop ((k 0) (sum 0)) (if (= k 4) (/ sum 4) (loop (+ k 1) (+ sum (* 0.5 i)))))",
    ],
    "bits": [
        "(bit-field (* i 37) 1 5)",
        "(copy-bit i 10 (odd? i))",
        "(bit-swap 0 i 6)",
        "(bitwise-if 12 i -9)",
        "(bitwise-eqv i 5)",
        "(bitwise-andc1 i 13)",
        "(first-set-bit i)",
        "(bit-count (- i))",
        "(every-bit-set? 3 i)",
        "(bit-field-rotate 857 (- i 3) 1 7)",
        "(bit-field-reverse 857 2 (+ i 2))",
        "(bit-field-replace 255 i 2 5)",
        "(arithmetic-shift -77 (* i -20))",
    ],
}


@pytest.mark.parametrize("group", GROUPS)
def test_device_agrees_with_host(scheme, group):
    expressions = GROUPS[group]
    outputs = " ".join(f"out{number}" for number in range(len(expressions)))
    stores = "\n".join(f"(vector-set! out{number} i {each})" for number, each in enumerate(expressions))
    scheme(f"""{DEFINITIONS}
      (define (compute! i {outputs}) {stores})
      (define (results on-device?)
        (let-values ((({outputs}) (values {"(make-vector 8 0) " * len(expressions)})))
          (if on-device?
              (parallel-for ((i 0 8)) (compute! i {outputs}))
              (do ((i 0 (+ i 1))) ((= i 8)) (compute! i {outputs})))
          (vector {outputs})))
      (define device (results #t))
      (define host (results #f))""")
    for number, expression in enumerate(expressions):
        assert scheme(f"(vector-ref device {number})") == scheme(f"(vector-ref host {number})"), expression


def test_types_meet_at_the_later_of_integer_f32_and_f64(scheme):
    scheme("""
      (define x (f32vector 0.1))
      (define tenth 0.1)
      (define out (make-f64vector 8))
      (parallel-for ((i 0 1))
        (let ((x (f32vector-ref x 0)))
          (f64vector-set! out 0 (* x 0.1))
          (f64vector-set! out 1 (* tenth x))
          (f64vector-set! out 2 (if (= i 0) 0.1 x))
          (f64vector-set! out 3 (do ((k 0 (+ k 1)) (z 0.0 (+ (* z z) x))) ((= k 2) z)))
          (f64vector-set! out 4 (let ((sum 0)) (set! sum (+ sum x)) (* sum 3)))
          (f64vector-set! out 5 (* (inexact x) 0.1))
          (f64vector-set! out 6 (* (+ i 1) tenth))
          (f64vector-set! out 7 (do ((k 0 (+ k 1)) (z 0 (+ (* z 0.3) x))) ((= k 3) z)))))
      (define (single? k) (= (f64vector-ref out k) (->f32 (f64vector-ref out k))))""")
    assert scheme("(map single? '(0 1 2 3 4 5 6 7))") == "(#t #t #t #t #t #f #f #t)"


def test_captured_values_are_read_at_each_call_by_the_same_two_kernels(scheme, sources):
    scheme("""
      (define-record-type line (make-line slope offset) line? (slope slope) (offset offset))
      (define shift 0)
      (define (run line negate? v)
        (let ((out (make-s64vector 2)))
          (parallel-for ((i 0 2))
            (let ((y (+ (* (slope line) (s64vector-ref v (modulo (+ i shift) 2))) (offset line))))
              (s64vector-set! out i (if negate? (- y) y))))
          out))""")
    assert scheme("(run (make-line 2 1) #f (s64vector 1 2))") == "#s64(3 5)"
    assert (
        scheme("(set! shift -1) (run (make-line (expt 2 40) 0) #t (s64vector 0 1 7))")
        == f"#s64({-(2**40)} 0)"
    )
    assert scheme("(set! shift (expt 2 50)) (run (make-line 1 1) #f (s64vector 4 5))") == "#s64(5 6)"
    assert [each.entries for each in sources] == [("parallel_for_fast",), ("parallel_for_general",)]


def test_redefinitions_and_new_types_take_effect(scheme):
    scheme("""
      (define scale 2)
      (define (inner x) (square x))
      (define (outer x) (* scale (inner x)))
      (define (run)
        (let ((out (vector 0)))
          (parallel-for ((i 3 4)) (vector-set! out 0 (outer i)))
          (vector-ref out 0)))""")
    assert scheme("(run)") == "18"
    assert scheme("(define (square x) (- x)) (run)") == "-6"
    assert scheme("(set! scale 0.5) (run)") == "-1.5"
    assert scheme("(define (inner x) 8) (run)") == "4.0"


def test_intrinsics_on_the_host(scheme, failure):
    assert (
        scheme("(list (->s32 -2.9) (->u8 7/2) (->f32 0.1) (->f64 1/4))") == "(-2 3 0.10000000149011612 0.25)"
    )
    assert scheme(
        "(let ((v (s32vector 5))) (list (atomic-max! v 0 9) (atomic-compare-and-swap! v 0 9 1) v))"
    ) == ("(5 9 #s32(1))")
    assert "does not fit in u8" in failure("(->u8 256)").message
    assert "does not fit in s64" in failure("(->s64 +nan.0)").message
    assert "no threads on the host" in failure("(global-index)").message


def test_random_at_is_uniform_and_unrelated_across_seeds(scheme):
    scheme("""
      (define n 100000)
      (define sum 0.0)
      (define products 0.0)
      (parallel-for ((i 0 n)) (reduce (+ sum) (+ products))
        (set! sum (+ sum (random-at 1 i)))
        (set! products (+ products (* (random-at 1 (+ i 1)) (random-at 2 i)))))""")
    assert float(scheme("(/ sum n)")) == pytest.approx(0.5, abs=0.004)
    assert float(scheme("(/ products n)")) == pytest.approx(0.25, abs=0.004)
