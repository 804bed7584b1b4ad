"""Operations that only say where each element comes from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

from schemecu.arrays.array import Array, Nested
from schemecu.arrays.contexts import A, Context, Sizes
from schemecu.arrays.elements import telling_types
from schemecu.arrays.ops import shapes
from schemecu.arrays.ops.axes import innermost_axes, new_axis, slice_length, transposition
from schemecu.arrays.passes.placement import FLATTENED
from schemecu.arrays.primitives.axes import by_rows, checked_axis, last_axis_to, merged_last
from schemecu.arrays.primitives.checks import check_alike, joined_type
from schemecu.arrays.primitives.operation import Conversion, Operation, without_axis
from schemecu.arrays.primitives.parameters import (
    ANY,
    ARRAY,
    AXES,
    EXTENT,
    INTEGER,
    NAME,
    OPEN_SHAPE,
    ROWS,
    STATIC,
)
from schemecu.arrays.primitives.reading import element_at
from schemecu.arrays.staging.places import Extent


def reshaped(on: Context, source: A, shape: Sizes) -> A:
    old, new = on.product(source.shape), on.product(shape)
    on.check_size(shape)
    for test in on.equal(old, new):
        on.check(
            test, "the shapes {} and {} disagree: they have {} and {} elements", source.shape, shape, old, new
        )
    return shapes.reshape(source, shape)


@Operation("array-reshape", ARRAY, OPEN_SHAPE)
def _reshape(on: Context, source: A, shape: Sizes) -> A:
    if -1 not in shape:
        return reshaped(on, source, shape)
    at, hint = shape.index(-1), "one extent may be -1, if the product of the others divides the size"
    size, known = on.product(source.shape), on.product(shape[:at] + shape[at + 1 :])
    on.check_shapes([shape.count(-1) == 1 and on.calculate("<", 0, known)], source.shape, shape, hint)
    full = (*shape[:at], size if known == 1 else on.calculate("quotient", size, known), *shape[at + 1 :])
    on.check_shapes(on.equal(size, on.product(full)), source.shape, shape, hint)
    return shapes.reshape(source, full)


@Operation("array-transpose", ARRAY, AXES)
def _transpose(on: Context, source: A, order: list[int] | None = None) -> A:
    return shapes.transpose(source, None if order is None else transposition(on, order, source.shape))


@Operation("array-replicate", ARRAY, STATIC, EXTENT)
def _replicate(on: Context, source: A, axis: int, count: Extent) -> A:
    shape = source.shape
    if not 0 <= axis <= len(shape):
        axis = new_axis(on, axis, shape, sum(on.ranks(source)))
    if (within := axis - len(shape)) > 0:
        return cast(A, by_rows(on, _replicate, (source,), within, count))
    if on.who == "array-expand":
        return shapes.expand(source, axis)
    on.check_size((made := shapes.replicate(source, axis, count)).shape)
    return made


@Operation("array-expand", ARRAY, STATIC)
def _expand(on: Context, source: A, axis: int) -> A:
    return _replicate(on, source, axis, 1)


@Operation("array-row", Conversion(None, ARRAY.lowered), ANY)
def _row(on: Context, array: Any, index: object) -> object:
    if isinstance(array, Nested):
        return element_at(on, array, [index])
    source = array if type(array) is Array else ARRAY.of(on, array)
    if not (shape := source.shape):
        raise without_axis(on)
    return (
        element_at(on, source, [index]) if len(shape) == 1 else shapes.row(source, on.index(index, shape, 0))
    )


@Operation("array-slice", ROWS, INTEGER, INTEGER, INTEGER, STATIC)
def _slice(
    on: Context, source: A, start: Extent, end: Extent | None = None, step: Extent = 1, axis: int = 0
) -> A:
    axis, shape = axis and checked_axis(on, source, axis), source.shape
    if (within := axis - len(shape)) >= 0:
        return cast(A, by_rows(on, _slice, (source,), start, end, step, within))
    count = slice_length(on, shape, axis, start, shape[axis] if end is None else end, step)
    return shapes.sliced(source, start, count, step, axis)


def concatenated(on: Context, axis: int, sources: Sequence[A]) -> A:
    axis, first = axis and checked_axis(on, sources[0], axis), sources[0].shape
    if (within := axis - len(first)) >= 0:
        return by_rows(on, lambda on, *rows: concatenated(on, within, rows), sources)
    for other in sources[1:]:
        check_alike(on, first, other.shape, axis, f"they may differ in axis {axis} only")
    parts = [source for source in sources if source.shape[axis] != 0] or [sources[0]]
    shape = (*first[:axis], on.calculate("+", *[part.shape[axis] for part in parts]), *first[axis + 1 :])
    on.check_size(shape)
    types = [(type_, source.shape[axis] == 0) for source in sources if (type_ := on.element_type(source))]
    if len(types) < len(sources):
        return shapes.append(parts, shape, axis)
    type_ = joined_type(on, telling_types(types) if len(parts) < len(sources) else [x for x, _ in types])
    return shapes.append([shapes.convert(part, type_) for part in parts], shape, axis)


@Operation("array-concatenate", STATIC, ROWS)
def _concatenate(on: Context, axis: int, first: A, *others: A) -> A:
    return concatenated(on, axis, (first, *others))


@Operation("array-append", ROWS)
def _append(on: Context, first: A, *others: A) -> A:
    return concatenated(on, 0, (first, *others))


@Operation("array-reverse", ROWS)
def _reverse(on: Context, source: A) -> A:
    return shapes.reverse(source)


# For the libraries that are written in Scheme.


@Operation("axes-last", NAME, ANY, ANY)
def _axes_last(on: Context, who: str, array: object, axes: object) -> object:
    """Moves some axes behind the others, as one."""
    chosen = AXES.of(on := on.named(who), axes)
    if isinstance(array, Nested):
        return array if innermost_axes(on, chosen, array.ranks()) == [-1] else FLATTENED
    return merged_last(on, ARRAY.of(on, array), chosen)


Operation("last-axis-to", ARRAY, STATIC)(last_axis_to)
