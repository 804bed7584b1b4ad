"""Rolls an array along an axis. As a view it reads each element at one place, where two slices would not."""

from __future__ import annotations

from functools import cache
from typing import cast

from schemecu.arrays.array import Reach, Rule
from schemecu.arrays.contexts import A, Context
from schemecu.arrays.ops.shapes import view
from schemecu.arrays.primitives.axes import by_rows, checked_axis
from schemecu.arrays.primitives.operation import Operation
from schemecu.arrays.primitives.parameters import ARRAY, INTEGER, STATIC
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ZERO, Extent, Extents, Staged, calculate, moved
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.types import Type
from schemecu.values.primitives import Primitives
from schemecu.values.scalars import S64

primitives = Primitives()

_WHO = "array-roll"


def _rotated(source: Staged, shift: Scalar, axis: int) -> Staged:
    """The shift is from 0 up to the extent."""

    def element(builder: Builder, at: Extents) -> Value:
        is_wrapped = calculate(builder, "<", at[axis], shift)
        turn = builder.scalar(builder.branch(is_wrapped, lambda: source.extents[axis], lambda: ZERO))
        index = moved(builder, "add", moved(builder, "sub", at[axis], shift), turn)
        return source.at(builder, *at[:axis], index, *at[axis + 1 :])

    return views.indexed(source.extents, element)


@cache
def _rotating(type_: Type, axis: int) -> Rule:
    return Rule(_WHO, type_, (S64,), (Reach.MOVED,), lambda shift, source: _rotated(source, shift, axis))


@Operation("rotate", ARRAY, INTEGER, STATIC, table=primitives, who=_WHO)
def _roll(on: Context, source: A, shift: Extent, axis: int) -> A:
    axis = checked_axis(on, source, axis)
    if (within := axis - len(source.shape)) >= 0:
        return cast(A, by_rows(on, _roll, (source,), shift, within))
    distance = on.calculate("modulo", shift, on.calculate("max", source.shape[axis], 1))
    return source if distance == 0 else view(_rotating, axis, source.shape, (distance,), (source,))
