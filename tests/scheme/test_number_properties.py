"""The numeric tower against Python's fractions, and against its own laws."""

import math
import operator
import sys
from fractions import Fraction

from hypothesis import assume, given
from hypothesis import strategies as st

from schemecu.scheme.builtins import arithmetic, inexact, integers, numbers
from schemecu.scheme.builtins.equivalence import is_eqv
from schemecu.scheme.numerals import format_number, parse_number
from schemecu.values.atoms import TRUE
from schemecu.values.errors import SchemeError
from schemecu.values.numbers import NUMBER_TYPES, ratio, rectangular

P = arithmetic.primitives | inexact.primitives | integers.primitives | numbers.primitives


def from_fraction(fraction):
    return ratio(fraction.numerator, fraction.denominator)


rationals = st.fractions().map(from_fraction)
exact_numbers = rationals | st.builds(rectangular, rationals, rationals)
edges = [
    0,
    1,
    -1,
    2,
    10**400,
    -(10**400),
    ratio(10**400, 3),
    ratio(1, 10**400),
    0.0,
    -0.0,
    math.inf,
    math.nan,
]
edges += [-math.inf, 0.5, -1e308, rectangular(0, 1), rectangular(0.0, 0.0), rectangular(math.inf, -1e308)]
edges += [ratio(-1, 2), rectangular(10**400, 1), rectangular(1e308, 1e308), rectangular(math.nan, 1)]


@given(st.fractions(), st.fractions())
def test_exact_arithmetic(a, b):
    operations = {"+": operator.add, "-": operator.sub, "*": operator.mul, "min": min, "max": max}
    for name, operation in (operations | ({"/": operator.truediv} if b else {})).items():
        assert is_eqv(P[name](from_fraction(a), from_fraction(b)), from_fraction(operation(a, b)))
    for name, rounding in {
        "floor": math.floor,
        "ceiling": math.ceil,
        "truncate": int,
        "round": round,
    }.items():
        assert is_eqv(P[name](from_fraction(a)), rounding(a))


@given(st.fractions(), st.floats() | st.integers())
def test_comparisons_do_not_round(a, b):
    for name, relation in (arithmetic.ORDERINGS | {"=": operator.eq}).items():
        assert (P[name](from_fraction(a), b) is TRUE) == relation(a, b)
        assert (P[name](b, from_fraction(a)) is TRUE) == relation(b, a)


@given(st.integers(), st.integers().filter(bool))
def test_integer_division(a, b):
    truncated = int(Fraction(a, b))
    assert P["truncate/"](a, b).values == (P["quotient"](a, b), P["remainder"](a, b))
    assert P["truncate/"](a, b).values == (truncated, a - b * truncated)
    assert P["floor/"](a, b).values == (P["floor-quotient"](a, b), P["modulo"](a, b)) == divmod(a, b)


@given(exact_numbers, exact_numbers)
def test_exact_complex_numbers_are_a_field(a, b):
    assume(b != 0)
    assert is_eqv(P["*"](P["/"](a, b), b), a)
    assert is_eqv(P["-"](P["+"](a, b), b), a)
    assert is_eqv(P["expt"](b, -2), P["/"](1, b, b))
    assert any(is_eqv(P["sqrt"](P["square"](b)), root) for root in (b, -b))


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_floats_survive_becoming_exact(x):
    assert P["inexact"](P["exact"](x)) == x


@given(exact_numbers | st.floats(), st.sampled_from([2, 8, 10, 16]))
def test_numerals_read_back_in_every_radix(number, radix):
    assert is_eqv(parse_number(format_number(number, radix), radix), number)


@given(st.text("#eixb+-./@019afn_ ", max_size=9))
def test_any_text_is_a_number_or_not(text):
    number = parse_number(text)
    assert number is None or (type(number) in NUMBER_TYPES and not set(text) & set("_ "))


def test_edge_values_give_a_number_or_a_scheme_error():
    for name, procedure in P.items():
        if name.endswith("?") or "string" in name or name in ("floor/", "truncate/", "exact-integer-sqrt"):
            continue
        most = procedure.__code__.co_argcount or 2
        least = procedure.__code__.co_argcount - len(procedure.__defaults__ or ())
        calls = [(a,) for a in edges] * (least <= 1) + [(a, b) for a in edges for b in edges] * (
            most > 1 or name == "="
        )
        for arguments in calls:
            try:
                result = procedure(*arguments)
            except SchemeError:
                continue
            assert type(result) in NUMBER_TYPES or result in (TRUE, None), (name, arguments)


def test_long_numerals_leave_pythons_limit_on_digits_alone():
    limit = sys.get_int_max_str_digits()
    assert parse_number(format_number(10**5000)) == 10**5000
    assert sys.get_int_max_str_digits() == limit


def test_the_logarithm_of_a_zero_keeps_its_side():
    logs = [format_number(P["log"](zero)) for zero in (0, 0.0, -0.0)]
    assert logs == ["-inf.0", "-inf.0", f"-inf.0+{math.pi}i"]
