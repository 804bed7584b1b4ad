"""Rearranging inner arrays."""

from __future__ import annotations

import operator
from collections.abc import Callable

from schemecu.arrays.elements import telling_types
from schemecu.arrays.inner.arguments import (
    check_alike,
    check_shapes,
    checked_array,
    checked_extent,
    checked_shape,
    element_type_of,
    equality,
    integer,
    is_at_most,
    joined_type,
)
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ZERO, calculate, product
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Scalar, Value, Var
from schemecu.offload.ranges.polynomials import Polynomial, Unknown
from schemecu.offload.registry import lowering
from schemecu.values.scalars import S64

_RING: dict[str, Callable[..., Polynomial]] = {
    name: getattr(operator, name) for name in ("add", "sub", "mul", "neg")
}
# How far an index is multiplied out.
_DEEPEST, _LARGEST = 6, 32


@lowering("array-reshape", named=True)
def reshape(builder: Builder, who: str, array: Value, shape: Value) -> Value:
    source, extents = checked_array(builder, who, array), checked_shape(builder, who, shape)
    tests = equality(builder, product(builder, source.extents), product(builder, extents))
    check_shapes(builder, who, tests, source.extents, extents)
    return views.reshaped(source, extents)


@lowering("array-transpose")
def _transpose(builder: Builder, array: Value, order: Value | None = None) -> Value:
    who = "array-transpose"
    source = checked_array(builder, who, array)
    axes = list(range(len(source.extents)))
    chosen = (
        axes[::-1] if order is None else [builder.static_integer(who, x) for x in builder.items(who, order)]
    )
    if sorted(chosen) != axes:
        raise builder.refusal(f"{who}: the order must name each axis of {source.describe()} once")
    return views.permuted(source, chosen)


@lowering("array-replicate")
def _replicate(builder: Builder, array: Value, axis: Value, count: Value) -> Value:
    who = "array-replicate"
    source, position = checked_array(builder, who, array), builder.static_integer(who, axis)
    if not 0 <= position <= len(source.extents):
        raise builder.refusal(f"{who}: there is no place for an axis {position} in {source.describe()}")
    return views.replicated(source, position, checked_extent(builder, who, count))


@lowering("array-row")
def _row(builder: Builder, array: Value, index: Value) -> Value:
    source = checked_array(builder, "array-row", array, 1)
    checked = views.checked_index(builder, "array-row", builder.position, index, source.extents[0])
    row = views.row(source, checked)
    return row if row.extents else row.at(builder)


@lowering("array-slice")
def _slice(builder: Builder, array: Value, start: Value, end: Value | None = None) -> Value:
    who = "array-slice"
    source = checked_array(builder, who, array, 1)
    count = source.extents[0]
    first, last = integer(builder, who, start), count if end is None else integer(builder, who, end)
    length = _difference(builder, last, first)
    for number in (first, last, length):
        message = f"{who}: {{}} to {{}} is out of range for length {{}}"
        builder.check(is_at_most(builder, number, count), message, first, last, count)
    return views.sliced(source, first, length)


def _polynomial(number: Scalar, unknowns: dict[Scalar, Unknown], depth: int = _DEEPEST) -> Polynomial:
    """An integer modulo 2^64, in terms of those that are not sums or products."""
    if isinstance(number, Const):
        return Polynomial({(): int(number.value)})
    let = number.definition if isinstance(number, Var) and number.type is S64 and depth else None
    if let and let.op in _RING:
        whole = _RING[let.op](*(_polynomial(each, unknowns, depth - 1) for each in let.operands))
        if whole.size <= _LARGEST:
            return whole
    return Polynomial({(unknowns.setdefault(number, Unknown(str(len(unknowns)), "", 0, 0)),): 1})


def _difference(builder: Builder, end: Scalar, start: Scalar) -> Scalar:
    """Without what the two have in common. However they are spelled, a window from `(* i w)` to
    `(* (+ i 1) w)` is `w` long for every `i`, which lets a fold over it be lifted."""
    unknowns: dict[Scalar, Unknown] = {}
    terms = (_polynomial(end, unknowns) - (first := _polynomial(start, unknowns))).terms
    if all(term in terms for term in first.terms if term) or any(abs(x) > S64.high for x in terms.values()):
        return calculate(builder, "-", end, start)
    numbers = {unknown: builder.cast(number, S64) for number, unknown in unknowns.items()}
    total: Scalar = ZERO
    for term, factor in terms.items():
        total = calculate(
            builder, "+", total, calculate(builder, "*", factor, *map(numbers.__getitem__, term))
        )
    return total


@lowering("array-append")
def _append(builder: Builder, first: Value, *others: Value) -> Value:
    sources = [checked_array(builder, "array-append", each, 1) for each in (first, *others)]
    for other in sources[1:]:
        check_alike(builder, "array-append", sources[0], other, skipped=1)
    parts = [source for source in sources if source.extents[0] != ZERO] or sources[:1]
    result = views.appended(parts, calculate(builder, "+", *(part.extents[0] for part in parts)))
    found = [(element_type_of(builder, source), source.extents[0] == ZERO) for source in sources]
    typed = [(type_, is_empty) for type_, is_empty in found if type_]
    if len(typed) < len(sources):
        return result
    return views.converted(result, joined_type(builder, "array-append", telling_types(typed)))


@lowering("array-reverse")
def _reverse(builder: Builder, array: Value) -> Value:
    return views.reversed_rows(checked_array(builder, "array-reverse", array, 1))


@lowering("array-gather")
def _gather(builder: Builder, array: Value, indices: Value) -> Value:
    who = "array-gather"
    return views.gathered(
        checked_array(builder, who, array, 1), checked_array(builder, who, indices), builder.position
    )
