"""Folds and scans."""

from __future__ import annotations

from functools import partial
from typing import Any

from schemecu.arrays import speculation
from schemecu.arrays.array import Array, Nested, stored
from schemecu.arrays.contexts import Context, Inside, any_row
from schemecu.arrays.operators.serial import SerialFold
from schemecu.arrays.ops import folds, maps, shapes
from schemecu.arrays.ops.arguments import as_array
from schemecu.arrays.ops.axes import order_ending_in
from schemecu.arrays.ops.cast import cast
from schemecu.arrays.passes.placement import FLATTENED
from schemecu.arrays.primitives.axes import along, merged_last
from schemecu.arrays.primitives.checks import checked_array, require_flattened
from schemecu.arrays.primitives.elements import computed, meeting
from schemecu.arrays.primitives.operation import Operation, without_axis
from schemecu.arrays.primitives.parameters import ANY, ARRAY, AS_GIVEN, AXES, PROCEDURE, ROWS, STATIC
from schemecu.arrays.procedures import fold_operand
from schemecu.arrays.staging import views
from schemecu.arrays.staging.folds import InnerFold, fold_inside
from schemecu.arrays.staging.places import Extents, Staged
from schemecu.arrays.tracing import library
from schemecu.arrays.tracing.folds import combined
from schemecu.arrays.tracing.lanes import is_flattened
from schemecu.arrays.tracing.selection import joined_rows
from schemecu.arrays.tracing.tables import Cuts
from schemecu.offload.builder import Builder
from schemecu.offload.delays import as_now
from schemecu.offload.ir import Value
from schemecu.offload.staged import Primitive
from schemecu.scheme.builtins import arithmetic
from schemecu.values.scalars import BOOL, S64, U8

_PLUS: Any = arithmetic.primitives["+"]
_STAGED_PLUS: Any = Primitive("+")


def _longest(cuts: Cuts) -> int:
    if cuts.offsets is None:
        return cuts.width
    offsets = stored(S64, (cuts.count + 1,), (cuts.offsets,))
    ends = shapes.sliced(offsets, 1, cuts.count), shapes.sliced(offsets, 0, cuts.count)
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


@Operation("array-fold-all", PROCEDURE, ANY, ARRAY)
def _total(on: Context, operator: Any, initial: Any, source: Array | Staged) -> Any:
    """Of all elements."""
    who, initial = on.who, initial if type(initial) is int else meeting(on, initial, source)
    if isinstance(source, Array):
        if speculation.defers_numbers():
            return folds.deferred_total(operator, initial, source, who)
        return folds.fold_all(operator, initial, source, who)
    # The folds along an axis are emitted where their array is read, so several may be on one path.
    with on.builder.occurrence("fold"):
        return _total_inside(on.builder, who, operator, on.builder.value(initial), source)


def _total_inside(builder: Builder, who: str, operator: Value, initial: Value, source: Staged) -> Value:
    if total := _in_all_lanes(builder, who, operator, initial, source):
        return total
    if not who.endswith("-left"):
        fold = InnerFold(
            who, builder.position, operator, initial, source.extents, partial(source.at, builder)
        )
        return fold_inside(builder, fold)

    def element(at: Extents) -> Value:
        return fold_operand(builder, source.at(builder, *at))

    return SerialFold(who, operator, fold_operand(builder, initial), source.extents, element).in_order(
        builder
    )


@Operation("array-fold array-fold-left", PROCEDURE, ANY, ARRAY, AXES)
def _fold(
    on: Context, operator: Any, initial: Any, source: Array | Staged, axes: list[int] | None = None
) -> object:
    count = 1
    if axes and isinstance(source, Array):
        # A kernel can go along several axes as they are.
        source, count = shapes.transpose(source, order_ending_in(on, axes, source.shape)), len(axes)
    elif axes is not None:
        source = merged_last(on, source, axes)
    elif not source.shape:
        raise without_axis(on)
    if len(source.shape) == count:
        return _total(on, operator, initial, source)
    if isinstance(source, Array):
        return folds.fold(operator, meeting(on, initial, source), source, on.who, count)
    return _folded_rows(on, operator, initial, source)


def _folded_rows(on: Context, operator: Value, initial: Value, source: Staged) -> Staged:
    position = on.builder.position

    def total(builder: Builder, at: Extents) -> Value:
        row = views.indexed(source.extents[-1:], lambda b, last: source.at(b, *at, *last))
        with builder.at(position):
            return builder.value(_total(Inside(builder, on.who), operator, initial, row))

    return computed(on.builder, on.who, views.indexed(source.extents[:-1], total))


@library.primitive("fold-scattered")
def _fold_scattered(builder: Builder, who: str, operator: Value, initial: Value, array: Value) -> Value:
    """`array-fold`, whose errors name the scatter that it is a part of."""
    source = checked_array(builder, who, array)
    return builder.value(_total(Inside(builder, "array-scatter"), as_now(operator), initial, source))


@Operation("array-sum", AS_GIVEN, AXES)
def _sum(on: Context, array: Any, axes: list[int] | None = None) -> object:
    if type(on) is Inside:
        while is_flattened(builder := on.builder) and any_row(builder, array):
            if axes is not None:
                return library.call(builder, "each-sum", merged_last(on, array, axes))
            array = joined_rows(builder, on.who, array)
        plus, array = _STAGED_PLUS, views.counted(array)
    else:
        while type(array) is not Array:
            if isinstance(array, Nested) and axes is not None:
                return FLATTENED
            array = array.flattened() if isinstance(array, Nested) else as_array(on.who, array)
        plus, array = _PLUS, cast(on, array, U8) if array.type is BOOL else array
    return _total(on, plus, 0, array) if axes is None else _fold(on, plus, 0, array, axes)


@Operation("array-scan array-prescan array-scan-left", PROCEDURE, ANY, ROWS, STATIC)
def _scan(
    on: Context, operator: Any, initial: Any, source: Array | Staged, axis: int | None = None
) -> object:
    def scanned(rows: Array | Staged) -> object:
        if isinstance(rows, Array):
            return folds.scan(operator, meeting(on, initial, rows), rows, on.who)
        require_flattened(on.builder, on.who)
        return _in_all_lanes(on.builder, on.who, operator, meeting(on, initial, rows), rows)

    return along(on, source, axis, scanned)
