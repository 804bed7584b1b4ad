"""Brings inner arrays to one shape.

An index that may have to stay at 0 hides the strides from the planners. So an extent stretches only if it is
the constant 1, or belongs to an array of several axes whose shape differs from thread to thread. Any other
must be equal to its partners, and that is checked.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from schemecu.arrays.axes import RANKS_HINT, has_mixed_ranks
from schemecu.arrays.primitives.checks import check_shapes, equality, is_at_most
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ONE, ZERO, Extents, Staged, calculate, product
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value, Var

_HINT = "inside a procedure, only a 1 that is known when compiling stretches, such as one from array-expand"


def _varies(builder: Builder, number: Scalar) -> bool:
    if not isinstance(number, Var) or number in builder.unit.spelled:
        return False
    let = number.definition
    return not let or let.effect != "pure" or any(_varies(builder, each) for each in let.operands)


def _may_stretch(builder: Builder, array: Staged, back: int) -> bool:
    return len(array.extents) > 1 and _varies(builder, array.extents[back])


def _common_extent(builder: Builder, who: str, arrays: Sequence[Staged], back: int) -> Scalar:
    telling = [each for each in arrays if len(each.extents) >= -back and each.extents[back] != ONE]
    if not telling:
        return ONE
    first = telling[0]
    common, is_open = first.extents[back], _may_stretch(builder, first, back)
    for other in telling[1:]:
        extent = other.extents[back]
        if extent == common:
            continue
        if is_open:
            common = _unless_one(builder, common, extent)
        if _may_stretch(builder, other, back):
            extent = _unless_one(builder, extent, common)
        else:
            is_open = False
        check_shapes(builder, who, equality(builder, common, extent), first.extents, other.extents, _HINT)
    return common


def _unless_one(builder: Builder, extent: Scalar, other: Scalar) -> Scalar:
    return builder.scalar(builder.branch(calculate(builder, "=", extent, ONE), lambda: other, lambda: extent))


def _stretched(builder: Builder, array: Staged, extents: Extents) -> Staged:
    rank = len(array.extents)
    is_open = [
        own != extents[back] and _may_stretch(builder, array, back)
        for back, own in enumerate(array.extents, -rank)
    ]
    is_unit = [own == ONE != extents[back] for back, own in enumerate(array.extents, -rank)]
    if rank == len(extents) and not any(is_open + is_unit):
        return array

    def element(builder: Builder, at: Extents) -> Value:
        def index(axis: int, given: Scalar) -> Scalar:
            if is_open[axis]:
                return calculate(builder, "min", given, calculate(builder, "-", array.extents[axis], ONE))
            return ZERO if is_unit[axis] else given

        return array.at(builder, *map(index, range(rank), at[len(at) - rank :]))

    return views.indexed(extents, element)


def broadcast(builder: Builder, who: str, arrays: Sequence[Staged]) -> tuple[Extents, list[Staged]]:
    ranks = [len(array.extents) for array in arrays]
    extents = tuple(map(partial(_common_extent, builder, who, arrays), range(-max(ranks), 0)))
    found = [_stretched(builder, array, extents) for array in arrays]
    if has_mixed_ranks(ranks) and not any(array in arrays for array in found):
        largest = calculate(builder, "max", *(product(builder, array.extents) for array in arrays))
        fits = is_at_most(builder, product(builder, extents), largest)
        high, *_, low = sorted((array.extents for array in arrays if array.extents), key=len, reverse=True)
        check_shapes(builder, who, [fits], high, low, RANKS_HINT)
    return extents, found
