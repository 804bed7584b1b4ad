"""The `fx` and `fl` operations: in line, as values, and on the device."""

import itertools

import pytest

from schemecu.values.errors import SchemeError

GREATEST, LEAST = 2**61 - 1, -(2**61)
FIXNUMS = [0, 1, -1, 7, -13, 61, 2**30, -(2**30), 2**40 + 3, GREATEST, LEAST]
FLONUMS = ["0.", "-0.", "1.5", "-2.", "1e308", "+inf.0", "-inf.0", "+nan.0"]
OTHERS = ["1/2", "'a", "#t"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(list (fx+) (fx* 2 3 4) (fx- 5) (fx- 5 1 1) (fx<) (fx< 1 2 2))", "(0 24 -5 3 #t #f)"),
        ("(list (fxquotient -7 2) (fxremainder -7 2) (fxmodulo -7 2) (fxmodulo 7 -2))", "(-3 -1 1 -1)"),
        (f"(list (fxwrap+ {GREATEST} 1) (fxwrapabs {LEAST}))", f"({LEAST} {LEAST})"),
        (f"(list (fixnum? {GREATEST}) (fixnum? {GREATEST + 1}) (##fx+? {GREATEST} 1))", "(#t #f #f)"),
        ("(list (fxwraplogical-shift-right -1 1) (fxarithmetic-shift -8 -1))", f"({GREATEST} -4)"),
        ("(list (fl+) (fl- 0.) (fl/ 4.) (fl/ -1. 0.) (flround 2.5))", "(0.0 -0.0 0.25 -inf.0 2.0)"),
        ("(list (flsqrt -1.) (fllog 0.) (flexpt -8. .5) (flatanh 1.))", "(+nan.0 -inf.0 +nan.0 +inf.0)"),
        ("(fl+* -268435455. 268435457. 72057594037927936.)", "1.0"),
        ("(let ((fx+ -) (car cdr)) (##fx+ 1 (##car '(2))))", "3"),
    ],
)
def test_values(scheme, text, expected):
    assert scheme(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"(fx+ {GREATEST} 1)", "fx+: fixnum overflow, with"),
        (f"(fx- {LEAST} 1)", "fx-: fixnum overflow, with"),
        ("(fx+ 1 2.)", "fx+: expected a fixnum, got"),
        ("(fl* 2 1.)", "fl*: expected a flonum, got"),
        ("(fxmodulo 1 0)", "fxmodulo: division by zero, with the dividend"),
    ],
)
def test_errors(failure, text, message):
    assert failure(f"(list {text})").message == message


UNARY = "fx- fxabs fxsquare fxnot fxeven? fxodd? fxzero? fixnum? fixnum->flonum"
UNARY += " fl- flabs flsqrt flsin flexp fllog flnegative? flonum?"
BINARY = "fx+ fx- fx* fxwrap* fxwrap- fxquotient fxremainder fxmodulo fxmin fxand fxior fxxor fx<"
BINARY += " fxarithmetic-shift-left fxarithmetic-shift-right fl+ fl/ flmin flmax fl<="


def test_code_in_line_agrees_with_the_procedure(scheme):
    scheme(f"""
      (define operands (list {" ".join(map(str, FIXNUMS + FLONUMS + OTHERS))}))
      (define (outcome procedure . given) (guard (e (#t (error-object-message e))) (apply procedure given)))
      (define (differences one other)
        (let ((found '()))
          (for-each (lambda (a) (for-each (lambda (b) (unless (equal? (outcome one a b) (outcome other a b))
                                                        (set! found (cons (list a b) found))))
                                          operands))
                    operands)
          found))""")
    calls = [f"{name} a" for name in UNARY.split()] + [f"{name} a b" for name in BINARY.split()]
    for call in [*calls, "fx+ a 1", "fx- a 1"]:
        assert scheme(f"(differences (lambda (a b) ({call})) (lambda (a b) (apply {call} '())))") == "()", (
            call
        )


def test_the_device_agrees_with_the_host(scheme):
    pairs = list(itertools.product([0, 5, -13, 2**40 + 3, GREATEST, LEAST], [1, 3, 40]))
    scheme(f"""
      (define a (s64vector {" ".join(str(a) for a, _ in pairs)}))
      (define b (s64vector {" ".join(str(b) for _, b in pairs)}))
      (define (mixed a b)
        (fxxor (fxwrap* a a b) (fxwrap- a b) (fxwraparithmetic-shift a b) (fxwraplogical-shift-right a b)
               (fxarithmetic-shift-right a b) (fxmodulo a b) (fxlength a) (if (fixnum? (+ a b)) 1 0)))
      (define x (f64vector 4 -9 0))
      (define (real x) (fl+ (flsqrt x) (flexpt 2. x) (flmax x 1.) (fl+* x x 1.) (fixnum->flonum 2)))""")
    assert scheme("(array->list (array-map mixed a b))") == scheme(
        "(s64vector->list (s64vector-map mixed a b))"
    )
    assert scheme("(array->list (array-map real x))") == "(41.0 +nan.0 5.0)"


def test_reductions_and_folds(scheme):
    assert (
        scheme("""
          (let ((total 0) (top 0.))
            (parallel-for ((i 0 100)) (reduce (fx+ total) (flmax top))
              (set! total (fx+ total (fx* i i)))
              (set! top (flmax top (fixnum->flonum i))))
            (list total top (array-fold fl+ 0. (f64vector 1 2))))""")
        == "(328350 99.0 3.0)"
    )
    assert scheme("(array-fold (lambda (s x) (fx+ s (fx* x x))) 0 (array-iota 10000))") == "333283335000"
    assert scheme("((array-compile (lambda (v) (fixnum? (array-sum v)))) (s64vector 1))") == "#t"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("(fl+ x 1.)", "a flonum"),
        ("(fl+ (if (even? x) x .5) 1.)", "a flonum"),
        ("(fx* x x)", "is no fixnum"),
        (f"(fx+ x {GREATEST} (fx- x))", "is no fixnum"),
        (f"(fx- {LEAST} x)", "is no fixnum"),
    ],
)
def test_errors_on_the_device(scheme, body, words):
    with pytest.raises(SchemeError, match=words):
        scheme(f"(array->list (array-map (lambda (x) {body}) (s64vector 2000000000)))")


def test_a_check_is_dropped_only_after_the_same_check_or_on_request(scheme, failure):
    scheme("""
      (define (branching x first?) (if first? (fx< x 0) #f) (fx+ x 1))
      (define (assigning x) (fx< x 0) (set! x .5) (fx+ x 1))
      (define (looping x) (let loop ((x x)) (if (fx< x 1) x (loop (/ x 2.)))))
      (define (deferring x) (let ((later (lambda () (fx< x 0)))) (cons (fx+ x 1) later)))
      (define (trusting x) (declare (not safe)) (fx+ x 1))""")
    for text in "(branching .5 #f)", "(assigning 1)", "(looping 4)", "(deferring .5)", "(trusting 'a)":
        assert "expected a fixnum" in failure(text).message
    assert scheme(f"(list (trusting .5) (##fx+ {GREATEST} 1))") == f"(1.5 {GREATEST + 1})"
