"""Making ragged arrays, and taking them apart."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from weakref import WeakKeyDictionary

from schemecu.arrays import speculation
from schemecu.arrays.array import Array, Shape
from schemecu.arrays.contexts import Context, Inside, any_row, host
from schemecu.arrays.elements import describe, pack, telling_types
from schemecu.arrays.nested import ragged
from schemecu.arrays.nested.entry import any_array, in_one_lane, map_over
from schemecu.arrays.nested.ragged import Column, CutRows, Ragged
from schemecu.arrays.ops import shapes
from schemecu.arrays.ops.arguments import as_array
from schemecu.arrays.ops.make import from_items, from_tagged_items
from schemecu.arrays.primitives.checks import check_alike, checked_array, integer, refusing, require_flattened
from schemecu.arrays.primitives.operation import Conversion, Operation, without_axis
from schemecu.arrays.primitives.parameters import ANY
from schemecu.arrays.primitives.rearranging import concatenated
from schemecu.arrays.procedures import Native
from schemecu.arrays.run.evaluation import force
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ZERO, Staged, as_extent, as_scalar, calculate, product
from schemecu.arrays.tracing import library
from schemecu.arrays.tracing.kinds import (
    ArrayKind,
    RowsOf,
    array_argument,
    conformed,
    described,
    join_kinds,
    kind_as_array,
    picked,
    row_kind,
    rows_of,
)
from schemecu.arrays.tracing.lists import array_of_items, depth_of
from schemecu.arrays.tracing.selection import joined_rows
from schemecu.arrays.tracing.tables import Cuts
from schemecu.offload.builder import Builder
from schemecu.offload.control import for_each_option
from schemecu.offload.ir import Const, Scalar, Value
from schemecu.offload.staged import Choice, ListView, Struct
from schemecu.offload.types import StructType
from schemecu.values.atoms import NIL
from schemecu.values.data import Pair, from_list
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.primitives import Primitives
from schemecu.values.records import RecordType
from schemecu.values.scalars import S64

primitives = Primitives()

_DEEPEST = 64


_NOTHING = RecordType("nothing", (), ())


# Arrays that are split by the same array of lengths share their segments, and so are known to be alike.
_segments: WeakKeyDictionary[NumericVector, Cuts] = WeakKeyDictionary()


def _ragged(who: str, value: object) -> Ragged:
    if type(value) is not Ragged:
        error = wrong_type(who, "a ragged array", value)
        error.hint = "array-rows makes one from a regular array" if type(value) is Array else None
        raise error
    return value


def _host_segments(lengths: Sequence[int]) -> Cuts:
    offsets = list(accumulate(lengths, initial=0))
    return Cuts(len(lengths), offsets[-1], pack("ragged-array", S64, offsets)[0])


def _joined(who: str, kinds: Sequence[ArrayKind]) -> ArrayKind:
    kind, *others = kinds
    for other in others:
        joined = join_kinds(kind, other)
        if not isinstance(joined, ArrayKind):
            raise SchemeError(
                f"{who}: {described(kind)} and {described(other)} have no common type",
                hint="give every row the same rank and depth, and the same sort of element",
            )
        kind = joined
    return kind


def _common_kind(who: str, rows: Sequence[Array | Ragged]) -> ArrayKind:
    telling = telling_types([(row.type, not row.size) for row in rows if isinstance(row, Array)])
    kinds = [
        ArrayKind(1, row.kind)
        if isinstance(row, Ragged)
        else ArrayKind(len(row.shape), row.type if row.type in telling else telling[0])
        for row in rows
    ]
    return _joined(who, kinds)


_EITHER = Conversion(any_array, array_argument)

_of_rows = Operation("ragged-array", Conversion(any_array), table=primitives)


@_of_rows.on_host
def _(who: str, *rows: Array | Ragged) -> object:
    if not rows:
        return Ragged(CutRows(Cuts(0, 0, ragged.one_zero(S64)), from_items(who, S64, (0,), [])))
    kind, sizes = _common_kind(who, rows), [row.size for row in rows]
    segments, arrays = _host_segments(sizes), [row for row in rows if isinstance(row, Array)]
    if not arrays:
        inner = ragged.concatenated(rows, kind.element)
        known = [row.row_shape for row in rows if isinstance(row, Ragged)]
        rank = kind.row_rank
        inner_shapes = (
            ragged.listed_shapes(rank, [each or (0,) * rank for each in known]) if any(known) else None
        )
        return Ragged(CutRows(segments, inner, row_shapes=inner_shapes))
    elements = concatenated(host(who), 0, [shapes.reshape(row, (row.size,)) for row in arrays])
    row_shapes = None if kind.rank == 1 else ragged.listed_shapes(kind.rank, [row.shape for row in arrays])
    return Ragged(CutRows(segments, elements, row_shapes))


@_of_rows.lowered
def _(builder: Builder, who: str, *rows: Value) -> Value:
    kinds = [kind_as_array(builder, who, row) for row in rows] or [ArrayKind(1, S64)]
    with refusing(builder):
        kind = _joined(who, kinds)
    options = rows or [views.iota((ZERO,))]
    return views.indexed(
        (Const(S64, len(rows)),), lambda b, at: conformed(b, picked(b, at[0], options), kind)
    )


def _row_of_length(builder: Builder, length: Value) -> Value:
    size = as_scalar(integer(builder, "array-split", length))
    builder.check(calculate(builder, "<=", 0, size), "array-split: the length {} is negative", size)
    # Its elements take no memory.
    return Staged((size,), lambda *_: Struct(_NOTHING, ()))


def _check_lengths(on: Context, lengths: Array | Staged) -> None:
    type_ = on.element_type(lengths) or S64
    if isinstance(type_, StructType) or not type_.is_integer or len(lengths.shape) != 1:
        got = f"{describe(type_)} in one of rank {len(lengths.shape)}"
        raise on.error(f"expected integers in an array of rank 1 as lengths, got {got}")


_split = Operation(
    "array-split", Conversion(any_array), Conversion(as_array, is_regular=True), table=primitives
)


@_split.on_host
def split_rows(who: str, values: Array | Ragged, lengths: Array) -> object:
    _check_lengths(host(who), lengths)
    (vector,) = force(lengths)
    if vector not in _segments:
        rows = map_over(who, Native(_row_of_length), [lengths], lengths.shape)
        _segments[vector] = _ragged(who, rows).rows().cuts
    speculation.note_recall()
    segments = _segments[vector]
    if isinstance(values, Array) and not values.shape:
        raise without_axis(host(who))
    count = values.size if isinstance(values, Ragged) else values.shape[0]
    if segments.total != count:
        total = segments.total if segments.total < 1 << 61 else "over 2^61"
        raise SchemeError(f"{who}: the lengths add up to {total}, but there are {count} values")
    if isinstance(values, Array) and len(values.shape) > 1:
        return in_one_lane(who, primitives["array-split"], (values, lengths))
    return Ragged(CutRows(segments, values))


@_split.lowered
def _(builder: Builder, who: str, values: Value, lengths: Value) -> Value:
    require_flattened(builder, who)
    _check_lengths(Inside(builder, who), checked_array(builder, who, lengths))
    return library.call(builder, "split-by-scan", values, lengths)


_from_lists = Operation("list->ragged-array", ANY, ANY, table=primitives)


@_from_lists.on_host
def _(who: str, tag: object, lists: object) -> object:
    level, levels = from_list(who, lists), list[Cuts]()
    while not levels or any(item is NIL or isinstance(item, Pair) for item in level):
        rows = [from_list(who, item) for item in level]
        levels.append(_host_segments(list(map(len, rows))))
        level = [item for row in rows for item in row]
        if len(levels) > _DEEPEST:
            raise SchemeError(f"{who}: the lists are nested more than {_DEEPEST} deep")
    column: Column = from_tagged_items(who, tag, (len(level),), level)
    for segments in reversed(levels):
        column = Ragged(CutRows(segments, column))
    return _ragged(who, column)


@_from_lists.lowered
def _(builder: Builder, who: str, tag: Value, lists: Value) -> Value:
    def made(builder: Builder, value: Value, depth: int) -> Value:
        if depth == 1:
            return builder.primitive("list->array", tag, value)
        if isinstance(value, Choice):
            return for_each_option(builder, value, lambda each: made(builder, each, depth))
        if not isinstance(value, ListView):
            return builder.primitive(
                "ragged-array", *(made(builder, each, depth - 1) for each in builder.items(who, value))
            )
        rows = array_of_items(builder, value)
        return Staged(rows.extents, lambda b, place: made(b, rows.read(b, place), depth - 1))

    return made(builder, lists, max(2, depth_of(builder, lists)))


def _size(builder: Builder, row: Staged) -> Value:
    return product(builder, row.extents)


_lengths = Operation("array-lengths", Conversion(_ragged, array_argument), table=primitives)


@_lengths.on_host
def _(who: str, array: Ragged) -> object:
    return map_over(who, Native(_size), [array], (array.size,))


@_lengths.lowered
def _(builder: Builder, who: str, source: Staged) -> Value:
    kind = row_kind(builder, who, source)
    return views.mapped(source, lambda b, row: _size(b, array_argument(b, who, conformed(b, row, kind))))


def _whole(source: Staged) -> Staged:
    return source.whole if isinstance(source, RowsOf) else source


_flatten = Operation("array-flatten", _EITHER, table=primitives)


@_flatten.on_host
def _(who: str, array: Array | Ragged) -> object:
    return shapes.reshape(array, (array.size,)) if isinstance(array, Array) else array.flattened()


@_flatten.lowered
def _(builder: Builder, who: str, source: Staged) -> Value:
    if not any_row(builder, whole := _whole(source)):
        return views.reshaped(whole, (product(builder, whole.extents),))
    require_flattened(builder, who)
    return joined_rows(builder, who, whole)


_rows = Operation("array-rows", _EITHER, table=primitives)


@_rows.on_host
def _(who: str, array: Array | Ragged) -> object:
    if isinstance(array, Ragged) or len(array.shape) < 2:
        return array
    return Ragged(array, array.shape[1:])


@_rows.lowered
def _(builder: Builder, who: str, source: Staged) -> Value:
    return source if len(source.extents) < 2 else rows_of(source)


def _check_extents(builder: Builder, row: Staged, *first: Scalar) -> Value:
    check_alike(Inside(builder, "array-stack"), tuple(map(as_extent, first)), row.shape)
    return Struct(_NOTHING, ())


def _common_shape(array: Ragged) -> Shape:
    if array.row_shape:
        return array.row_shape
    if array.kind.rank == 1 and (width := array.rows().cuts.width) >= 0:
        return (width,)
    if not array.size:
        return (0,) * array.kind.rank
    shape = array.shape_of_row(0)
    map_over("array-stack", Native(_check_extents), [array, *shape], (array.size,)).materialise()
    return shape


def _rows_of_rows(array: Ragged) -> Array | Ragged:
    """One level flatter. If no rows are left, the first array that had none tells their shape."""
    flat = array.flattened()
    if isinstance(flat, Ragged) and array.size and not flat.size:
        return _ragged("array-stack", array.row(0)) if array.kind.rank == 1 else flat
    return flat


_stack = Operation("array-stack", _EITHER, table=primitives)


@_stack.on_host
def _(who: str, array: Array | Ragged) -> object:
    """Every level of nesting becomes an axis."""
    if isinstance(array, Ragged) and array.regular:
        return array.regular
    shape = [array.size] if isinstance(array, Ragged) else array.shape
    while isinstance(array, Ragged):
        shape = [*shape, *_common_shape(array)]
        array = _rows_of_rows(array)
    return shapes.reshape(array, tuple(shape))


@_stack.lowered
def _(builder: Builder, who: str, source: Staged) -> Value:
    row = kind_as_array(builder, who, whole := _whole(source)).element
    if not isinstance(row, ArrayKind):
        return whole
    require_flattened(builder, who)
    return library.call(
        builder, "stack-from-within" if isinstance(row.element, ArrayKind) else "stack-if-alike", whole
    )
