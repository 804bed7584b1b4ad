"""Real arithmetic, `(scheme inexact)` and the conversions between types."""

from __future__ import annotations

from functools import reduce
from itertools import pairwise
from typing import TYPE_CHECKING

from schemecu.offload.ir import Const, Scalar, Value, Var
from schemecu.offload.lowering import numbers
from schemecu.offload.lowering.numbers import (
    ONE,
    ZERO,
    any_float,
    c_math,
    compare,
    compute,
    floats,
    integer,
    is_float,
    negation,
    number,
)
from schemecu.offload.refusals import RATIO_HINT
from schemecu.offload.registry import lowering
from schemecu.offload.types import FLONUM
from schemecu.values.scalars import BOOL, BY_SPELLING, ELEMENT_TYPES, F64, S64, U64, ScalarType

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder

_ROUNDINGS = {"floor": "floor", "ceiling": "ceil", "round": "rint", "truncate": "trunc"}
_DIVISIONS = {
    "quotient": "quotient",
    "truncate-quotient": "quotient",
    "remainder": "remainder",
    "truncate-remainder": "remainder",
    "floor-quotient": "floor_quotient",
    "modulo": "modulo",
    "floor-remainder": "modulo",
}
_MOST_MULTIPLIED = 16


def _fold(builder: Builder, who: str, op: str, values: tuple[Value, ...]) -> Scalar:
    if any_float(builder, who, values):
        operands = floats(builder, who, values)
    else:
        operands = [integer(builder, who, value) for value in values]
    return reduce(lambda left, right: compute(builder, who, op, left, right), operands)


@lowering("+")
def _add(builder: Builder, *values: Value) -> Value:
    return _fold(builder, "+", "add", values) if values else ZERO


@lowering("*")
def _multiply(builder: Builder, *values: Value) -> Value:
    return _fold(builder, "*", "mul", values) if values else ONE


@lowering("square")
def _square(builder: Builder, value: Value) -> Value:
    return _fold(builder, "square", "mul", (value, value))


def _unary(builder: Builder, who: str, op: str, value: Value) -> Scalar:
    """A change of sign, after which a flonum is still one."""
    scalar = number(builder, who, value)
    return compute(builder, who, op, scalar if is_float(scalar) else integer(builder, who, scalar))


@lowering("-")
def _subtract(builder: Builder, first: Value, *others: Value) -> Value:
    return _fold(builder, "-", "sub", (first, *others)) if others else _unary(builder, "-", "neg", first)


@lowering("abs", "magnitude", named=True)
def _absolute(builder: Builder, who: str, value: Value) -> Value:
    return value if number(builder, who, value).type is U64 else _unary(builder, who, "abs", value)


def _check_divisor(builder: Builder, who: str, dividend: Value, divisor: Value) -> None:
    is_zero = compare(builder, who, "eq", divisor, ZERO)
    builder.check(negation(builder, is_zero), f"{who}: division of {{}} by zero", dividend)


@lowering("/")
def _divide(builder: Builder, first: Value, *others: Value) -> Value:
    values = (first, *others) if others else (ONE, first)
    if not any_float(builder, "/", values):
        # A later pass may find that an operand is a float, so this one goes on. It does so with an integer:
        # a float would make one of x in (set! x (/ x 2)), and so excuse the division.
        message = "/ of two integers cannot run on the device: the result would be a ratio"
        builder.refused.append(builder.refusal(message, RATIO_HINT))
        return builder.emit("quotient", S64, number(builder, "/", first), number(builder, "/", values[-1]))
    for divisor in values[1:]:
        if not is_float(number(builder, "/", divisor)):
            _check_divisor(builder, "/", values[0], divisor)
    return _fold(builder, "/", "div", values)


def _whole_floats(builder: Builder, who: str, *values: Value) -> list[Scalar]:
    """The operands of a procedure of integers, of which some are inexact."""
    for scalar in (number(builder, who, value) for value in values):
        if is_float(scalar):
            builder.check(
                builder.primitive("integer?", scalar), f"{who}: expected an integer, got {{}}", scalar
            )
    return floats(builder, who, values)


@lowering(*_DIVISIONS, named=True)
def _integer_division(builder: Builder, who: str, dividend: Value, divisor: Value) -> Value:
    _check_divisor(builder, who, number(builder, who, dividend), divisor)
    op, left, right = _DIVISIONS[who], number(builder, who, dividend), number(builder, who, divisor)
    if is_float(left) or is_float(right):
        return compute(builder, who, op, *_whole_floats(builder, who, left, right))

    def divide(by: Scalar) -> Scalar:
        return compute(builder, who, op, *numbers.integers(builder, who, (left, by)))

    if left.type is not U64 or numbers.is_unsigned(right):
        return divide(right)
    # As in (modulo hash n), where the hash must keep its top bit.
    return builder.branch(
        compare(builder, who, "lt", ZERO, right),
        lambda: divide(builder.cast(right, U64)),
        lambda: divide(right),
    )


@lowering("floor/", "truncate/", named=True)
def _both_parts(builder: Builder, who: str, dividend: Value, divisor: Value) -> Value:
    parts = [f"{who[:-1]}-{part}" for part in ("quotient", "remainder")]
    return builder.values(*[_integer_division(builder, part, dividend, divisor) for part in parts])


@lowering("min", "max", named=True)
def _extreme(builder: Builder, who: str, first: Value, *others: Value) -> Value:
    values = (first, *others)
    scalars = [number(builder, who, value) for value in values]
    # The result is one of the operands, so that of flonums is still a flonum.
    if any(each.type is not FLONUM for each in scalars):
        scalars = (floats if any_float(builder, who, values) else numbers.integers)(builder, who, values)
    return reduce(lambda left, right: compute(builder, who, who, left, right), scalars)


@lowering("gcd", "lcm", named=True)
def _common(builder: Builder, who: str, *values: Value) -> Value:
    if any_float(builder, who, values):
        reals = _whole_floats(builder, who, *values)
        wholes = [_truncated(builder, who, each, S64) for each in reals]
        return builder.cast(builder.scalar(_common(builder, who, *wholes)), reals[0].type)
    result: Scalar = ZERO if who == "gcd" else ONE
    for value in values:
        operands = result, builder.cast(integer(builder, who, value), S64)
        numbers.check_overflow(builder, who, who, operands)
        result = builder.emit(f"scm::{who}", S64, *operands)
    return result


@lowering("=", "<", ">", "<=", ">=", named=True)
def _ordered(builder: Builder, who: str, first: Value, *others: Value) -> Value:
    op = {"=": "eq", "<": "lt", ">": "lt", "<=": "le", ">=": "le"}[who]
    pairs = pairwise((number(builder, who, first), *others))
    return numbers.all_of(
        builder, [compare(builder, who, op, *pair[:: -1 if ">" in who else 1]) for pair in pairs]
    )


@lowering("zero?", "positive?", "negative?", named=True)
def _sign(builder: Builder, who: str, value: Value) -> Value:
    if who == "positive?":
        return compare(builder, who, "lt", ZERO, value)
    return compare(builder, who, "eq" if who == "zero?" else "lt", value, ZERO)


@lowering("even?", "odd?", named=True)
def _parity(builder: Builder, who: str, value: Value) -> Value:
    if any_float(builder, who, (value,)):
        rest = compute(builder, who, "remainder", *_whole_floats(builder, who, value, Const(S64, 2)))
    else:
        rest = compute(builder, who, "and", *numbers.integers(builder, who, (value, ONE)))
    is_even = compare(builder, who, "eq", rest, ZERO)
    return is_even if who == "even?" else negation(builder, is_even)


@lowering(*_ROUNDINGS, named=True)
def _round(builder: Builder, who: str, value: Value) -> Value:
    scalar = number(builder, who, value)
    return c_math(builder, _ROUNDINGS[who], *floats(builder, who, (scalar,))) if is_float(scalar) else scalar


@lowering("sqrt", "exp", "sin", "cos", "tan", "asin", "acos", named=True)
def _transcendental(builder: Builder, who: str, value: Value) -> Value:
    return c_math(builder, who, *floats(builder, who, (value,)))


@lowering("atan")
def _atan(builder: Builder, y: Value, x: Value | None = None) -> Value:
    if x is None:
        return _transcendental(builder, "atan", y)
    return c_math(builder, "atan2", *floats(builder, "atan", (y, x)))


@lowering("log")
def _log(builder: Builder, value: Value, base: Value | None = None) -> Value:
    if base is None:
        return _transcendental(builder, "log", value)
    logarithms = [c_math(builder, "log", each) for each in floats(builder, "log", (value, base))]
    return compute(builder, "log", "div", *logarithms)


@lowering("expt")
def _power(builder: Builder, base: Value, exponent: Value) -> Value:
    is_inexact = any_float(builder, "expt", (base, exponent))
    if isinstance(exponent, Const) and exponent.type.is_integer and 0 < exponent.value <= _MOST_MULTIPLIED:
        return _fold(builder, "expt", "mul", (base,) * int(exponent.value))
    if is_inexact and not any_float(builder, "expt", (exponent,)):
        (real,) = floats(builder, "expt", (base,))
        return builder.emit(
            "scm::float_power", real.type, real, builder.cast(integer(builder, "expt", exponent), S64)
        )
    if is_inexact:
        return c_math(builder, "pow", *floats(builder, "expt", (base, exponent)))
    operands = [builder.cast(integer(builder, "expt", each), S64) for each in (base, exponent)]
    is_whole = builder.emit("scm::power_is_whole", BOOL, *operands)
    message = "expt: {} to the power {} is not an integer, and the device has no ratios"
    builder.check(is_whole, message, *operands, hint="make the base a float with inexact or ->f32")
    numbers.check_overflow(builder, "expt", "power", operands)
    return builder.emit("scm::power", S64, *operands)


@lowering("exact-integer-sqrt", named=True)
def _integer_root(builder: Builder, who: str, value: Value) -> Value:
    whole = builder.cast(integer(builder, who, value), S64)
    numbers.check_range(builder, whole, 0, S64.high, f"{who}: expected a non-negative integer, got {{}}")
    root = builder.emit("scm::integer_sqrt", S64, whole)
    return builder.values(root, compute(builder, who, "sub", whole, compute(builder, who, "mul", root, root)))


@lowering("real-part")
def _real_part(builder: Builder, value: Value) -> Value:
    return number(builder, "real-part", value)


@lowering("imag-part")
def _imaginary_part(builder: Builder, value: Value) -> Value:
    number(builder, "imag-part", value)
    return ZERO


@lowering("inexact", "exact->inexact", named=True)
def _inexact(builder: Builder, who: str, value: Value) -> Value:
    return builder.cast(number(builder, who, value), F64)


def _truncated(builder: Builder, who: str, value: Scalar, type_: ScalarType) -> Scalar:
    fits = builder.emit(f"scm::truncates_to<{type_.c_name}>", BOOL, value)
    builder.check(fits, f"{who}: {{}} does not fit in {type_.tag}", value)
    return builder.emit("convert", type_, value)


@lowering("exact", "inexact->exact", named=True)
def _exact(builder: Builder, who: str, value: Value) -> Value:
    scalar = number(builder, who, value)
    if not is_float(scalar):
        return scalar
    result = _truncated(builder, who, scalar, S64)
    source = scalar.definition if isinstance(scalar, Var) else None
    if source is None or source.op.removesuffix("f") not in _ROUNDINGS.values():
        is_whole = builder.emit("eq", BOOL, scalar, c_math(builder, "trunc", scalar))
        message = f"{who}: {{}} is not an integer, and the device has no ratios"
        builder.check(is_whole, message, scalar, hint="round it first, with floor, round or truncate")
    return result


@lowering(*(f"->{each.tag}" for each in ELEMENT_TYPES), named=True)
def _convert(builder: Builder, who: str, value: Value) -> Value:
    scalar, type_ = number(builder, who, value), BY_SPELLING[who[2:]]
    if type_.is_integer and is_float(scalar):
        return _truncated(builder, who, scalar, type_)
    return numbers.fit(builder, who, scalar, type_, True)


@lowering("random-at", named=True)
def _random_at(builder: Builder, who: str, seed: Value, index: Value) -> Value:
    operands = [builder.cast(numbers.any_integer(builder, who, each), S64) for each in (seed, index)]
    return builder.emit("scm::random_at", F64, *operands)
