"""Brings the operands of `array-map` to one shape."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from math import prod

from schemecu.arrays.array import Array, Axes, Reach, Rule, Shape, spelled
from schemecu.arrays.axes import RANKS_HINT, SHAPES_HINT, has_mixed_ranks
from schemecu.arrays.ops.shapes import reshape
from schemecu.arrays.procedures import Native, require_procedure
from schemecu.arrays.run.evaluation import check_size, delayed
from schemecu.arrays.staging import views
from schemecu.caches import MOST_ENTRIES
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.types import Type
from schemecu.values.atoms import TRUE
from schemecu.values.errors import SchemeError
from schemecu.values.numbers import NUMBER_TYPES, Deferred
from schemecu.values.records import Record
from schemecu.values.scalars import S64


@lru_cache(MOST_ENTRIES)
def common_shape(who: str, *shapes: Shape) -> Shape:
    common = [1] * max(map(len, shapes))
    for back in range(-len(common), 0):
        telling = [shape for shape in shapes if len(shape) >= -back and shape[back] != 1]
        for shape in telling:
            if shape[back] != telling[0][back]:
                message = f"{who}: the shapes {spelled(telling[0])} and {spelled(shape)} disagree"
                raise SchemeError(message, hint=SHAPES_HINT)
            common[back] = shape[back]
    if has_mixed_ranks(list(map(len, shapes))) and prod(common) > max(map(prod, shapes)):
        listed = " and ".join(spelled(shape) for shape in dict.fromkeys(shapes) if shape)
        raise SchemeError(f"{who}: the shapes {listed} disagree in rank", hint=RANKS_HINT)
    check_size(who, tuple(common))
    return tuple(common)


@lru_cache(MOST_ENTRIES)
def _rule(type_: Type, axes: Axes, rank: int) -> Rule:
    is_diagonal = any(axes.count(axis) > 1 for axis in range(rank))
    return Rule(
        "array-broadcast",
        type_,
        (S64,) * rank,
        (Reach.REPEATED,),
        lambda *parts: views.spread(parts[-1], parts[:-1], axes),
        axes=() if is_diagonal else (axes,),
        turns=bool(axes) and rank - 1 in axes[:-1] and axes[-1] is not None,
        selects=is_diagonal,
    )


def spread(array: Array, shape: Shape, axes: Axes) -> Array:
    """Each axis of the array runs along that one of the shape, or has the extent 1 and stays at 0."""
    moving = [axis for axis in axes if axis is not None]
    if array.size == prod(shape) and moving == sorted(set(moving)):
        return reshape(array, shape)
    return delayed(_rule(array.type, axes, len(shape)), shape, shape, (array,))


def stretched(array: Array, shape: Shape) -> Array:
    pairs = enumerate(array.shape, len(shape) - len(array.shape))
    return spread(array, shape, tuple([axis if shape[axis] == extent else None for axis, extent in pairs]))


def broadcast(who: str, arrays: Sequence[Array]) -> list[Array]:
    shape = common_shape(who, *[array.shape for array in arrays])
    return [array if array.shape == shape else stretched(array, shape) for array in arrays]


def is_element(value: object) -> bool:
    return (
        type(value) in NUMBER_TYPES or value is None or value is TRUE or isinstance(value, Record | Deferred)
    )


@cache
def _caller(is_bound: tuple[bool, ...]) -> Callable[..., Value]:
    def emit(builder: Builder, procedure: Value, *given: Value) -> Value:
        bound, free = iter(given), iter(given[sum(is_bound) :])
        return builder.call(procedure, *[next(bound if each else free) for each in is_bound])

    return emit


def with_elements_bound(who: str, procedure: object, operands: Sequence[object]) -> object:
    """A procedure of the operands that are arrays. It captures the others, so a flonum stays a flonum."""
    is_bound = tuple(map(is_element, operands))
    if not any(is_bound):
        return procedure
    require_procedure(who, procedure)
    return Native(_caller(is_bound), procedure, *filter(is_element, operands))
