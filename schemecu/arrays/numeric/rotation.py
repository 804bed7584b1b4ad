"""Rolls an array along an axis. As a view it reads each element at one place, where two slices would not."""

from __future__ import annotations

from functools import cache

from schemecu.arrays.array import Array, Reach, Rule
from schemecu.arrays.dispatch import handing_over
from schemecu.arrays.inner.arguments import checked_array, integer
from schemecu.arrays.inner.axes import checked_axis
from schemecu.arrays.ops.arguments import as_array, as_integer
from schemecu.arrays.ops.shapes import axis_in
from schemecu.arrays.run.evaluation import delayed
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ONE, ZERO, Extents, Staged, calculate, moved
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.registry import lowering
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


def _rotate(array: object, shift: object, axis: object) -> Array:
    source = as_array(_WHO, array)
    along = axis_in(_WHO, as_integer(_WHO, axis), source)
    distance = as_integer(_WHO, shift) % max(source.shape[along], 1)
    return delayed(_rule(source.type, along), source.shape, (distance,), (source,)) if distance else source


primitives.define("rotate")(handing_over(_WHO, _rotate))


@lowering("rotate")
def _lowered(builder: Builder, array: Value, shift: Value, axis: Value) -> Value:
    source = checked_array(builder, _WHO, array)
    along = checked_axis(builder, _WHO, source, axis)
    period = calculate(builder, "max", source.extents[along], ONE)
    return _rotated(source, calculate(builder, "modulo", integer(builder, _WHO, shift), period), along)
