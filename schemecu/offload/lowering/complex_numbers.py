"""`(scheme complex)`, and arithmetic of which an operand is complex.

A complex number is one scalar of the IR, with two floats for parts, and an `exactness` as a float has. It may
also stand for a real float that met a complex number in a variable. Nothing keeps track of that, so to ask
whether it is real is an error where its value does not settle the matter.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from math import inf, pi
from typing import TYPE_CHECKING

from schemecu.offload.emitter import FALSE, INEXACT, UNTOLD, exactness_of, may_round
from schemecu.offload.ir import Const, Scalar, Value, Var
from schemecu.offload.lowering import arithmetic, exactness, numbers
from schemecu.offload.lowering.numbers import ONE, ZERO, any_number, compare, is_complex, negation, number
from schemecu.offload.registry import lowering
from schemecu.offload.types import FLONUM, complex_of, join_scalars
from schemecu.values.scalars import BOOL, C128, S64, ScalarType

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder

_OPERATIONS = {"+": "add", "-": "sub", "*": "mul", "/": "div"}
_PARTS = ("real-part", "imag-part")
_CIRCULAR = ("sin", "cos", "tan", "asin", "acos", "atan")
# The part of the real axis that is no branch cut.
_CUTS = {
    **dict.fromkeys(("angle", "log", "expt"), (0.0, inf)),
    **dict.fromkeys(("asin", "acos", "atanh"), (-1.0, 1.0)),
    "acosh": (1.0, inf),
}
_DEEPEST = 8
_MAYBE_REAL = "{}: {{}} may have been a real number, which became complex where it met one"
_CUT_HINT = "it lies on a branch cut; make every branch complex, with ->c64 or ->c128"


def _common_type(builder: Builder, scalars: Sequence[Scalar]) -> ScalarType:
    return complex_of(numbers.float_type(builder, [Const(each.type.part, 0) for each in scalars]))


def _operands(builder: Builder, who: str, values: Sequence[Value]) -> list[Scalar]:
    """In one precision. Those that are real stay so."""
    scalars = [any_number(builder, who, value) for value in values]
    type_ = _common_type(builder, scalars)
    return [builder.cast(each, type_ if is_complex(each) else type_.part) for each in scalars]


def _all_complex(builder: Builder, who: str, values: Sequence[Value]) -> list[Scalar]:
    return [builder.cast(each, complex_of(each.type.part)) for each in _operands(builder, who, values)]


@lowering("make-rectangular", named=True)
def _rectangular(builder: Builder, who: str, real: Value, imaginary: Value) -> Value:
    first, second = number(builder, who, real), number(builder, who, imaginary)
    if second == ZERO:
        return first
    # Nothing is computed, so a pair of integers or flonums still gives way to f32.
    part = join_scalars(join_scalars(first.type, FLONUM) or FLONUM, second.type) or FLONUM
    type_ = complex_of(part)
    if not isinstance(second, Const) and exactness.may_be_exact(builder, second):
        builder.note_hidden_real()
        builder.has_widened |= second.type.is_integer
    if first.type.is_integer and second.type.is_integer:
        builder.has_widened = True
        builder.has_rounded |= may_round(first, part) or may_round(second, part)
    imaginary = builder.with_exactness(builder.cast(second, part), exactness_of(second))
    return builder.emit(type_.c_name, type_, builder.cast(first, part), imaginary)


@lowering("make-polar", named=True)
def _polar(builder: Builder, who: str, size: Value, angle: Value) -> Value:
    if angle == ZERO:
        return number(builder, who, size)
    reals = numbers.floats(builder, who, (size, angle))
    type_ = complex_of(reals[0].type)
    return builder.emit(f"{type_.c_name}::polar", type_, *reals)


@lowering("angle", named=True)
def _angle_of_real(builder: Builder, who: str, value: Value) -> Value:
    real = number(builder, who, value)
    if not numbers.is_float(real):
        return builder.branch(compare(builder, who, "lt", real, ZERO), lambda: pi, lambda: 0)
    return builder.primitive("atan", 0.0, real)


@lowering("conjugate", named=True)
def _conjugate(builder: Builder, who: str, value: Value) -> Value:
    scalar = any_number(builder, who, value)
    return builder.emit("scm::conjugate", scalar.type, scalar) if is_complex(scalar) else scalar


@lowering("real-part", named=True, of_complex=True)
def _part(builder: Builder, who: str, z: Scalar) -> Scalar:
    return builder.emit(f"scm::{who.replace('-', '_')}", z.type.part, z)


@lowering("imag-part", named=True, of_complex=True)
def _imaginary_part(builder: Builder, who: str, z: Scalar) -> Scalar:
    """That of a real number is an exact zero, even if the number is not exact."""
    part = _part(builder, who, z)
    if not (builder.tracks(part) and builder.lessons.hides_reals and _may_be_real(z)):
        return part
    let = z.definition if isinstance(z, Var) else None
    of_zero = exactness_of(let.operands[1]) if let and let.op == z.type.c_name else UNTOLD
    found = builder.branch(compare(builder, who, "eq", part, ZERO), lambda: of_zero, lambda: INEXACT)
    return builder.with_exactness(part, builder.scalar(found))


def _may_be_real(z: Scalar, depth: int = _DEEPEST) -> bool:
    """Whether all the complex numbers that it is computed from may have met real ones."""
    let = z.definition if isinstance(z, Var) else None
    if let is None or let.op == "copy" or not depth:
        return True
    if let.op == z.type.c_name:
        imaginary = let.operands[1]
        source = imaginary.definition if isinstance(imaginary, Var) else None
        is_converted = source and source.op == "convert" and source.operands[0].type.is_integer
        return bool(is_converted) or exactness_of(imaginary) != INEXACT
    operands = list(filter(is_complex, let.operands))
    return bool(operands) and all(_may_be_real(each, depth - 1) for each in operands)


def _beside_its_cut(builder: Builder, who: str, z: Scalar) -> Scalar:
    """The sign of a zero imaginary part chooses the side. A real number has none, and takes a fixed side."""
    is_doubtful = builder.lessons.hides_reals and who in _CUTS and _may_be_real(z)
    if exactness.may_be_exact(builder, z):
        parts = [builder.with_exactness(_part(builder, each, z), exactness_of(z)) for each in _PARTS]
        parts = [exactness.without_false_sign(builder, who, each) for each in parts]
        z = builder.emit(z.type.c_name, z.type, *parts)
    if is_doubtful:
        low, high = (Const(z.type.part, each) for each in _CUTS[who])
        is_astray = builder.emit("scm::is_across_cut", BOOL, z, low, high)
        builder.check(negation(builder, is_astray), _MAYBE_REAL.format(who), z, hint=_CUT_HINT)
    return z


@lowering("magnitude", "angle", named=True, of_complex=True)
def _polar_part(builder: Builder, who: str, value: Scalar) -> Value:
    (z,) = _operands(builder, who, (_beside_its_cut(builder, who, value) if who == "angle" else value,))
    return builder.emit(f"scm::{who}", z.type.part, z)


@lowering(*_OPERATIONS, named=True, of_complex=True)
def _arithmetic(builder: Builder, who: str, *values: Value) -> Value:
    if len(values) == 1 and who != "/":
        only = builder.scalar(values[0])
        return builder.emit("neg", only.type, only) if who == "-" else only
    values = values if len(values) > 1 else (ONE, *values)
    if who == "/":
        arithmetic.check_divisors(builder, values[0], values[1:])

    def combine(left: Scalar, right: Scalar) -> Scalar:
        return builder.emit(_OPERATIONS[who], (right if is_complex(right) else left).type, left, right)

    return reduce(combine, _operands(builder, who, values))


@lowering("square", of_complex=True)
def _square(builder: Builder, z: Value) -> Value:
    return _arithmetic(builder, "*", z, z)


@lowering("=", named=True, of_complex=True)
def _equal(builder: Builder, who: str, *values: Value) -> Value:
    """By parts, so that an integer is compared exactly."""
    scalars = [any_number(builder, who, value) for value in values]
    tests = [
        builder.scalar(builder.primitive("=", *(builder.primitive(part, each) for each in pair)))
        for pair in pairwise(scalars)
        for part in _PARTS
    ]
    return numbers.all_of(builder, tests)


@lowering("zero?", named=True, of_complex=True)
def _is_zero(builder: Builder, who: str, z: Value) -> Value:
    return _equal(builder, who, z, ZERO)


@lowering("finite?", "infinite?", "nan?", named=True, of_complex=True)
def _finiteness(builder: Builder, who: str, z: Scalar) -> Value:
    return builder.emit(f"scm::is_{who[:-1]}", BOOL, z)


def _require_not_real(builder: Builder, who: str, z: Scalar) -> Value:
    """Of one that is inexact."""
    builder.check(
        negation(builder, _lies_on_real_axis(builder, z)),
        _MAYBE_REAL.format(who),
        z,
        hint="test (zero? (imag-part Z)), and compare with =",
    )
    return FALSE


def _lies_on_real_axis(builder: Builder, z: Scalar) -> Scalar:
    return compare(builder, "=", "eq", _part(builder, "imag-part", z), ZERO)


@lowering("real?", "rational?", "integer?", "exact-integer?", "flonum?", named=True, of_complex=True)
def _is_real(builder: Builder, who: str, z: Scalar) -> Value:
    def on_the_axis() -> Value:
        return builder.branch(
            exactness.is_exact(builder, who, z),
            lambda: builder.primitive(who, builder.primitive("real-part", z)),
            lambda: _require_not_real(builder, who, z),
        )

    return builder.branch(_lies_on_real_axis(builder, z), on_the_axis, lambda: False)


@lowering("exact?", "inexact?", named=True, of_complex=True)
def _exactness(builder: Builder, who: str, z: Scalar) -> Value:
    is_exact = exactness.is_exact(builder, who, z)
    return is_exact if who == "exact?" else negation(builder, is_exact)


@lowering("eq?", "eqv?", "equal?", named=True, of_complex=True)
def _same(builder: Builder, who: str, *values: Value) -> Value:
    scalars = [each for each in values if isinstance(each, Scalar) and each.type is not BOOL]
    if len(scalars) < 2:
        return FALSE
    reals, imaginaries = ([builder.primitive(part, each) for each in scalars] for part in _PARTS)

    def on_the_axis() -> Value:
        z = next(filter(is_complex, scalars))
        is_exact = exactness.is_exact(builder, who, z)
        return builder.branch(is_exact, lambda: True, lambda: _require_not_real(builder, who, z))

    def by_imaginary_parts() -> Value:
        are_zero = builder.primitive("=", ZERO, *imaginaries)
        return builder.branch(are_zero, on_the_axis, lambda: builder.primitive(who, *imaginaries))

    return builder.branch(builder.primitive(who, *reals), by_imaginary_parts, lambda: False)


@lowering("inexact", "exact->inexact", of_complex=True)
def _inexact(builder: Builder, z: Scalar) -> Value:
    return builder.cast(z, C128)


@lowering("sqrt", "exp", named=True, of_complex=True)
def _elementary(builder: Builder, who: str, value: Value) -> Value:
    (z,) = _operands(builder, who, (value,))
    return builder.emit(f"scm::complex_{who}", z.type, z)


def _in_f64(builder: Builder, who: str, *values: Value) -> Scalar:
    scalars = [any_number(builder, who, each) for each in values]
    operands = _all_complex(
        builder, who, [_beside_its_cut(builder, who, x) if is_complex(x) else x for x in scalars]
    )
    for each in operands if who != "log" else ():
        is_bounded = negation(builder, builder.emit("scm::is_infinite", BOOL, each))
        builder.check(
            is_bounded, f"{who}: the complex operand {{}} is infinite", each, hint="test finite? first"
        )
    wide = builder.emit(f"scm::complex_{who}", C128, *(builder.cast(each, C128) for each in operands))
    return builder.cast(wide, operands[0].type)


@lowering(*_CIRCULAR, *(f"{each}h" for each in _CIRCULAR), named=True, of_complex=True)
def _circular(builder: Builder, who: str, *values: Value) -> Value:
    for each in values if len(values) > 1 else ():
        number(builder, who, each)
    return _in_f64(builder, who, *values)


@lowering("log", named=True, of_complex=True)
def _log(builder: Builder, who: str, *values: Value) -> Value:
    type_ = _common_type(builder, [any_number(builder, who, each) for each in values])

    def in_complex() -> Value:
        value, *base = (builder.cast(_in_f64(builder, who, each), type_) for each in values)
        return _arithmetic(builder, "/", value, *base) if base else value

    def with_real() -> Value:
        """An infinity would make a NaN of a zero imaginary part."""
        logarithms = (
            builder.cast(builder.scalar(builder.primitive(who, x)), type_ if is_complex(x) else type_.part)
            for x in values
        )
        return _arithmetic(builder, "/", *logarithms)

    reals = [each for each in values if not is_complex(each)]
    if not reals:
        return in_complex()
    return builder.branch(compare(builder, who, "lt", ZERO, reals[0]), with_real, in_complex)


@lowering("expt", named=True, of_complex=True)
def _power(builder: Builder, who: str, base: Value, exponent: Value) -> Value:
    if not any_number(builder, who, exponent).type.is_integer:
        return _in_f64(builder, who, base, exponent)
    if exponent == Const(S64, 2):
        return _square(builder, base)
    (z,) = _operands(builder, who, (base,))
    return builder.emit("scm::complex_power", z.type, z, builder.cast(builder.integer(who, exponent), S64))
