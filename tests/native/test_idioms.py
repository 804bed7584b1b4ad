"""Everyday ways to write a numeric loop, which must give the host's result without leaving native code."""

import pytest

from schemecu.scheme.printer import written
from schemecu.scheme.toplevel import TopLevel

TERMS = [
    "(expt -1 (- i 500))",
    "(let-values (((q r) (floor/ i 7)) ((next) (+ i 1))) (* q r next))",
    # A few dozen of these squares are not what `pow` gives.
    "(let ((x (/ (- i 20000) 7.3))) (- (expt x 2) (* x x)))",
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
