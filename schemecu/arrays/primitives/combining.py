"""Folds and scans."""

from __future__ import annotations

from functools import partial
from typing import Any

from schemecu.arrays import speculation
from schemecu.arrays.array import Array, Nested, stored
from schemecu.arrays.elements import meeting
from schemecu.arrays.operators.serial import SerialFold
from schemecu.arrays.ops import cast, folds, maps, scalars, shapes
from schemecu.arrays.ops.arguments import as_array
from schemecu.arrays.passes.placement import FLATTENED
from schemecu.arrays.primitives.checks import any_row, checked_array, require_flattened
from schemecu.arrays.primitives.elements import computed, meeting_elements
from schemecu.arrays.primitives.operation import Operation
from schemecu.arrays.primitives.parameters import ANY, ARRAY, AS_GIVEN, AXES, PROCEDURE, ROWS, STATIC
from schemecu.arrays.primitives.staged_axes import merged_last
from schemecu.arrays.procedures import fold_operand
from schemecu.arrays.staging import views
from schemecu.arrays.staging.folds import InnerFold, fold_inside
from schemecu.arrays.staging.places import ZERO, Extents, Staged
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

_PLUS = arithmetic.primitives["+"]


def _host_total(who: str, operator: object, initial: object, array: Array) -> object:
    initial = meeting(initial, array.type)
    if speculation.defers_numbers():
        total = folds.total(operator, initial, array, who)
        return total if total is FLATTENED else scalars.deferred(total)
    return folds.fold_all(operator, initial, array, who)


def _host_fold(
    who: str, operator: object, initial: object, array: Array, axes: list[int] | None = None
) -> object:
    count = 1
    if axes is not None:
        array = shapes.moved_last(who, array, axes) if axes else shapes.reshape(array, (*array.shape, 1))
        count = len(axes) or 1
    if len(array.shape) == count:
        return _host_total(who, operator, initial, array)
    return folds.fold(operator, meeting(initial, array.type), array, who, count)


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
    initial = meeting_elements(builder, initial, source)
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


_fold = Operation("array-fold array-fold-left", PROCEDURE, ANY, ARRAY, AXES)
_fold.on_host(_host_fold)


@_fold.lowered
def _folded(
    builder: Builder, who: str, operator: Value, initial: Value, array: Staged, axes: list[int] | None = None
) -> Value:
    position = builder.position
    source = checked_array(builder, who, array, 1) if axes is None else merged_last(builder, who, array, axes)

    def total(builder: Builder, at: Extents) -> Value:
        row = views.indexed(source.extents[-1:], lambda b, last: source.at(b, *at, *last)) if at else source
        with builder.at(position):
            return _total(builder, who, operator, initial, row)

    if len(source.extents) == 1:
        return total(builder, ())
    return computed(builder, who, views.indexed(source.extents[:-1], total))


_fold_all = Operation("array-fold-all", PROCEDURE, ANY, ARRAY)
_fold_all.on_host(_host_total)
_fold_all.lowered(_total)


@library.primitive("fold-scattered")
def _fold_scattered(builder: Builder, who: str, operator: Value, initial: Value, array: Value) -> Value:
    """`array-fold`, whose errors name the scatter that it is a part of."""
    return _total(builder, "array-scatter", as_now(operator), initial, checked_array(builder, who, array))


_sum = Operation("array-sum", AS_GIVEN, AXES)


@_sum.on_host
def _(who: str, array: object, axes: list[int] | None = None) -> object:
    while axes is None and isinstance(array, Nested):
        array = array.flattened()
    if isinstance(array, Nested):
        return FLATTENED
    terms = as_array(who, array)
    if terms.type is BOOL:
        terms = cast.cast(terms, U8, who)
    return _host_total(who, _PLUS, 0, terms) if axes is None else _host_fold(who, _PLUS, 0, terms, axes)


@_sum.lowered
def _(builder: Builder, who: str, source: Staged, axes: list[int] | None = None) -> Value:
    while is_flattened(builder) and any_row(builder, source):
        if axes is not None:
            return library.call(builder, "each-sum", merged_last(builder, who, source, axes))
        source = joined_rows(builder, who, source)
    terms, plus = views.counted(source), Primitive("+")
    return (
        _total(builder, who, plus, ZERO, terms)
        if axes is None
        else _folded(builder, who, plus, ZERO, terms, axes)
    )


_scan = Operation("array-scan array-prescan array-scan-left", PROCEDURE, ANY, ROWS, STATIC)


@_scan.on_host
def _(who: str, operator: object, initial: object, array: Array, axis: int | None = None) -> object:
    initial = meeting(initial, array.type)
    return shapes.along(who, lambda source: folds.scan(operator, initial, source, who), array, axis)


@_scan.lowered
def _(
    builder: Builder, who: str, operator: Value, initial: Value, array: Staged, axis: int | None = None
) -> Value:
    require_flattened(builder, who)
    source = array if axis is None else merged_last(builder, who, array, [axis])
    scanned = _in_all_lanes(builder, who, operator, meeting_elements(builder, initial, source), source)
    assert scanned
    return scanned if axis is None else builder.primitive("last-axis-to", scanned, axis)
