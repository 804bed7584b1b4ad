"""Compares what an operator gives in order with what it gives regrouped.

Floats may differ by rounding. A difference that is small at each step may still add up along a row, so each
step also has a `drift`, and the regrouped result stands only if the drifts of a row have a sum of 1 at most.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from math import inf

from schemecu.arrays.operators.algebra import LEFT_TO_RIGHT
from schemecu.offload.builder import Builder
from schemecu.offload.failures import MOST_VALUES
from schemecu.offload.ir import Const, Scalar, Value
from schemecu.offload.lowering.numbers import all_of
from schemecu.offload.types import in_double, join_scalars
from schemecu.values.scalars import BOOL, F32, F64, ScalarType

_NO_GAP: Scalar = Const(F64, 0.0)
_NO_MATCH = Const(F64, inf)
# How far two floats may differ: as a part of the largest that their field has been, plus a part of the
# largest that any has been. One field's rounding may show in another, as a mean's does in a variance.
_TOLERANCES = {F32: (2.0**-13, 2.0**-16), F64: (2.0**-32, 2.0**-42)}
# The part of a number that rounding in f64 may take in a step, and the part that a whole row may lose too.
ROUNDING = 2.0**-45
_MOST_DRIFT = {F32: 2.0**-17, F64: 2.0**-30}


def most_drift(types: Iterable[ScalarType]) -> float:
    return _MOST_DRIFT[F32 if any(each.part is F32 for each in types) else F64]


def tolerances(type_: ScalarType) -> tuple[float, float]:
    return _TOLERANCES[F32 if type_.part is F32 else F64]


def largest(builder: Builder, sizes: Iterable[Scalar]) -> Scalar:
    return reduce(lambda x, y: builder.emit("max", F64, x, y), sizes, _NO_GAP)


def _magnitude(builder: Builder, number: Scalar) -> Scalar:
    return builder.scalar(builder.primitive("magnitude", number))


def size_of(builder: Builder, number: Scalar) -> Scalar:
    """A float's magnitude as an f64. It is zero for any other number, and for one that is not finite."""
    if not number.type.is_inexact:
        return _NO_GAP
    size = _magnitude(builder, builder.cast(number, in_double(number.type)))
    return builder.scalar(builder.branch(builder.primitive("finite?", size), lambda: size, lambda: _NO_GAP))


def gap(builder: Builder, first: Scalar, second: Scalar) -> Scalar:
    """As an f64. It is infinite between values that differ and are not both finite floats."""

    if not (first.type.is_inexact or second.type.is_inexact):
        are_equal = builder.emit("eq", BOOL, first, second)
        return builder.scalar(builder.branch(are_equal, lambda: _NO_GAP, lambda: _NO_MATCH))
    type_ = in_double(join_scalars(first.type, second.type) or F64)
    x, y = builder.cast(first, type_), builder.cast(second, type_)
    size = _magnitude(builder, builder.emit("sub", type_, x, y))

    def without_difference() -> Value:
        are_nans = all_of(builder, [builder.truth(builder.primitive("nan?", each)) for each in (x, y)])
        are_same = builder.branch(builder.emit("eq", BOOL, x, y), lambda: True, lambda: are_nans)
        return builder.branch(are_same, lambda: _NO_GAP, lambda: _NO_MATCH)

    return builder.scalar(builder.branch(builder.primitive("nan?", size), without_difference, lambda: size))


def drift(builder: Builder, first: Scalar, second: Scalar, size: Scalar, rounding: Scalar) -> Scalar:
    """How far two numbers are apart beyond their rounding, as a part of their size. All three are f64."""
    excess = builder.emit("sub", F64, gap(builder, first, second), rounding)
    is_apart = builder.emit("lt", BOOL, _NO_GAP, excess)
    return builder.scalar(
        builder.branch(is_apart, lambda: builder.emit("div", F64, excess, size), lambda: _NO_GAP)
    )


def require_same(builder: Builder, who: str, are_same: Value, *results: Value) -> None:
    """The `results`, if they are given, are that in order and that regrouped."""
    is_shown = 0 < sum(len(builder.leaves(each)) for each in results) <= MOST_VALUES // 2
    values = ": in order they give {}, and regrouped {}" if is_shown else ""
    message = f"{who}: the operator is not associative on these elements{values}"
    builder.check(are_same, message, *results * is_shown, hint=LEFT_TO_RIGHT)
