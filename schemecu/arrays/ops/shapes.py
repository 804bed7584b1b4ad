"""Operations that rearrange elements. None has a kernel of its own unless it is forced."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from math import prod
from typing import Any

from schemecu.arrays.array import Array, Reach, Rule, Shape, Turn, spelled, stored
from schemecu.arrays.axes import (
    axis_of,
    new_axis,
    order_ending_in,
    order_with_last_at,
    range_bounds,
    transposition,
)
from schemecu.arrays.elements import common_type, telling_types
from schemecu.arrays.kernels.job import Vectors, allocate
from schemecu.arrays.kernels.tiles import is_worth_turning
from schemecu.arrays.ops.make import check_same_size
from schemecu.arrays.passes.placement import FLATTENED, Flattened
from schemecu.arrays.run.evaluation import check_size, delayed, force, postponed
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ONE, Staged
from schemecu.caches import MOST_ENTRIES
from schemecu.offload.ir import Scalar
from schemecu.offload.types import Type
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import S64

# More parts than this are copied into place, which takes no compilation.
_MOST_APPENDED = 4


def require_axis(who: str, array: Array) -> int:
    """The extent of the first axis."""
    if not array.shape:
        raise SchemeError(f"{who}: expected an array with an axis, got one of shape ()")
    return array.shape[0]


def axis_in(who: str, axis: int, array: Array) -> int:
    return axis_of(who, axis, len(array.shape), f"the shape {spelled(array.shape)}")


def _extent(shape: Shape, axis: int) -> str:
    return f"length {shape[0]}" if len(shape) == 1 else f"axis {axis} of the shape {spelled(shape)}"


def check_index(who: str, index: int, axis: int, shape: Shape) -> None:
    if not 0 <= index < shape[axis]:
        raise SchemeError(f"{who}: index {index} is out of range for {_extent(shape, axis)}")


@cache
def _view_rule(who: str, type_: Type, detail: Any = None) -> Rule:
    moved = (Reach.MOVED,)
    match who:
        case "array-reshape":
            return Rule(who, type_, (S64,) * detail, (Reach.SAME,), lambda *x: views.reshaped(x[-1], x[:-1]))
        case "array-replicate":
            axis, rank = detail
            axes, reach = tuple(each for each in range(rank) if each != axis), (Reach.REPEATED,)
            return Rule(who, type_, (S64,), reach, lambda n, a: views.replicated(a, axis, n), axes=(axes,))
        case "array-row":
            return Rule(who, type_, (S64,), moved, lambda index, a: views.row(a, index), selects=True)
        case "array-slice":
            along, is_stepped = detail

            def slice_of(start: Scalar, count: Scalar, *rest: Any) -> Staged:
                return views.sliced(rest[-1], start, count, rest[0] if is_stepped else ONE, along)

            return Rule(who, type_, (S64,) * (2 + is_stepped), moved, slice_of, selects=True)
        case "array-reverse":
            return Rule(who, type_, (), moved, views.reversed_rows)
        case "array-transpose":
            order, is_tiled = detail
            axes = tuple(map(order.index, range(len(order))))
            turn, turns = Turn(axes[-1]) if is_tiled else None, order[-1] != len(order) - 1
            stage = partial(views.permuted, order=order)
            return Rule(who, type_, (), moved, stage, details=turn, axes=(axes,), turns=turns)
    return Rule(who, type_, (S64,) * detail, moved, lambda *x: views.thinned(x[-1], x[:-1]))


def reshape(array: Array, shape: Shape) -> Array:
    if shape == array.shape:
        return array
    check_same_size("array-reshape", array.shape, shape)
    if array.vectors is not None:
        return stored(array.type, shape, array.vectors)
    return delayed(_view_rule("array-reshape", array.type, len(shape)), shape, shape, (array,))


def completed(who: str, old: Shape, new: Shape) -> Shape:
    """The new shape, with the extent that keeps the size in place of a -1."""
    known = -prod(new)
    if new.count(-1) > 1 or not known or prod(old) % known:
        raise SchemeError(
            f"{who}: the shapes {spelled(old)} and {spelled(new)} disagree",
            hint=f"one extent may be -1, if the product of the others divides {prod(old)}",
        )
    return tuple(prod(old) // known if extent == -1 else extent for extent in new)


@lru_cache(MOST_ENTRIES)
def _transposition(type_: Type, old: Shape, order: tuple[int, ...] | None) -> tuple[Rule | None, Shape]:
    """There is no rule if no axis moves."""
    order = transposition(order, len(old), f"the shape {spelled(old)}")
    shape = tuple(old[axis] for axis in order)
    if order == tuple(range(len(old))):
        return None, shape
    return _view_rule("array-transpose", type_, (order, is_worth_turning(shape, order, type_))), shape


def transpose(array: Array, order: tuple[int, ...] | None = None) -> Array:
    """Axis `k` of the result is axis `order[k]` of the array. By default the axes are reversed."""
    rule, shape = _transposition(array.type, array.shape, order)
    return delayed(rule, shape, (), (array,)) if rule else array


def moved_last(who: str, array: Array, axes: Sequence[int]) -> Array:
    return transpose(array, order_ending_in(who, axes, len(array.shape), f"the shape {spelled(array.shape)}"))


def merged_last(who: str, array: Array, axes: Sequence[int]) -> Array:
    """With those axes as one, the last. Neighbours merge before they move, so that their stride shows."""
    shape, chosen = array.shape, sorted([axis_in(who, axis, array) for axis in axes])
    if len(chosen) > 1 and chosen == list(range(first := chosen[0], end := chosen[-1] + 1)):
        return moved_last(
            who, reshape(array, (*shape[:first], prod(shape[first:end]), *shape[end:])), [first]
        )
    moved = moved_last(who, array, axes)
    kept = moved.shape[: len(shape) - len(axes)]
    return reshape(moved, (*kept, prod(moved.shape[len(kept) :])))


def last_axis_to(who: str, array: Array, axis: int) -> Array:
    return transpose(array, order_with_last_at(axis_in(who, axis, array), len(array.shape)))


def replicate(array: Array, axis: int, count: int, who: str = "array-replicate") -> Array:
    if not 0 <= axis <= len(array.shape):
        axis = new_axis(who, axis, len(array.shape), f"the shape {spelled(array.shape)}")
    shape = (*array.shape[:axis], count, *array.shape[axis:])
    if who == "array-expand":
        return reshape(array, shape)
    check_size(who, shape)
    rule = _view_rule("array-replicate", array.type, (axis, len(shape)))
    return delayed(rule, shape, (count,), (array,))


def row(array: Array, index: int) -> Array:
    require_axis("array-row", array)
    check_index("array-row", index, 0, array.shape)
    return delayed(_view_rule("array-row", array.type), array.shape[1:], (index,), (array,))


def slice_length(who: str, shape: Shape, axis: int, start: int, end: int, step: int) -> int:
    if not step:
        raise SchemeError(f"{who}: the step is 0")
    low, high = range_bounds(start, end, step)
    if not 0 <= low <= high <= shape[axis]:
        span = f"{start} to {end}" if step > 0 else f"{start} down to {end}"
        raise SchemeError(f"{who}: {span} is out of range for {_extent(shape, axis)}")
    return len(range(start, end, step))


def sliced(array: Array, start: int, end: int, step: int = 1, axis: int = 0) -> Array:
    count = slice_length("array-slice", array.shape, axis, start, end, step)
    values = (start, count) if step == 1 or count < 2 else (start, count, step)
    if values == (0, array.shape[axis]):
        return array
    shape = (*array.shape[:axis], count, *array.shape[axis + 1 :])
    return delayed(_view_rule("array-slice", array.type, (axis, len(values) > 2)), shape, values, (array,))


def reverse(array: Array) -> Array:
    require_axis("array-reverse", array)
    return delayed(_view_rule("array-reverse", array.type), array.shape, (), (array,))


def corners(array: Array, shape: Shape) -> Array:
    """Elements from both ends of each axis."""
    return delayed(_view_rule("array-corners", array.type, len(shape)), shape, shape, (array,))


@cache
def _conversion_rule(type_: Type) -> Rule:
    return Rule("array-convert", type_, (), (Reach.SAME,), lambda source: views.converted(source, type_))


def convert(array: Array, type_: Type) -> Array:
    """To a type that its own joins into."""
    return array if array.type == type_ else delayed(_conversion_rule(type_), array.shape, (), (array,))


@cache
def _append_rule(type_: Type, count: int, axis: int) -> Rule:
    reach = (Reach.MOVED,) * count
    return Rule("array-append", type_, (S64,), reach, lambda n, *x: views.appended(x, n, axis), cost=count)


def copied_together(*parts: Array) -> Vectors:
    outputs, at = allocate(parts[0].type, sum(part.size for part in parts)), 0
    for part in parts:
        for output, vector in zip(outputs, force(part), strict=True):
            output.copy_from(at, vector, 0, vector.length)
        at += part.size
    return outputs


def append(arrays: Sequence[Array], axis: int = 0, who: str = "array-append") -> Array:
    first = arrays[0].shape
    before, after = first[:axis], first[axis + 1 :]
    for other in arrays:
        require_axis(who, other)
        if len(other.shape) != len(first) or (other.shape[:axis], other.shape[axis + 1 :]) != (before, after):
            raise SchemeError(
                f"{who}: the shapes {spelled(first)} and {spelled(other.shape)} disagree",
                hint=f"they may differ in axis {axis} only",
            )
    type_ = common_type(who, telling_types([(array.type, not array.shape[axis]) for array in arrays]))
    shape = (*before, sum(array.shape[axis] for array in arrays), *after)
    check_size(who, shape)
    parts = [convert(array, type_) for array in [each for each in arrays if each.shape[axis]] or arrays[:1]]
    if len(parts) == 1:
        return parts[0]
    if len(parts) <= _MOST_APPENDED:
        return delayed(_append_rule(type_, len(parts), axis), shape, (shape[axis],), parts)
    if not axis:
        return postponed(who, type_, shape, copied_together, (), *parts)
    swap = (axis, *range(1, axis), 0, *range(axis + 1, len(shape)))
    return transpose(append([transpose(part, swap) for part in parts], 0, who), swap)


def along(
    who: str, operate: Callable[[Array], Array | Flattened], array: Array, axis: int | None
) -> Array | Flattened:
    """`operate` works along the last axis, and keeps the shape."""
    result = operate(array if axis is None else moved_last(who, array, [axis]))
    return result if axis is None or result is FLATTENED else last_axis_to(who, result, axis)
