"""The `fx` and `fl` operations: the generic ones, on operands of one kind."""

from __future__ import annotations

from dataclasses import replace
from functools import partial, reduce
from typing import TYPE_CHECKING

from schemecu.offload.emitter import EXACT, exactness_of
from schemecu.offload.ir import Const, Scalar, Value
from schemecu.offload.lowering import arithmetic, bitwise, data, exactness, numbers  # noqa: F401 (for the registry)
from schemecu.offload.lowering.numbers import c_math, compute, floats, is_float
from schemecu.offload.registry import LOWERINGS, lowering
from schemecu.scheme.builtins.flonums import OF_C
from schemecu.values.fixnums import GREATEST, LEAST, OVERFLOW_HINT, WIDTH
from schemecu.values.scalars import BOOL, F64, S64

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder

_COMMON = "+ - * abs square min max = < > <= >= zero? positive? negative? even? odd?"
_BITWISE = "and ior xor eqv not if nand nor andc1 andc2 orc1 orc2"
# The generic procedure that gives the result of each.
GENERIC = {
    **{f"fx{name}": name for name in f"{_COMMON} quotient remainder modulo arithmetic-shift".split()},
    **{f"fx{name}": name for name in ("bit-count", "first-set-bit", "bit-set?")},
    **{f"fx{name}": f"bitwise-{name}" for name in _BITWISE.split()},
    **{f"fl{name}": name for name in f"{_COMMON} / floor ceiling round truncate atan".split()},
    **{f"fl{name}": name for name in ("integer?", "finite?", "infinite?", "nan?")},
    "fxlength": "integer-length",
    "fixnum->flonum": "inexact",
}
_OVERFLOWING = ("fx+", "fx-", "fx*", "fxsquare", "fxabs", "fxquotient", "fxarithmetic-shift")
_FLONUM_HINT = "write an integer as 1.0, or convert it with inexact"


def _flonum(builder: Builder, who: str, value: Value) -> Scalar:
    scalar = numbers.number(builder, who, value)
    if not is_float(scalar):
        # A later pass may find that a variable holds floats, so this one goes on.
        builder.refused.append(builder.wrong_type(who, "a flonum", value, _FLONUM_HINT))
        return builder.cast(scalar, F64)
    if exactness.may_be_exact(builder, scalar):
        is_inexact = numbers.compare(builder, who, "lt", exactness_of(scalar), EXACT)
        builder.check(is_inexact, f"{who}: expected a flonum, got the exact {{}}", scalar, hint=_FLONUM_HINT)
    return scalar


def _flonums(builder: Builder, who: str, *values: Value) -> list[Scalar]:
    return floats(builder, who, [_flonum(builder, who, each) for each in values])


def _fitting(builder: Builder, who: str, result: Value) -> Value:
    if builder.unit.checked:
        fits = numbers.is_within(builder, builder.scalar(result), LEAST, GREATEST)
        problem, is_sum = f"{who}: fixnum overflow: {{}} is no fixnum", who in ("fx+", "fx-")
        builder.check(fits, problem, result, hint=OVERFLOW_HINT, spares_totals=is_sum)
    return result


def _as_generic(who: str, builder: Builder, *values: Value) -> Value:
    check = _flonum if who.startswith("fl") else numbers.any_integer
    operands = [check(builder, who, each) for each in values]
    if who in ("fx+", "fx-", "fx*") and len(operands) > 2:
        return reduce(partial(_as_generic, who, builder), values)
    result = builder.primitive(GENERIC[who], *(operands[::-1] if who in ("flmin", "flmax") else operands))
    if who in ("fl+", "fl*") and not operands:
        return builder.constant(float(who == "fl*"))
    return _fitting(builder, who, result) if who in _OVERFLOWING else result


for _name, _generic in GENERIC.items():
    LOWERINGS[_name] = replace(LOWERINGS[_generic], emit=partial(_as_generic, _name))


def _count(builder: Builder, who: str, value: Value, low: int = 0, high: int = GREATEST) -> Scalar:
    count = numbers.integer(builder, who, value)
    numbers.check_range(builder, count, low, high, f"{who}: the count {{}} is out of range")
    return count


@lowering("fxarithmetic-shift-left", named=True)
def _shift_left(builder: Builder, who: str, value: Value, count: Value) -> Value:
    return _fitting(builder, who, builder.primitive("arithmetic-shift", value, _count(builder, who, count)))


@lowering("fxarithmetic-shift-right", named=True)
def _shift_right(builder: Builder, who: str, value: Value, count: Value) -> Value:
    return builder.primitive("arithmetic-shift", value, builder.primitive("-", _count(builder, who, count)))


def _low_bits(builder: Builder, who: str, value: Value) -> Scalar:
    """Since no more of it is used, the value is not checked for overflow."""
    return compute(
        builder, who, "and", numbers.any_integer(builder, who, value), Const(S64, GREATEST - LEAST)
    )


def _wrapped(builder: Builder, who: str, value: Value) -> Value:
    sign = Const(S64, -LEAST)
    return compute(
        builder, who, "sub", compute(builder, who, "xor", _low_bits(builder, who, value), sign), sign
    )


def _wrapping(who: str, builder: Builder, *values: Value) -> Value:
    operands = [numbers.any_integer(builder, who, each) for each in values]
    return _wrapped(builder, who, builder.primitive(who.removeprefix("fxwrap"), *operands))


for _generic in ("+", "-", "*", "abs", "square", "quotient"):
    LOWERINGS[f"fxwrap{_generic}"] = replace(
        LOWERINGS[_generic], emit=partial(_wrapping, f"fxwrap{_generic}")
    )


@lowering("fxwraparithmetic-shift", "fxwraparithmetic-shift-left", named=True)
def _wrapping_shift(builder: Builder, who: str, value: Value, count: Value) -> Value:
    places = _count(builder, who, count, 0 if who.endswith("left") else -WIDTH, WIDTH)
    return _wrapped(builder, who, builder.primitive("arithmetic-shift", value, places))


@lowering("fxwraplogical-shift-right", named=True)
def _logical_shift(builder: Builder, who: str, value: Value, count: Value) -> Value:
    return _wrapped(builder, who, _shift_right(builder, who, _low_bits(builder, who, value), count))


@lowering("fixnum?")
def _is_fixnum(builder: Builder, value: Value) -> Value:
    is_integer = builder.primitive("exact-integer?", value)
    return builder.branch(is_integer, lambda: builder.primitive("<=", LEAST, value, GREATEST), lambda: False)


@lowering("flonum?")
def _is_flonum(builder: Builder, value: Value) -> Value:
    is_real = isinstance(value, Scalar) and is_float(value)
    return builder.primitive("inexact?", value) if is_real else Const(BOOL, False)


@lowering("flonum->fixnum", named=True)
def _truncate(builder: Builder, who: str, value: Value) -> Value:
    return arithmetic.convert_number(builder, who, _flonum(builder, who, value), S64)


@lowering(*(f"fl{name}" for name in OF_C), named=True)
def _of_c(builder: Builder, who: str, value: Value) -> Value:
    return c_math(builder, who.removeprefix("fl"), *_flonums(builder, who, value))


@lowering("flexpt", "flhypot", "flcopysign", named=True)
def _of_c_with_two(builder: Builder, who: str, first: Value, second: Value) -> Value:
    return c_math(builder, "pow" if who == "flexpt" else who[2:], *_flonums(builder, who, first, second))


@lowering("fl+*", named=True)
def _fused(builder: Builder, who: str, first: Value, second: Value, addend: Value) -> Value:
    return c_math(builder, "fma", *_flonums(builder, who, first, second, addend))


@lowering("fllog", named=True)
def _log(builder: Builder, who: str, value: Value, base: Value | None = None) -> Value:
    operands = _flonums(builder, who, value) if base is None else _flonums(builder, who, value, base)
    logarithms = [c_math(builder, "log", each) for each in operands]
    return reduce(lambda left, right: compute(builder, who, "div", left, right), logarithms)
