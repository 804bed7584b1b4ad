"""The rules for axes, and for ranges along one."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from schemecu.arrays.array import spelled
from schemecu.arrays.contexts import Context, Sizes, along, described
from schemecu.arrays.staging.places import Extent


def _described(shape: Sizes, rank: int) -> str:
    return described(shape) if rank == len(shape) else f"a ragged array of {rank} axes"


def axis_of(on: Context, axis: int, shape: Sizes, rank: int | None = None) -> int:
    """Counted from 0. The `rank` of a ragged array includes the axes of its rows, which follow its own."""
    rank = len(shape) if rank is None else rank
    if not -rank <= axis < rank:
        hint = f"give an axis from 0 to {rank - 1}, or back from -1" if rank else None
        raise on.error(f"there is no axis {axis} in {_described(shape, rank)}", hint)
    return axis % rank


def new_axis(on: Context, axis: int, shape: Sizes, rank: int) -> int:
    """As an axis of the result, which has one more."""
    if not -rank - 1 <= axis <= rank:
        hint = f"give an axis from 0 to {rank}, or back from -1"
        raise on.error(f"there is no place for an axis {axis} in {_described(shape, rank)}", hint)
    return axis % (rank + 1)


def transposition(on: Context, order: Sequence[int], shape: Sizes) -> tuple[int, ...]:
    counted = tuple([axis + len(shape) * (axis < 0) for axis in order])
    if sorted(counted) != list(range(len(shape))):
        hint = "name each axis once, counting from 0 or back from -1"
        raise on.error(f"{spelled(order)} is not an order of the axes of {described(shape)}", hint)
    return counted


def order_ending_in(on: Context, axes: Sequence[int], shape: Sizes) -> tuple[int, ...]:
    """The order for a transposition that moves some axes behind the others."""
    last = sorted([axis_of(on, axis, shape) for axis in axes])
    if len(set(last)) < len(last):
        raise on.error(f"{spelled(axes)} names an axis of {described(shape)} twice")
    return (*[axis for axis in range(len(shape)) if axis not in last], *last)


def innermost_axes(on: Context, axes: Sequence[int], ranks: Sequence[int]) -> list[int]:
    """Counted back from the last. `ranks` are those of a ragged array's levels, from the outermost."""
    back = [axis_of(on, axis, (), sum(ranks)) - sum(ranks) for axis in axes]
    if any(axis < -ranks[-1] for axis in back):
        hint = "give -1 for the innermost rows, or make it regular with array-stack"
        raise on.error("a ragged array has only its innermost rows' axes to go along", hint)
    return back


def slice_length(
    on: Context, shape: Sizes, axis: int, start: Extent, end: Extent, step: Extent, way: str = ""
) -> Extent:
    """Once its `way` is known to be "to" or "down to", the step is positive."""
    if not (way or (isinstance(step, int) and step > 0)):
        return _either_way(on, shape, axis, start, end, step)
    low, high = (on.calculate("+", end, 1), on.calculate("+", start, 1)) if way == "down to" else (start, end)
    span = on.difference(high, low)
    for test in on.at_most(shape[axis], low, high, span):
        on.check(
            test, f"{{}} {way or 'to'} {{}} is out of range for {along(shape, axis)}", start, end, shape[axis]
        )
    return span if step == 1 else on.pieces(span, step)


def _either_way(on: Context, shape: Sizes, axis: int, start: Extent, end: Extent, step: Extent) -> Extent:
    length = partial(slice_length, on, shape, axis, start, end)

    def downward() -> Extent:
        on.check(on.calculate("<", step, 0), "the step is 0")
        return length(on.calculate("-", 0, step), "down to")

    return on.choose(on.calculate("<", 0, step), lambda: length(step, "to"), downward)
