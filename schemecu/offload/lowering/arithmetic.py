"""Real arithmetic, `(scheme inexact)` and the conversions between types."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import TYPE_CHECKING

from schemecu.offload import domains
from schemecu.offload.emitter import exactness_of, may_round
from schemecu.offload.ir import Const, Scalar, Site, Value, Var
from schemecu.offload.lowering import exactness, numbers, ratios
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
from schemecu.offload.staged import Datum
from schemecu.offload.types import FLONUM, INTEGER_TYPE_WANTED, converted, type_named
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
_COMPLEX_HINT = (
    "on the device a real argument must give a real result; make it complex with ->c64 or ->c128, "
    "clamp it with max or min, or test it first, as in (if (< x 0) +nan.0 (sqrt x))"
)


def _fold(builder: Builder, who: str, op: str, values: tuple[Value, ...]) -> Scalar:
    if any_float(builder, who, values):
        operands = floats(builder, who, values)
    else:
        operands = [number(builder, who, value) for value in values]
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
    return compute(builder, who, op, number(builder, who, value))


@lowering("-")
def _subtract(builder: Builder, first: Value, *others: Value) -> Value:
    return _fold(builder, "-", "sub", (first, *others)) if others else _unary(builder, "-", "neg", first)


@lowering("abs", "magnitude", named=True)
def _absolute(builder: Builder, who: str, value: Value) -> Value:
    return _unary(builder, who, "abs", value)


def _check_divisor(builder: Builder, who: str, dividend: Value, divisor: Value) -> None:
    is_zero = compare(builder, who, "eq", divisor, ZERO)
    builder.check(negation(builder, is_zero), f"{who}: division of {{}} by zero", dividend)


@lowering("/")
def _divide(builder: Builder, first: Value, *others: Value) -> Value:
    values = (first, *others) if others else (ONE, first)
    if not any_float(builder, "/", values):
        if all(isinstance(each, Const) or each in builder.unit.spelled for each in values):
            return ratios.quotient(builder, *map(builder.scalar, values))
        # A later pass may find that an operand is a float, so this one goes on. It does so with an integer:
        # a float would make one of x in (set! x (/ x 2)), and so excuse the division.
        message = "/ of two integers cannot run on the device: the result would be a ratio"
        builder.refused.append(builder.refusal(message, RATIO_HINT))
        return builder.emit("quotient", S64, number(builder, "/", first), number(builder, "/", values[-1]))
    check_divisors(builder, values[0], values[1:])
    return _fold(builder, "/", "div", values)


def check_divisors(builder: Builder, dividend: Value, divisors: Sequence[Value]) -> None:
    """Only an exact zero is an error for `/`."""
    for divisor in (numbers.any_number(builder, "/", each) for each in divisors):
        if divisor.type.is_integer:
            _check_divisor(builder, "/", dividend, divisor)
        elif exactness.may_be_exact(builder, divisor):
            problem = "/: division of {} by zero"
            exactness.check_not_exact_zero(builder, divisor, exactness_of(divisor), problem, dividend)


def _whole_floats(builder: Builder, who: str, *values: Value) -> list[Scalar]:
    """The operands of a procedure of integers, of which some are inexact."""
    scalars = [number(builder, who, value) for value in values]
    for scalar in filter(is_float, scalars):
        builder.check(builder.primitive("integer?", scalar), f"{who}: expected an integer, got {{}}", scalar)
        exactness.check_not_rounded(builder, who, scalar)
    reals = floats(builder, who, values)
    for scalar, real in zip(scalars, reals, strict=True):
        if may_round(scalar, real.type):
            message = f"{who}: {{}} would be rounded to {{}}, since the other operand is a float"
            is_kept = compare(builder, who, "eq", scalar, real)
            builder.check(is_kept, message, scalar, real, hint="make the float an integer with exact")
    return reals


@lowering(*_DIVISIONS, named=True)
def _integer_division(builder: Builder, who: str, dividend: Value, divisor: Value) -> Value:
    _check_divisor(builder, who, number(builder, who, dividend), divisor)
    op, left, right = _DIVISIONS[who], number(builder, who, dividend), number(builder, who, divisor)
    if is_float(left) or is_float(right):
        return compute(builder, who, op, *_whole_floats(builder, who, left, right))
    modulus = numbers.constant_of(right) or 0
    if modulus == 1 << 64:
        return _word_of(builder, who, op, left)
    if op == "modulo" and 0 < modulus < 1 << 64 and modulus.bit_count() == 1:
        return compute(builder, who, "and", left, builder.constant(modulus - 1))
    return compute(builder, who, op, left, right)


def _word_of(builder: Builder, who: str, op: str, dividend: Scalar) -> Value:
    """A division by 2^64, which no type holds."""
    if op in ("quotient", "remainder"):
        is_natural = compare(builder, who, "le", ZERO, dividend)
        message = f"{who}: the negative {{}} cannot be divided by 2^64"
        builder.check(is_natural, message, dividend, hint="use modulo, floor-quotient or wrap-integer")
    if op in ("modulo", "remainder"):
        return compute(builder, who, "and", dividend, builder.constant(U64.high))
    return builder.primitive("arithmetic-shift", dividend, -64)


@lowering("floor/", "truncate/", named=True)
def _both_parts(builder: Builder, who: str, dividend: Value, divisor: Value) -> Value:
    parts = [f"{who[:-1]}-{part}" for part in ("quotient", "remainder")]
    return builder.values(*[_integer_division(builder, part, dividend, divisor) for part in parts])


@lowering("min", "max", named=True)
def _extreme(builder: Builder, who: str, first: Value, *others: Value) -> Value:
    values = (first, *others)
    scalars = [number(builder, who, value) for value in values]
    # The result is one of the operands, so that of flonums is still a flonum.
    if any(map(is_float, scalars)) and any(each.type is not FLONUM for each in scalars):
        scalars = floats(builder, who, values)
    return reduce(lambda left, right: compute(builder, who, who, left, right), scalars)


@lowering("gcd", "lcm", named=True)
def _common(builder: Builder, who: str, *values: Value) -> Value:
    scalars = [number(builder, who, value) for value in values]
    if any(map(is_float, scalars)):
        return builder.cast(_common_of_floats(builder, who, scalars), numbers.float_type(builder, scalars))
    sizes = [compute(builder, who, "abs", each) for each in scalars] or [ZERO if who == "gcd" else ONE]
    return reduce(lambda first, second: _common_of_two(builder, who, first, second), sizes)


def _common_of_floats(builder: Builder, who: str, scalars: Sequence[Scalar]) -> Scalar:
    """Only the last product is rounded."""
    for scalar in filter(is_float, scalars):
        exactness.check_not_rounded(builder, who, scalar)
    doubles = [builder.cast(each, F64) if is_float(each) else each for each in scalars]
    result, *others = (compute(builder, who, "abs", x) for x in _whole_floats(builder, who, *doubles))
    while others:
        other = others.pop(0)
        divisor = builder.emit("scm::gcd", F64, result, other)
        if who == "gcd":
            result = divisor
            continue
        part = compute(builder, who, "div", result, compute(builder, who, "max", divisor, Const(F64, 1.0)))
        result = compute(builder, who, "mul", part, other)
        if others:
            lost = c_math(builder, "fma", part, other, compute(builder, who, "neg", result))
            message = "lcm: a partial result, near {}, is more than a float holds exactly"
            builder.check(compare(builder, who, "eq", lost, ZERO), message, result, hint="use exact integers")
    return result


def _common_of_two(builder: Builder, who: str, first: Scalar, second: Scalar) -> Scalar:
    unsigned = [numbers.narrowed(builder, who, each, U64) for each in (first, second)]
    divisor: Scalar = builder.emit("scm::gcd", U64, *unsigned)
    if U64 not in (first.type, second.type):
        divisor = numbers.narrowed(builder, who, divisor, S64)
    if who == "gcd":
        return divisor
    part = compute(builder, who, "quotient", first, compute(builder, who, "max", divisor, ONE))
    return compute(builder, who, "mul", part, second)


@lowering("=", "<", ">", "<=", ">=", named=True)
def _ordered(builder: Builder, who: str, first: Value, *others: Value) -> Value:
    op = {"=": "eq", "<": "lt", ">": "lt", "<=": "le", ">=": "le"}[who]
    pairs = list(pairwise(number(builder, who, each) for each in (first, *others)))
    for pair in pairs:
        exactness.check_order_is_kept(builder, who, *pair)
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
        rest = compute(builder, who, "and", number(builder, who, value), ONE)
    is_even = compare(builder, who, "eq", rest, ZERO)
    return is_even if who == "even?" else negation(builder, is_even)


@lowering(*_ROUNDINGS, named=True)
def _round(builder: Builder, who: str, value: Value) -> Value:
    scalar = number(builder, who, value)
    return c_math(builder, _ROUNDINGS[who], *floats(builder, who, (scalar,))) if is_float(scalar) else scalar


def _real(builder: Builder, who: str, function: str, *operands: Scalar) -> Scalar:
    """A function of C's library, which is an error where the host's result is complex."""
    result = c_math(builder, function, *operands)
    if function in domains.TESTS and not domains.is_surely_real(function, operands):
        assert isinstance(result, Var)
        assert result.definition
        problem = f"{who}: the result is complex, with {' and '.join(['{}'] * len(operands))}"
        types = tuple(each.type for each in operands)
        site = Site(problem, types, _COMPLEX_HINT, builder.position, builder.backtrace())
        result.definition.domain = result.definition.domain or site
    return result


@lowering("sqrt", "exp", "sin", "cos", "tan", "asin", "acos", "acosh", "atanh", named=True)
def _transcendental(builder: Builder, who: str, value: Value) -> Value:
    # The root of a square is an integer on the host.
    builder.has_widened |= who == "sqrt" and not is_float(number(builder, who, value))
    return _real(builder, who, who, *floats(builder, who, (value,)))


@lowering("atan")
def _atan(builder: Builder, y: Value, x: Value | None = None) -> Value:
    if x is None:
        return _transcendental(builder, "atan", y)
    sides = [exactness.without_false_sign(builder, "atan", number(builder, "atan", each)) for each in (y, x)]
    return c_math(builder, "atan2", *floats(builder, "atan", sides))


@lowering("log")
def _log(builder: Builder, value: Value, base: Value | None = None) -> Value:
    if base is None:
        return _transcendental(builder, "log", value)
    reals = floats(builder, "log", (value, base))
    rough = compute(builder, "log", "div", *(_real(builder, "log", "log", each) for each in reals))
    return builder.emit("scm::refined_logarithm", rough.type, rough, *reals)


def _check_reciprocal(builder: Builder, base: Scalar, exponent: Scalar) -> None:
    """An exact zero has no exact negative power."""
    if (isinstance(base, Const) and base.value) or numbers.is_unsigned(exponent):
        return
    if exactness.may_be_exact(builder, base, exponent):
        least = compute(builder, "expt", "min", exactness_of(base), exactness_of(exponent))
        is_negative = compare(builder, "expt", "lt", exponent, ZERO)
        divisor = builder.scalar(builder.branch(is_negative, lambda: base, lambda: ONE))
        problem = "expt: division by zero, raising 0 to the power {}"
        exactness.check_not_exact_zero(builder, divisor, least, problem, exponent)


@lowering("expt")
def _power(builder: Builder, base: Value, exponent: Value) -> Value:
    is_inexact = any_float(builder, "expt", (base, exponent))
    if isinstance(exponent, Const) and exponent.type.is_integer and 0 < exponent.value <= _MOST_MULTIPLIED:
        return _fold(builder, "expt", "mul", (base,) * int(exponent.value))
    if is_inexact:
        _check_reciprocal(builder, number(builder, "expt", base), number(builder, "expt", exponent))
    if is_inexact and not any_float(builder, "expt", (exponent,)):
        (real,) = floats(builder, "expt", (base,))
        return builder.emit(
            "scm::float_power", real.type, real, builder.cast(integer(builder, "expt", exponent), S64)
        )
    if is_inexact:
        return _real(builder, "expt", "pow", *floats(builder, "expt", (base, exponent)))
    whole, count = number(builder, "expt", base), integer(builder, "expt", exponent)
    if not numbers.is_unsigned(count):
        is_whole = builder.branch(
            compare(builder, "expt", "le", ZERO, count),
            lambda: True,
            lambda: compare(builder, "expt", "eq", compute(builder, "expt", "abs", whole), ONE),
        )
        message = "expt: {} to the power {} is not an integer, and the device has no ratios"
        builder.check(is_whole, message, whole, count, hint="make the base a float with inexact or ->f32")
    if whole == Const(S64, 2):
        return builder.primitive("arithmetic-shift", ONE, count)
    return compute(builder, "expt", "scm::power", whole, count)


@lowering("exact-integer-sqrt", named=True)
def _integer_root(builder: Builder, who: str, value: Value) -> Value:
    whole = numbers.any_integer(builder, who, value)
    is_natural = compare(builder, who, "le", ZERO, whole)
    builder.check(is_natural, f"{who}: expected a non-negative integer, got {{}}", whole)
    root = builder.emit("scm::integer_sqrt", S64, numbers.narrowed(builder, who, whole, U64))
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
    if exactness.may_be_rounded(builder, value):
        exactness.check_not_rounded(builder, who, value)
    fits = builder.emit(f"scm::truncates_to<{type_.c_name}>", BOOL, value)
    builder.check(
        fits, f"{who}: {{}} does not fit in {type_.tag}", value, hint="clamp it with min and max first"
    )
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
    return convert_number(builder, who, value, BY_SPELLING[who[2:]])


def convert_number(builder: Builder, who: str, value: Value, type_: ScalarType) -> Value:
    if not type_.is_integer:
        if type_.part is not F64 and isinstance(value, Var):
            builder.rounded.add(value)
        return numbers.rounded(builder, numbers.fit(builder, who, value, type_, True))
    scalar = number(builder, who, value)
    if is_float(scalar):
        return _truncated(builder, who, scalar, type_)
    if scalar.type is type_ and type_ in (S64, U64):
        # An intermediate result may be beyond its type.
        numbers.check_fits(builder, who, scalar, type_)
    return numbers.fit(builder, who, scalar, type_, True)


@lowering("wrap-integer", named=True)
def _wrap(builder: Builder, who: str, spelling: Value, value: Value) -> Value:
    type_ = type_named(spelling.value) if isinstance(spelling, Datum) else None
    if type_ is None or not type_.is_integer:
        raise builder.wrong_type(who, INTEGER_TYPE_WANTED, spelling)
    scalar = numbers.any_integer(builder, who, value)
    constant = numbers.constant_of(scalar)
    return (
        builder.emit("wrap", type_, scalar) if constant is None else Const(type_, converted(constant, type_))
    )


@lowering("random-at", named=True)
def _random_at(builder: Builder, who: str, seed: Value, index: Value) -> Value:
    operands = [builder.cast(numbers.any_integer(builder, who, each), S64) for each in (seed, index)]
    return builder.emit("scm::random_at", F64, *operands)
