"""The axes of arrays inside a procedure, which are known when it is compiled, and slices along them."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

from schemecu.arrays.axes import axis_of, innermost_axes, order_ending_in, order_with_last_at
from schemecu.arrays.primitives.checks import (
    any_row,
    check_alike,
    checked_array,
    is_at_most,
    refusing,
)
from schemecu.arrays.primitives.elements import computed
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ONE, ZERO, Extents, Staged, calculate, product
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Scalar, Value, Var
from schemecu.offload.ranges.polynomials import Polynomial, Unknown
from schemecu.values.scalars import S64

_RING: dict[str, Callable[..., Polynomial]] = {
    name: getattr(operator, name) for name in ("add", "sub", "mul", "neg")
}


# How far an index is multiplied out.
_DEEPEST, _LARGEST = 6, 32


def checked_axis(builder: Builder, who: str, source: Staged, axis: int) -> int:
    """Counted from 0. The axes of a ragged array's rows follow its own."""
    if 0 <= axis < len(source.extents):
        return axis
    rank = sum(ranks_of(builder, source))
    what = source.describe() if rank == len(source.extents) else f"a ragged array of {rank} axes"
    with refusing(builder):
        return axis_of(who, axis, rank, what)


def ranks_of(builder: Builder, source: Staged | None) -> list[int]:
    """Its own and, if it is ragged, its rows', and so on inward."""
    return [len(source.extents), *ranks_of(builder, any_row(builder, source))] if source else []


def by_rows(builder: Builder, who: str, rule: Callable[..., Value], *sources: Staged) -> Staged:
    """For an axis that lies within the rows of ragged arrays: `rule(builder, *rows)` at each index."""
    for other in sources[1:]:
        check_alike(builder, who, sources[0], other)

    def element(builder: Builder, at: Extents) -> Value:
        return rule(builder, *(checked_array(builder, who, each.at(builder, *at)) for each in sources))

    return computed(builder, who, views.indexed(sources[0].extents, element))


def _within_rows(builder: Builder, who: str, source: Staged, axes: Sequence[int]) -> list[int]:
    """Axes of a ragged array's innermost rows, counted back from the last."""
    ranks = ranks_of(builder, source)
    with refusing(builder):
        return innermost_axes(who, axes, ranks)


def merged_last(builder: Builder, who: str, source: Staged, chosen: Sequence[int]) -> Staged:
    """With some axes as one, the last."""
    if any_row(builder, source):
        back = _within_rows(builder, who, source, chosen)
        if back == [-1]:
            return source
        return by_rows(builder, who, lambda b, row: merged_last(b, who, row, back), source)
    rank = len(source.extents)
    with refusing(builder):
        order = order_ending_in(who, chosen, rank, source.describe())
    moved = source if order == tuple(range(rank)) else views.permuted(source, order)
    kept = moved.extents[: len(moved.extents) - len(chosen)]
    length = product(builder, moved.extents[len(kept) :])
    return moved if len(chosen) == 1 else views.reshaped(moved, (*kept, length))


def last_axis_to(builder: Builder, who: str, source: Staged, axis: int) -> Staged:
    if any_row(builder, source):
        [back] = _within_rows(builder, who, source, [axis])
        if back == -1:
            return source
        return by_rows(builder, who, lambda b, row: last_axis_to(b, who, row, back), source)
    along = checked_axis(builder, who, source, axis)
    return views.permuted(source, order_with_last_at(along, len(source.extents)))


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
