"""Getting at an axis, which may lie within the rows of a ragged array, or have to be moved last."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, cast

from schemecu.arrays.array import Array
from schemecu.arrays.contexts import A, Context, Inside
from schemecu.arrays.ops import shapes
from schemecu.arrays.ops.axes import axis_of, innermost_axes, order_ending_in
from schemecu.arrays.passes.placement import FLATTENED
from schemecu.arrays.primitives.checks import check_alike, checked_array
from schemecu.arrays.primitives.elements import computed
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import Extents, Staged
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value


def checked_axis(on: Context, source: A, axis: int) -> int:
    """Counted from 0. The axes of a ragged array's rows follow its own."""
    return axis if 0 <= axis < len(source.shape) else axis_of(on, axis, source.shape, sum(on.ranks(source)))


def by_rows(on: Context, rule: Callable[..., Any], sources: Sequence[A], *arguments: object) -> A:
    """For an axis that lies within the rows of ragged arrays: `rule(on, *rows, *arguments)` at each index."""
    who, arrays = on.who, cast("Sequence[Staged]", sources)
    for other in arrays[1:]:
        check_alike(on, arrays[0].shape, other.shape)

    def element(builder: Builder, at: Extents) -> Value:
        rows = [checked_array(builder, who, each.at(builder, *at)) for each in arrays]
        return builder.value(rule(Inside(builder, who), *rows, *arguments))

    return cast(A, computed(on.builder, who, views.indexed(arrays[0].extents, element)))


def merged_last(on: Context, source: A, axes: Sequence[int]) -> A:
    """With some axes as one, the last. Neighbours merge before they move, so that their stride shows."""
    if len(ranks := on.ranks(source)) > 1:
        back = innermost_axes(on, axes, ranks)
        return source if back == [-1] else by_rows(on, merged_last, [source], back)
    shape = source.shape
    order, kept = order_ending_in(on, axes, shape), len(shape) - len(axes)
    if len(axes) > 1 and order[-1] - (first := order[kept]) < len(axes):
        merged = (*shape[:first], on.product(shape[first : first + len(axes)]), *shape[first + len(axes) :])
        return merged_last(on, shapes.reshape(source, merged), [first])
    moved = shapes.transpose(source, order)
    return (
        moved
        if len(axes) == 1
        else shapes.reshape(moved, (*moved.shape[:kept], on.product(moved.shape[kept:])))
    )


def last_axis_to(on: Context, source: A, axis: int) -> A:
    if len(ranks := on.ranks(source)) > 1:
        [back] = innermost_axes(on, [axis], ranks)
        return source if back == -1 else by_rows(on, last_axis_to, [source], back)
    axis, last = axis_of(on, axis, source.shape), len(source.shape) - 1
    return shapes.transpose(source, (*range(axis), last, *range(axis, last)))


def along(on: Context, source: A, axis: int | None, operate: Callable[[A], Any]) -> object:
    """`operate` works along the last axis, and keeps the shape."""
    result = operate(source if axis is None else merged_last(on, source, [axis]))
    if axis is None or result is FLATTENED:
        return result
    if isinstance(source, Array):
        return last_axis_to(on, result, axis)
    return on.builder.primitive("last-axis-to", result, axis)  # It may be a choice of arrays.
