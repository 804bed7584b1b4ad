"""Operations that only say where each element comes from."""

from __future__ import annotations

from functools import partial

from schemecu.arrays.array import Array, Nested, Shape
from schemecu.arrays.axes import innermost_axes, new_axis, transposition
from schemecu.arrays.elements import tag_name, telling_types
from schemecu.arrays.ops import shapes
from schemecu.arrays.ops.arguments import as_array, as_axes, as_integer, as_shape
from schemecu.arrays.passes.placement import FLATTENED
from schemecu.arrays.primitives.checks import (
    check_alike,
    check_shapes,
    checked_array,
    checked_extent,
    element_type_of,
    equality,
    joined_type,
    one_or_listed,
    refusing,
)
from schemecu.arrays.primitives.operation import Operation, Parameter
from schemecu.arrays.primitives.parameters import (
    ANY,
    ARRAY,
    AXES,
    EXTENT,
    INTEGER,
    ROWS,
    STATIC,
    static_integers,
)
from schemecu.arrays.primitives.reading import element_on_host, ragged_row
from schemecu.arrays.primitives.staged_axes import (
    by_rows,
    checked_axis,
    last_axis_to,
    merged_last,
    ranks_of,
    slice_length,
)
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ONE, ZERO, Extents, Staged, calculate, product
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Scalar, Value
from schemecu.values.scalars import S64

# The extent that `array-reshape` works out.
_OPEN = Const(S64, -1)


def reshaped(builder: Builder, who: str, source: Staged, extents: Extents) -> Staged:
    tests = equality(builder, product(builder, source.extents), product(builder, extents))
    check_shapes(builder, who, tests, source.extents, extents)
    return views.reshaped(source, extents)


_reshape = Operation("array-reshape", ARRAY, Parameter(partial(as_shape, least=-1)))


@_reshape.on_host
def _(who: str, source: Array, shape: Shape) -> object:
    return shapes.reshape(source, shapes.completed(who, source.shape, shape) if -1 in shape else shape)


@_reshape.lowered
def _(builder: Builder, who: str, source: Staged, shape: Value) -> Value:
    items = one_or_listed(builder, who, shape)
    if items.count(_OPEN) == 1:
        known = product(builder, [checked_extent(builder, who, item) for item in items if item != _OPEN])
        builder.check(calculate(builder, "<", 0, known), f"{who}: -1 cannot stand beside an extent of 0")
        items[items.index(_OPEN)] = calculate(builder, "quotient", product(builder, source.extents), known)
    return reshaped(builder, who, source, tuple(checked_extent(builder, who, item) for item in items))


_transpose = Operation("array-transpose", ARRAY, AXES)


@_transpose.on_host
def _(who: str, source: Array, order: list[int] | None = None) -> object:
    return shapes.transpose(source, None if order is None else tuple(order))


@_transpose.lowered
def _(builder: Builder, who: str, source: Staged, order: list[int] | None = None) -> Value:
    with refusing(builder):
        return views.permuted(source, transposition(order, len(source.extents), source.describe()))


_replicate = Operation("array-replicate", ARRAY, STATIC, EXTENT)


@_replicate.on_host
def _(who: str, source: Array, axis: int, count: int) -> object:
    return shapes.replicate(source, axis, count)


@_replicate.lowered
def _replicated(builder: Builder, who: str, source: Staged, axis: int, count: Scalar) -> Value:
    rank = len(source.extents) if 0 <= axis <= len(source.extents) else sum(ranks_of(builder, source))
    with refusing(builder):
        place = new_axis(who, axis, rank, source.describe())
    if (within := place - len(source.extents)) > 0:
        return by_rows(builder, who, lambda b, row: _replicated(b, who, row, within, count), source)
    return views.replicated(source, place, count)


_expand = Operation("array-expand", ARRAY, STATIC)


@_expand.on_host
def _(who: str, source: Array, axis: int) -> object:
    return shapes.replicate(source, axis, 1, who)


@_expand.lowered
def _(builder: Builder, who: str, source: Staged, axis: int) -> Value:
    return _replicated(builder, who, source, axis, ONE)


_row = Operation("array-row", Parameter(None, ROWS.lowered), Parameter(as_integer))


@_row.on_host
def _(who: str, array: object, index: int) -> object:
    if isinstance(array, Nested):
        return ragged_row(who, array, index)
    source = as_array(who, array)
    return element_on_host(who, source, [index]) if len(source.shape) == 1 else shapes.row(source, index)


@_row.lowered
def _(builder: Builder, who: str, source: Staged, index: Value) -> Value:
    row = views.row(source, views.checked_index(builder, who, builder.position, index, source.extents[0]))
    return row if row.extents else row.at(builder)


_slice = Operation("array-slice", ROWS, INTEGER, INTEGER, INTEGER, STATIC)


@_slice.on_host
def _(who: str, source: Array, start: int, end: int | None = None, step: int = 1, axis: int = 0) -> object:
    along = axis and shapes.axis_in(who, axis, source)
    return shapes.sliced(source, start, source.shape[along] if end is None else end, step, along)


@_slice.lowered
def _sliced(
    builder: Builder,
    who: str,
    source: Staged,
    start: Scalar,
    end: Scalar | None = None,
    step: Scalar = ONE,
    axis: int = 0,
) -> Value:
    along = checked_axis(builder, who, source, axis)
    if (within := along - len(source.extents)) >= 0:
        return by_rows(builder, who, lambda b, row: _sliced(b, who, row, start, end, step, within), source)
    extent = source.extents[along]
    return views.sliced(
        source, start, slice_length(builder, who, extent, start, end or extent, step), step, along
    )


_concatenate = Operation("array-concatenate", STATIC, ROWS)


@_concatenate.on_host
def _(who: str, axis: int, first: Array, *others: Array) -> object:
    return shapes.append([first, *others], shapes.axis_in(who, axis, first), who)


@_concatenate.lowered
def _concatenated(builder: Builder, who: str, given: int, *sources: Staged) -> Value:
    axis = checked_axis(builder, who, sources[0], given)
    if (within := axis - len(sources[0].extents)) >= 0:
        return by_rows(builder, who, lambda b, *rows: _concatenated(b, who, within, *rows), *sources)
    for other in sources[1:]:
        check_alike(builder, who, sources[0], other, but=axis)
    parts = [source for source in sources if source.extents[axis] != ZERO] or sources[:1]
    result = views.appended(parts, calculate(builder, "+", *(part.extents[axis] for part in parts)), axis)
    found = [(element_type_of(builder, source), source.extents[axis] == ZERO) for source in sources]
    typed = [(type_, is_empty) for type_, is_empty in found if type_]
    if len(typed) < len(sources):
        return result
    return views.converted(result, joined_type(builder, who, telling_types(typed)))


_append = Operation("array-append", ROWS)


@_append.on_host
def _(who: str, first: Array, *others: Array) -> object:
    return shapes.append([first, *others])


@_append.lowered
def _(builder: Builder, who: str, *sources: Staged) -> Value:
    return _concatenated(builder, who, 0, *sources)


_reverse = Operation("array-reverse", ROWS)


@_reverse.on_host
def _(who: str, source: Array) -> object:
    return shapes.reverse(source)


@_reverse.lowered
def _(builder: Builder, who: str, source: Staged) -> Value:
    return views.reversed_rows(source)


# For the libraries that are written in Scheme. This moves some axes behind the others, as one.
_axes_last = Operation("axes-last", ANY, ANY, ANY)


@_axes_last.on_host
def _(who: str, name: object, array: object, axes: object) -> object:
    chosen = as_axes(who := tag_name(name), axes)
    if isinstance(array, Nested):
        return array if innermost_axes(who, chosen, array.ranks()) == [-1] else FLATTENED
    return shapes.merged_last(who, as_array(who, array), chosen)


@_axes_last.lowered
def _(builder: Builder, who: str, name: Value, array: Value, axes: Value) -> Value:
    source = checked_array(builder, who := name.describe(), array)
    return merged_last(builder, who, source, static_integers(builder, who, axes))


_last_axis_to = Operation("last-axis-to", ARRAY, STATIC)


@_last_axis_to.on_host
def _(who: str, source: Array, axis: int) -> object:
    return shapes.last_axis_to(who, source, axis)


@_last_axis_to.lowered
def _(builder: Builder, who: str, source: Staged, axis: int) -> Value:
    return last_axis_to(builder, who, source, axis)
