"""Folds and scans of inner arrays."""

from __future__ import annotations

from functools import partial
from typing import Any

from schemecu.arrays.array import Array, stored
from schemecu.arrays.inner.arguments import checked_array
from schemecu.arrays.inner.axes import any_row, merged_last
from schemecu.arrays.inner.maps import computed
from schemecu.arrays.inner.ragged import require_flattened
from schemecu.arrays.operators.serial import SerialFold
from schemecu.arrays.ops import folds, maps, shapes
from schemecu.arrays.staging import balance, views
from schemecu.arrays.staging.folds import InnerFold, fold_inside
from schemecu.arrays.staging.places import ZERO, Extents, Staged
from schemecu.arrays.tracing import library
from schemecu.arrays.tracing.folds import SCANS, combined
from schemecu.arrays.tracing.lanes import is_flattened
from schemecu.arrays.tracing.tables import Cuts
from schemecu.offload.builder import Builder
from schemecu.offload.delays import as_now
from schemecu.offload.ir import Value
from schemecu.offload.registry import lowering
from schemecu.offload.staged import Primitive
from schemecu.scheme.builtins import arithmetic
from schemecu.values.scalars import S64

_PLUS = Primitive("+")


def _longest(cuts: Cuts) -> int:
    if cuts.offsets is None:
        return cuts.width
    offsets = stored(S64, (cuts.count + 1,), (cuts.offsets,))
    ends = shapes.sliced(offsets, 1, cuts.count + 1), shapes.sliced(offsets, 0, cuts.count)
    return int(_largest(maps.map_arrays(arithmetic.primitives["-"], *ends)))


def _largest(numbers: Array) -> Any:
    return folds.fold_all(arithmetic.primitives["max"], 0, numbers)


def _in_all_lanes(
    builder: Builder, who: str, operator: Value, initial: Value, source: Staged
) -> Value | None:
    return (
        combined(builder, who, operator, initial, source, (_longest, _largest))
        if is_flattened(builder)
        else None
    )


def _total(builder: Builder, who: str, operator: Value, initial: Value, source: Staged) -> Value:
    """Of all elements."""
    if total := _in_all_lanes(builder, who, operator, initial, source):
        return total
    if not who.endswith("-left"):
        fold = InnerFold(
            who, builder.position, operator, initial, source.extents, partial(source.at, builder)
        )
        return fold_inside(builder, fold)

    def element(at: Extents) -> Value:
        return balance.operand(builder, source.at(builder, *at))

    return SerialFold(who, operator, balance.operand(builder, initial), source.extents, element).in_order(
        builder
    )


@lowering("array-fold", "array-fold-left", named=True)
def _fold(
    builder: Builder, who: str, operator: Value, initial: Value, array: Value, axes: Value | None = None
) -> Value:
    operator, position = as_now(operator), builder.position
    source = checked_array(builder, who, array, 1) if axes is None else merged_last(builder, who, array, axes)

    def total(builder: Builder, at: Extents) -> Value:
        row = views.indexed(source.extents[-1:], lambda b, last: source.at(b, *at, *last)) if at else source
        with builder.at(position):
            return _total(builder, who, operator, initial, row)

    if len(source.extents) == 1:
        return total(builder, ())
    return computed(builder, who, views.indexed(source.extents[:-1], total))


@lowering("array-fold-all", named=True)
def _fold_all(builder: Builder, who: str, operator: Value, initial: Value, array: Value) -> Value:
    return _total(builder, who, as_now(operator), initial, checked_array(builder, who, array))


@library.primitive("fold-scattered")
def _fold_scattered(builder: Builder, who: str, operator: Value, initial: Value, array: Value) -> Value:
    """`array-fold`, whose errors name the scatter that it is a part of."""
    return _fold_all(builder, "array-scatter", operator, initial, array)


@lowering("array-sum", named=True)
def _sum(builder: Builder, who: str, array: Value, axes: Value | None = None) -> Value:
    source = checked_array(builder, who, array)
    if is_flattened(builder) and any_row(builder, source):
        if axes is None:
            return _sum(builder, who, builder.primitive("array-flatten", source))
        return library.call(builder, "each-sum", merged_last(builder, who, source, axes))
    if axes is None:
        return _fold_all(builder, who, _PLUS, ZERO, views.counted(source))
    return _fold(builder, who, _PLUS, ZERO, views.counted(source), axes)


@lowering(*SCANS, named=True)
def _scan(
    builder: Builder, who: str, operator: Value, initial: Value, array: Value, axis: Value | None = None
) -> Value:
    require_flattened(builder, who)
    source = checked_array(builder, who, array, 1) if axis is None else merged_last(builder, who, array, axis)
    scanned = _in_all_lanes(builder, who, as_now(operator), initial, source)
    assert scanned
    return scanned if axis is None else builder.primitive("last-axis-to", scanned, axis)
