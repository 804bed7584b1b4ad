"""Rolls an array along an axis. As a view it reads each element at one place, where two slices would not."""

from __future__ import annotations

from functools import cache

from schemecu.arrays.array import Array, Reach, Rule
from schemecu.arrays.ops.shapes import axis_in
from schemecu.arrays.primitives.operation import Operation
from schemecu.arrays.primitives.parameters import ARRAY, INTEGER, STATIC
from schemecu.arrays.primitives.staged_axes import by_rows, checked_axis
from schemecu.arrays.run.evaluation import delayed
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ONE, ZERO, Extents, Staged, calculate, moved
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
def _rule(type_: Type, axis: int) -> Rule:
    return Rule(_WHO, type_, (S64,), (Reach.MOVED,), lambda shift, source: _rotated(source, shift, axis))


_roll = Operation("rotate", ARRAY, INTEGER, STATIC, table=primitives, who=_WHO)


@_roll.on_host
def _(who: str, source: Array, shift: int, axis: int) -> object:
    distance = shift % max(source.shape[along := axis_in(who, axis, source)], 1)
    return delayed(_rule(source.type, along), source.shape, (distance,), (source,)) if distance else source


@_roll.lowered
def _rolled(builder: Builder, who: str, source: Staged, shift: Scalar, axis: int) -> Value:
    along = checked_axis(builder, who, source, axis)
    if (within := along - len(source.extents)) >= 0:
        return by_rows(builder, who, lambda b, row: _rolled(b, who, row, shift, within), source)
    period = calculate(builder, "max", source.extents[along], ONE)
    return _rotated(source, calculate(builder, "modulo", shift, period), along)
