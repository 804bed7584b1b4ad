"""Everyday ways to write a numeric loop, which must give the host's result in native code."""

import pytest

from schemecu.native.target.program import Program
from schemecu.scheme.printer import written
from schemecu.scheme.toplevel import TopLevel

TERMS = [
    "(expt -1 (- i 500))",
    "(sin (/ i 100))",
    "(let-values (((q r) (floor/ i 7)) ((next) (+ i 1))) (* q r next))",
    # A few dozen of these squares are not what `pow` gives.
    "(let ((x (/ (- i 20000) 7.3))) (- (expt x 2) (* x x)))",
    "(/ i (expt 2.0 (- (modulo i 2046) 1022)) 1e300 1e300)",
    "(- (floor (/ (- i 25000) 4.0)) (ceiling (/ (- i 25000) 3.0)))",
    "(let-values (((root rest) (exact-integer-sqrt (- (* i i i) (min i 1))))) (+ root rest))",
    "(let ((v (make-vector (modulo i 300) (* i 0.5)))) (vector-fill! v 1 0 0) (vector-length v))",
]


def total(term):
    return written(TopLevel().evaluate(f"(do ((i 0 (+ i 1)) (sum 0.0 (+ sum {term}))) ((= i 50000) sum))"))


@pytest.mark.parametrize("term", TERMS)
def test_a_sum_stays_native(term, hot, monkeypatch):
    native = total(term)
    assert [gate.reason for gate in hot] == [None]
    monkeypatch.setenv("SCHEMECU_NATIVE", "off")
    assert native == total(term)


def test_a_clause_for_one_value_refuses_two(hot, scheme):
    scheme("""(define (some i) (if (< i 3) i (values i i)))
              (define (run) (do ((i 0 (+ i 1))) (#f) (let-values (((x) (some i))) x)))""")
    assert scheme("(guard (e (#t (error-object-irritants e))) (run))") == "(3 3)"


def test_ratios_meet_every_kind_of_real(hot, monkeypatch):
    text = """
        (define reals '(0 -3 1/3 -22/7 1/2 0.5 0.3333333333333333 -0.0 +inf.0 +nan.0 1e-320 9007199254740993/2
                        9223372036854775807/2 -9223372036854775808/3 1/9223372036854775807
                        -9223372036854775808 18446744073709551617/3))
        (define (row a)
          (do ((rest reals (cdr rest))
               (found '() (let ((b (car rest)))
                            (cons (list (+ a b) (- a b) (* a b) (and (not (eqv? b 0)) (/ a b)) (abs b)
                                        (min a b) (max a b) (< a b) (<= a b) (= a b) (>= a b) (> a b))
                                  found))))
              ((null? rest) found)))
        (do ((rest reals (cdr rest)) (table '() (cons (row (car rest)) table))) ((null? rest) table))"""
    monkeypatch.setattr(Program, "has_missed", lambda *_: True)
    native = written(TopLevel().evaluate(text))
    monkeypatch.setenv("SCHEMECU_NATIVE", "off")
    assert native == written(TopLevel().evaluate(text))


@pytest.mark.parametrize(
    "term",
    [
        "(map (lambda (l) (list (apply + l) (apply * l))) lists)",
        "(let ((v (make-vector i (* i 0.5)))) (when (> i 0) (vector-set! v 0 0.25)) v)",
        "(list (make-vector i) (make-vector (* i 60) 'x))",
        "(map (lambda (base) (list (expt base (* i 16)) (expt base (- i)))) '(2 -3 1 2.0 1/2))",
    ],
)
def test_what_the_runtime_does_in_place_of_a_primitive(term, hot, monkeypatch):
    text = f"""
        (define lists '(() (2.5) (1 2 3) (-0.0 -0.0 -0.0) (0 -0.0) (0 1.5 2) (1e16 1 1.0) (1 1/2 0.5)
                        (9223372036854775807 1 -1) (9007199254740993 1 0.0) (4294967296 4294967296 0)))
        (do ((i 0 (+ i 1)) (found '() (cons {term} found))) ((= i 6) found))"""
    monkeypatch.setattr(Program, "has_missed", lambda *_: True)
    native = written(TopLevel().evaluate(text))
    assert hot[0].total_work()
    monkeypatch.setenv("SCHEMECU_NATIVE", "off")
    assert native == written(TopLevel().evaluate(text))
