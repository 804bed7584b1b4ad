"""Each form of each operation on numbers and characters gives the host's very result at the edges."""

import struct
from itertools import product

import pytest

from schemecu.native import gates
from schemecu.native.target.operations import OPERATIONS
from schemecu.scheme.calls import call
from schemecu.scheme.printer import written
from schemecu.scheme.toplevel import TopLevel
from schemecu.values.errors import SchemeError

INTEGERS = (
    "0 1 -1 2 -7 63 4294967296 9007199254740993 2305843009213693951 9223372036854775807 -9223372036854775808"
)
FLOATS = "0.0 -0.0 1.0 -2.5 0.5 9007199254740992.0 9223372036854775808.0 1e308 +inf.0 -inf.0 +nan.0"
MIXED = r"0 -3 7 9007199254740993 18446744073709551616 -0.0 2.0 -0.75 +nan.0 2/3 #\a"
CHARS = r"#\a #\z #\A #\Z #\0 #\9 #\space #\newline #\tab #\{ #\λ"
COUNT = 11
SOURCES = {"I": "(s64vector-ref integers {})", "F": "(f64vector-ref floats {})", "c": "(vector-ref chars {})"}
SOURCES |= {"N": SOURCES["F"], "f": SOURCES["F"], "i": SOURCES["I"], "d": SOURCES["I"]}
# These would make numbers too large to hold.
GROWING = ("expt", "arithmetic-shift")


def expressions():
    for (name, _), forms in OPERATIONS.items():
        for form in forms:
            if form.parameters and set(form.parameters) <= set("IFNidfnrcv") and name != "inexact-quotient":
                pairs = zip(form.parameters, "iji", strict=False)
                operands = [
                    SOURCES.get(letter, "(vector-ref mixed {})").format(index) for letter, index in pairs
                ]
                if name in GROWING:
                    operands[1] = (
                        f"(let ((x {operands[1]})) (if (and (exact-integer? x) (> (abs x) 99)) -70 x))"
                    )
                yield f"({name} {' '.join(operands)})"
    for first, second in product(["(s64vector-ref integers {})", "(vector-ref mixed {})"], repeat=2):
        quotient = f"(/ {first.format('i')} {second.format('j')})"
        yield from (f"(inexact {quotient})", f"(* {quotient} 0.1)", f"(- -0.0 {quotient})")
        yield from (f"(sin {quotient})", f"(exp {quotient})")


def results(forms):
    clauses = " ".join(f"(({number}) {form})" for number, form in enumerate(forms))
    procedure = TopLevel().evaluate(f"""
        (import (gambit))
        (define integers (s64vector {INTEGERS})) (define floats (f64vector {FLOATS}))
        (define mixed (vector {MIXED})) (define chars (vector {CHARS}))
        (lambda (form i j) (do ((turn 0 (+ turn 1))) ((= turn 1) (case form {clauses}))))""")
    found = {}
    for (number, form), i, j in product(enumerate(forms), range(COUNT), range(COUNT)):
        if j == 0 or " j)" in form:
            try:
                value = call(procedure, number, i, j)
                found[form, i, j] = (
                    struct.pack("d", value) if type(value) is float and value == value else written(value)
                )
            except SchemeError as error:
                found[form, i, j] = error.message
    return found


FORMS = list(expressions())


@pytest.mark.parametrize("start", range(0, len(FORMS), 45))
def test_edge_values(start, hot, monkeypatch):
    monkeypatch.setattr(gates, "_EXITS_JUDGED", float("inf"))
    monkeypatch.setattr(gates, "_FRAMES_JUDGED", float("inf"))
    native = results(FORMS[start : start + 45])
    assert hot[-1].total_work()
    monkeypatch.setenv("SCHEMECU_NATIVE", "off")
    host = results(FORMS[start : start + 45])
    assert {key: (value, host[key]) for key, value in native.items() if value != host[key]} == {}
