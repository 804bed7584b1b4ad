"""Rearranging inner arrays."""

from __future__ import annotations

import operator
from collections.abc import Callable

from schemecu.arrays.axes import new_axis
from schemecu.arrays.elements import telling_types
from schemecu.arrays.inner.arguments import (
    check_alike,
    check_shapes,
    checked_array,
    checked_extent,
    element_type_of,
    equality,
    integer,
    is_at_most,
    joined_type,
)
from schemecu.arrays.inner.axes import checked_axis, refusing
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ONE, ZERO, calculate, product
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
# The extent that `array-reshape` works out.
_OPEN = Const(S64, -1)


@lowering("array-reshape", named=True)
def reshape(builder: Builder, who: str, array: Value, shape: Value) -> Value:
    source = checked_array(builder, who, array)
    items = [shape] if isinstance(shape, Scalar) else list(builder.items(who, shape))
    if items.count(_OPEN) == 1:
        known = product(builder, [checked_extent(builder, who, item) for item in items if item != _OPEN])
        builder.check(calculate(builder, "<", 0, known), f"{who}: -1 cannot stand beside an extent of 0")
        items[items.index(_OPEN)] = calculate(builder, "quotient", product(builder, source.extents), known)
    extents = tuple(checked_extent(builder, who, item) for item in items)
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


@lowering("array-replicate", named=True)
def _replicate(builder: Builder, who: str, array: Value, axis: Value, count: Value) -> Value:
    source, given = checked_array(builder, who, array), builder.static_integer(who, axis)
    with refusing(builder):
        position = new_axis(who, given, len(source.extents), source.describe())
    return views.replicated(source, position, checked_extent(builder, who, count))


@lowering("array-expand", named=True)
def _expand(builder: Builder, who: str, array: Value, axis: Value) -> Value:
    return _replicate(builder, who, array, axis, ONE)


@lowering("array-row")
def _row(builder: Builder, array: Value, index: Value) -> Value:
    source = checked_array(builder, "array-row", array, 1)
    checked = views.checked_index(builder, "array-row", builder.position, index, source.extents[0])
    row = views.row(source, checked)
    return row if row.extents else row.at(builder)


def slice_length(
    builder: Builder, who: str, extent: Scalar, start: Scalar, end: Scalar, step: Scalar
) -> Scalar:
    def length(low: Scalar, high: Scalar, stride: Scalar, word: str) -> Scalar:
        span = _difference(builder, high, low)
        for number in (low, high, span):
            message = f"{who}: {{}} {word} {{}} is out of range for length {{}}"
            builder.check(is_at_most(builder, number, extent), message, start, end, extent)
        if stride == ONE:
            return span
        return calculate(builder, "quotient", calculate(builder, "+", span, stride, -1), stride)

    def downward() -> Scalar:
        builder.check(calculate(builder, "<", step, 0), f"{who}: the step is 0")
        low, high = (calculate(builder, "+", each, 1) for each in (end, start))
        return length(low, high, calculate(builder, "-", step), "down to")

    is_upward = calculate(builder, "<", 0, step)
    return builder.scalar(builder.branch(is_upward, lambda: length(start, end, step, "to"), downward))


@lowering("array-slice")
def _slice(
    builder: Builder,
    array: Value,
    start: Value,
    end: Value | None = None,
    step: Value = ONE,
    axis: Value | None = None,
) -> Value:
    who = "array-slice"
    source = checked_array(builder, who, array, 1)
    along = checked_axis(builder, who, source, axis)
    extent = source.extents[along]
    first, last = integer(builder, who, start), extent if end is None else integer(builder, who, end)
    stride = integer(builder, who, step)
    return views.sliced(source, first, slice_length(builder, who, extent, first, last, stride), stride, along)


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


@lowering("array-append", named=True)
def _append(builder: Builder, who: str, first: Value, *others: Value) -> Value:
    return _concatenate(builder, who, ZERO, first, *others)


@lowering("array-concatenate", named=True)
def _concatenate(builder: Builder, who: str, given: Value, first: Value, *others: Value) -> Value:
    sources = [checked_array(builder, who, each, 1) for each in (first, *others)]
    axis = checked_axis(builder, who, sources[0], given)
    for other in sources[1:]:
        check_alike(builder, who, sources[0], other, but=axis)
    parts = [source for source in sources if source.extents[axis] != ZERO] or sources[:1]
    result = views.appended(parts, calculate(builder, "+", *(part.extents[axis] for part in parts)), axis)
    found = [(element_type_of(builder, source), source.extents[axis] == ZERO) for source in sources]
    typed = [(type_, is_empty) for type_, is_empty in found if type_]
    if len(typed) < len(sources):
        return result
    return views.converted(result, joined_type(builder, who, telling_types(typed)))


@lowering("array-reverse")
def _reverse(builder: Builder, array: Value) -> Value:
    return views.reversed_rows(checked_array(builder, "array-reverse", array, 1))


@lowering("array-gather")
def _gather(builder: Builder, array: Value, indices: Value) -> Value:
    who = "array-gather"
    return views.gathered(
        checked_array(builder, who, array, 1), checked_array(builder, who, indices), builder.position
    )
