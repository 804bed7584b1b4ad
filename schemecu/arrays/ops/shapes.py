"""Views: the statements that only say where each element comes from. Their arguments have been checked.

Each is one `Rule`, which the host delays and a procedure stages at once.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from math import prod
from typing import Any, cast

from schemecu.arrays.array import Array, Axes, Reach, Rule, Turn, stored
from schemecu.arrays.contexts import A, Sizes
from schemecu.arrays.kernels.job import Vectors, allocate
from schemecu.arrays.kernels.tiles import is_worth_turning
from schemecu.arrays.run.evaluation import delayed, force, postponed
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ONE, Extent, Staged, as_scalar
from schemecu.caches import MOST_ENTRIES
from schemecu.offload.ir import Scalar
from schemecu.offload.types import NOTHING, Type
from schemecu.values.scalars import S64

_SAME, _MOVED, _REPEATED = (Reach.SAME,), (Reach.MOVED,), (Reach.REPEATED,)
# More parts than this are copied into place, which takes no compilation.
_MOST_APPENDED = 4


def view(
    rule: Callable[[Type, Any], Rule], static: Any, shape: Any, values: Sizes, operands: Sequence[A]
) -> A:
    """`rule(type, static)` makes the rule for a type of element, which a procedure need not know."""
    if isinstance(source := operands[0], Array):
        return delayed(rule(source.type, static), shape, values, operands)  # type: ignore[arg-type, return-value]
    return cast(A, rule(NOTHING, static).stage(*map(as_scalar, values), *operands))


@cache
def _reshaping(type_: Type, rank: int) -> Rule:
    return Rule("array-reshape", type_, (S64,) * rank, _SAME, lambda *x: views.reshaped(x[-1], x[:-1]))


def reshape(array: A, shape: Any) -> A:
    if shape == array.shape:
        return array
    if isinstance(array, Array) and array.vectors is not None:
        return stored(array.type, shape, array.vectors)  # type: ignore[return-value]
    return view(_reshaping, len(shape), shape, shape, (array,))


@cache
def _transposing(type_: Type, order: tuple[int, ...], is_tiled: bool) -> Rule:
    axes = tuple(map(order.index, range(len(order))))
    turn, turns = Turn(axes[-1]) if is_tiled else None, order[-1] != len(order) - 1
    stage = partial(views.permuted, order=order)
    return Rule("array-transpose", type_, (), _MOVED, stage, details=turn, axes=(axes,), turns=turns)


def _transposition(type_: Type, old: Any, order: tuple[int, ...] | None) -> tuple[Rule | None, Any]:
    """With the shape. There is no rule if no axis moves."""
    order = tuple(reversed(range(len(old)))) if order is None else order
    shape = tuple(old[axis] for axis in order)
    if order == tuple(range(len(old))):
        return None, shape
    return _transposing(type_, order, type_ is not NOTHING and is_worth_turning(shape, order, type_)), shape


_known_transposition = lru_cache(MOST_ENTRIES)(_transposition)


def transpose(array: A, order: tuple[int, ...] | None = None) -> A:
    """Axis `k` of the result is axis `order[k]` of the array. By default the axes are reversed."""
    if isinstance(array, Array):
        rule, shape = _known_transposition(array.type, array.shape, order)
        return delayed(rule, shape, (), (array,)) if rule else array  # type: ignore[return-value]
    rule, _ = _transposition(NOTHING, array.shape, order)
    return cast(A, rule.stage(array)) if rule else array


@cache
def _replicating(type_: Type, static: tuple[int, int]) -> Rule:
    axis, rank = static
    axes = tuple(each for each in range(rank) if each != axis)
    return Rule(
        "array-replicate", type_, (S64,), _REPEATED, lambda n, a: views.replicated(a, axis, n), axes=(axes,)
    )


def replicate(array: A, axis: int, count: Extent) -> A:
    shape = (*array.shape[:axis], count, *array.shape[axis:])
    return view(_replicating, (axis, len(shape)), shape, (count,), (array,))


def expand(array: A, axis: int) -> A:
    """On the host, a stored array stays one."""
    if isinstance(array, Array):
        return reshape(array, (*array.shape[:axis], 1, *array.shape[axis:]))
    return replicate(array, axis, 1)


@lru_cache(MOST_ENTRIES)
def _spreading(type_: Type, static: tuple[Axes, int]) -> Rule:
    axes, rank = static
    is_diagonal = any(axes.count(axis) > 1 for axis in range(rank))
    return Rule(
        "array-broadcast",
        type_,
        (S64,) * rank,
        _REPEATED,
        lambda *parts: views.spread(parts[-1], parts[:-1], axes),
        axes=() if is_diagonal else (axes,),
        turns=bool(axes) and rank - 1 in axes[:-1] and axes[-1] is not None,
        selects=is_diagonal,
    )


def spread(array: A, shape: Any, axes: Axes) -> A:
    """Each axis of the array runs along that one of the shape, or has the extent 1 and stays at 0."""
    if isinstance(array, Array) and array.size == prod(shape):
        moving = [axis for axis in axes if axis is not None]
        if moving == sorted(set(moving)):
            return reshape(array, shape)
    return view(_spreading, (axes, len(shape)), shape, shape, (array,))


@cache
def _taking_row(type_: Type, _: None) -> Rule:
    return Rule("array-row", type_, (S64,), _MOVED, lambda index, a: views.row(a, index), selects=True)


def row(array: A, index: Extent) -> A:
    return view(_taking_row, None, array.shape[1:], (index,), (array,))


@cache
def _slicing(type_: Type, static: tuple[int, bool]) -> Rule:
    axis, is_stepped = static

    def stage(start: Scalar, count: Scalar, *rest: Any) -> Staged:
        return views.sliced(rest[-1], start, count, rest[0] if is_stepped else ONE, axis)

    return Rule("array-slice", type_, (S64,) * (2 + is_stepped), _MOVED, stage, selects=True)


def sliced(array: A, start: Extent, count: Extent, step: Extent = 1, axis: int = 0) -> A:
    old, values = array.shape, (start, count) if step == 1 or count in (0, 1) else (start, count, step)
    if values == (0, old[axis]):
        return array
    return view(_slicing, (axis, len(values) > 2), (*old[:axis], count, *old[axis + 1 :]), values, (array,))


@cache
def _reversing(type_: Type, _: None) -> Rule:
    return Rule("array-reverse", type_, (), _MOVED, views.reversed_rows)


def reverse(array: A) -> A:
    return view(_reversing, None, array.shape, (), (array,))


@cache
def _thinning(type_: Type, rank: int) -> Rule:
    return Rule("array-corners", type_, (S64,) * rank, _MOVED, lambda *x: views.thinned(x[-1], x[:-1]))


def corners(array: Array, shape: Sizes) -> Array:
    """Elements from both ends of each axis."""
    return view(_thinning, len(shape), shape, shape, (array,))


@cache
def _converting(_: Type, type_: Type) -> Rule:
    return Rule("array-convert", type_, (), _SAME, partial(views.converted, type_=type_))


def convert(array: A, type_: Type) -> A:
    """To a type that its own joins into."""
    if isinstance(array, Array) and array.type == type_:
        return array
    return view(_converting, type_, array.shape, (), (array,))


@cache
def _appending(type_: Type, static: tuple[int, int]) -> Rule:
    count, axis = static
    return Rule(
        "array-append", type_, (S64,), _MOVED * count, lambda n, *x: views.appended(x, n, axis), count
    )


def copied_together(*parts: Array) -> Vectors:
    outputs, at = allocate(parts[0].type, sum(part.size for part in parts)), 0
    for part in parts:
        for output, vector in zip(outputs, force(part), strict=True):
            output.copy_from(at, vector, 0, vector.length)
        at += part.size
    return outputs


def append(parts: Sequence[A], shape: Any, axis: int = 0) -> A:
    """The parts have one type."""
    if len(parts) == 1:
        return parts[0]
    if len(parts) <= _MOST_APPENDED or not isinstance(parts[0], Array):
        return view(_appending, (len(parts), axis), shape, (shape[axis],), parts)
    if not axis:
        return cast(
            A, postponed("array-append", parts[0].type, shape, copied_together, (), *cast(Any, parts))
        )
    swap = (axis, *range(1, axis), 0, *range(axis + 1, len(shape)))
    turned = append([transpose(part, swap) for part in parts], tuple(shape[each] for each in swap))
    return transpose(turned, swap)
