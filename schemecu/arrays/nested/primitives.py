"""The procedures of `(schemecu array)` that make ragged arrays and take them apart."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from weakref import WeakKeyDictionary

from schemecu.arrays import speculation
from schemecu.arrays.array import Array, Shape, spelled
from schemecu.arrays.elements import describe, pack, telling_types
from schemecu.arrays.inner.arguments import check_alike
from schemecu.arrays.nested import columns, storage, thread_code
from schemecu.arrays.nested.columns import Segments
from schemecu.arrays.nested.entry import any_array, in_one_lane
from schemecu.arrays.nested.kinds import ArrayKind, described, join_kinds
from schemecu.arrays.nested.ragged import (
    Ragged,
    array_of_lanes,
    column_of,
    row_shape_in_lane,
    shape_in_lane,
    shapes_column,
)
from schemecu.arrays.nested.tasks import Lanes, Level
from schemecu.arrays.nested.values import LIST, Bundle, Host
from schemecu.arrays.ops import shapes
from schemecu.arrays.ops.arguments import as_array, call_site
from schemecu.arrays.ops.make import from_tagged_items
from schemecu.arrays.run.evaluation import force
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import Staged, calculate
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.types import StructType
from schemecu.values.atoms import NIL
from schemecu.values.data import Pair, from_list
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.primitives import Primitives
from schemecu.values.scalars import S64

primitives = Primitives()

_DEEPEST = 64
# Arrays that are split by the same array of lengths share their segments, and so are known to be alike.
_segments: WeakKeyDictionary[NumericVector, Segments] = WeakKeyDictionary()


def _ragged(who: str, value: object) -> Ragged:
    if type(value) is not Ragged:
        error = wrong_type(who, "a ragged array", value)
        error.hint = "array-rows makes one from a regular array" if type(value) is Array else None
        raise error
    return value


def _host_segments(lengths: Sequence[int]) -> Segments:
    offsets = list(accumulate(lengths, initial=0))
    return Segments(len(lengths), offsets[-1], pack("ragged-array", S64, offsets)[0])


def _common_kind(who: str, rows: Sequence[Array | Ragged]) -> ArrayKind:
    telling = telling_types([(row.type, not row.size) for row in rows if isinstance(row, Array)])
    kind, *others = [
        ArrayKind(1, row.kind)
        if isinstance(row, Ragged)
        else ArrayKind(len(row.shape), row.type if row.type in telling else telling[0])
        for row in rows
    ]
    for other in others:
        joined = join_kinds(kind, other)
        if not isinstance(joined, ArrayKind):
            raise SchemeError(
                f"{who}: {described(kind)} and {described(other)} have no common type",
                hint="give every row the same rank and depth, and the same sort of element",
            )
        kind = joined
    return kind


@primitives.define("ragged-array")
def ragged_array(*values: object) -> Ragged:
    who = "ragged-array"
    rows = [any_array(who, value) for value in values]
    if not rows:
        return Ragged(columns.empty(ArrayKind(1, S64)))
    kind, sizes = _common_kind(who, rows), [row.size for row in rows]
    segments, arrays = _host_segments(sizes), [row for row in rows if isinstance(row, Array)]
    if not arrays:
        inner = columns.concatenate(kind.element, list(map(column_of, rows)), sizes)
        known = [row.row_shape for row in rows if isinstance(row, Ragged)]
        rank = kind.row_rank
        inner_shapes = shapes_column(rank, [each or (0,) * rank for each in known]) if any(known) else None
        return Ragged(columns.rows(segments, inner, row_shapes=inner_shapes))
    elements = shapes.append([shapes.reshape(row, (row.size,)) for row in arrays])
    row_shapes = None if kind.rank == 1 else shapes_column(kind.rank, [row.shape for row in arrays])
    return Ragged(columns.rows(segments, column_of(elements), row_shapes))


def _row_of_length(builder: Builder, length: Value) -> Value:
    size = builder.cast(builder.integer("array-split", length), S64)
    builder.check(calculate(builder, "<=", 0, size), "array-split: the length {} is negative", size)
    return views.iota((size,))


@primitives.define("array-split")
def array_split(given: object, given_lengths: object) -> object:
    who = "array-split"
    values, lengths = any_array(who, given), as_array(who, given_lengths)
    if isinstance(lengths.type, StructType) or not lengths.type.is_integer or len(lengths.shape) != 1:
        raise SchemeError(
            f"{who}: expected integers in an array of rank 1 as lengths, "
            f"got {describe(lengths.type)} in the shape {spelled(lengths.shape)}"
        )
    (vector,) = force(lengths)
    if vector not in _segments:
        lanes = Lanes(lengths.size, call_site(), Level(0))
        _segments[vector] = storage.segments_of(thread_code.call(lanes, _row_of_length, column_of(lengths)))
    speculation.note_recall()
    segments = _segments[vector]
    count = values.size if isinstance(values, Ragged) else shapes.require_axis(who, values)
    if segments.total != count:
        total = segments.total if segments.total < 1 << 61 else "over 2^61"
        raise SchemeError(f"{who}: the lengths add up to {total}, but there are {count} values")
    if isinstance(values, Array) and len(values.shape) > 1:
        return in_one_lane(array_split, (values, lengths))
    return Ragged(columns.rows(segments, column_of(values, may_fuse=True)))


@primitives.define("list->ragged-array")
def list_to_ragged_array(tag: object, lists: object) -> Ragged:
    who = "list->ragged-array"
    level, levels = from_list(who, lists), list[Segments]()
    while not levels or any(item is NIL or isinstance(item, Pair) for item in level):
        rows = [from_list(who, item) for item in level]
        levels.append(_host_segments(list(map(len, rows))))
        level = [item for row in rows for item in row]
        if len(levels) > _DEEPEST:
            raise SchemeError(f"{who}: the lists are nested more than {_DEEPEST} deep")
    column = column_of(from_tagged_items(who, tag, (len(level),), level))
    for segments in reversed(levels):
        column = columns.rows(segments, column)
    return Ragged(column)


@primitives.define("array-lengths")
def array_lengths(value: object) -> object:
    segments = _ragged("array-lengths", value).segments()
    return array_of_lanes(columns.lengths(segments), (segments.count,))


@primitives.define("array-flatten")
def array_flatten(value: object) -> object:
    array = any_array("array-flatten", value)
    return shapes.reshape(array, (array.size,)) if isinstance(array, Array) else array.flattened()


@primitives.define("array-rows")
def array_rows(value: object) -> object:
    array = any_array("array-rows", value)
    if isinstance(array, Ragged) or len(array.shape) < 2:
        return array
    return Ragged(array, array.shape[1:])


def _check_extent(builder: Builder, row: Staged, first: Value) -> Value:
    wanted = views.iota(tuple(map(builder.scalar, builder.items("array-stack", first))))
    check_alike(builder, "array-stack", wanted, row)
    return row


def _common_shape(array: Ragged) -> Shape:
    column, width = array.use(), array.segments().width
    if array.row_shape:
        return array.row_shape
    if array.kind.rank == 1 and width >= 0:
        return (width,)
    if not array.size:
        return (0,) * array.kind.rank
    shape = shape_in_lane(column, 0)
    lanes = Lanes(array.size, call_site(), Level(0))
    storage.check(thread_code.call(lanes, _check_extent, column, Bundle(LIST, list(map(Host, shape)))))
    return shape


def _rows_of_rows(array: Ragged) -> Array | Ragged:
    """One level flatter. If no rows are left, the first array that had none tells their shape."""
    flat = array.flattened()
    if isinstance(flat, Ragged) and array.size and not flat.size:
        flat.row_shape = row_shape_in_lane(array.use(), 0)
    return flat


@primitives.define("array-stack")
def array_stack(value: object) -> object:
    """Every level of nesting becomes an axis."""
    who = "array-stack"
    array = any_array(who, value)
    if isinstance(array, Ragged) and array.regular:
        return array.regular
    shape = [array.size] if isinstance(array, Ragged) else array.shape
    while isinstance(array, Ragged):
        shape = [*shape, *_common_shape(array)]
        array = _rows_of_rows(array)
    return shapes.reshape(array, tuple(shape))
