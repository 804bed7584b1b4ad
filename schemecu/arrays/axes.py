"""The rules for axes and for broadcasting, which hold on the host and inside procedures alike."""

from __future__ import annotations

from collections.abc import Sequence

from schemecu.values.errors import SchemeError

SHAPES_HINT = "their last axes are matched, and each extent must be the other's or 1"
RANKS_HINT = "if the result is meant to be larger than each, give them one rank with array-expand"


def axis_of(who: str, axis: int, rank: int, array: str) -> int:
    """Counted from 0. `array` describes what has the axes."""
    if not -rank <= axis < rank:
        hint = f"give an axis from 0 to {rank - 1}, or back from -1" if rank else None
        raise SchemeError(f"{who}: there is no axis {axis} in {array}", hint=hint)
    return axis % rank


def new_axis(who: str, axis: int, rank: int, array: str) -> int:
    """As an axis of the result, which has one more."""
    if not -rank - 1 <= axis <= rank:
        hint = f"give an axis from 0 to {rank}, or back from -1"
        raise SchemeError(f"{who}: there is no place for an axis {axis} in {array}", hint=hint)
    return axis % (rank + 1)


def transposition(order: Sequence[int] | None, rank: int, array: str) -> tuple[int, ...]:
    """By default, the axes are reversed."""
    if order is None:
        return tuple(reversed(range(rank)))
    counted = tuple(axis + rank * (axis < 0) for axis in order)
    if sorted(counted) != list(range(rank)):
        message = f"array-transpose: ({' '.join(map(str, order))}) is not an order of the axes of {array}"
        raise SchemeError(message, hint="name each axis once, counting from 0 or back from -1")
    return counted


def order_ending_in(who: str, axes: Sequence[int], rank: int, array: str) -> tuple[int, ...]:
    """The order for a transposition that moves some axes behind the others."""
    last = sorted(axis_of(who, axis, rank, array) for axis in axes)
    if len(set(last)) < len(last):
        raise SchemeError(f"{who}: ({' '.join(map(str, axes))}) names an axis of {array} twice")
    return (*(axis for axis in range(rank) if axis not in last), *last)


def innermost_axes(who: str, axes: Sequence[int], ranks: Sequence[int]) -> list[int]:
    """Counted back from the last. `ranks` are those of a ragged array's levels, from the outermost."""
    rank = sum(ranks)
    back = [axis_of(who, axis, rank, f"a ragged array of {rank} axes") - rank for axis in axes]
    if any(axis < -ranks[-1] for axis in back):
        hint = "give -1 for the innermost rows, or make it regular with array-stack"
        raise SchemeError(f"{who}: a ragged array has only its innermost rows' axes to go along", hint=hint)
    return back


def order_with_last_at(axis: int, rank: int) -> tuple[int, ...]:
    """The order for a transposition that moves the last axis."""
    return (*range(axis), rank - 1, *range(axis, rank - 1))


def has_mixed_ranks(ranks: Sequence[int]) -> bool:
    """If so, broadcasting to a result that is larger than each operand is refused, as a likely slip."""
    return len(set(ranks) - {0}) > 1


def range_bounds(start: int, end: int, step: int) -> tuple[int, int]:
    """The indices between which a slice lies, the second exclusive."""
    return (start, end) if step > 0 else (end + 1, start + 1)
