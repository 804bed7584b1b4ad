"""The ragged array as the host holds it, and the way between the host's arrays and columns."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from math import prod
from typing import Any

from schemecu.arrays import printing
from schemecu.arrays.array import Array, Shape, stored
from schemecu.arrays.elements import pack, unpack
from schemecu.arrays.handover import Nested
from schemecu.arrays.kernels.expression import Expression, expression_of, stage
from schemecu.arrays.nested import columns, storage
from schemecu.arrays.nested.columns import Column, Form
from schemecu.arrays.nested.kinds import ArrayKind, Kind, Rows, innermost
from schemecu.arrays.nested.launching import WHO, ColumnGraph, ColumnJob, readers
from schemecu.arrays.nested.lowerings import rows_of
from schemecu.arrays.ops import reading, shapes
from schemecu.arrays.passes import fusion
from schemecu.arrays.run import evaluation
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import Place
from schemecu.caches import MOST_ENTRIES
from schemecu.offload.builder import Builder
from schemecu.offload.capture import register_capture
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.types import settled
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import S64

_MOST_SHOWN = 12
_AT_EACH_END = 3


class Ragged(Nested):
    """An array of rank 1 whose elements are arrays: a column, which may be delayed, with a lane for each.

    One with no rows may have a `row_shape`: that of the regular array that it was made from. If it is the
    rows of a `regular` array, it has no column until one is needed.
    """

    __slots__ = ("_is_used", "_made", "regular", "row_shape", "size")

    def __init__(self, source: Column | Array, row_shape: Shape = ()) -> None:
        self.regular = source if isinstance(source, Array) else None
        self._made = None if isinstance(source, Array) else source
        self.size: int = source.shape[0] if isinstance(source, Array) else source.lanes
        self.row_shape = () if self.size else row_shape
        self._is_used = False

    @property
    def _column(self) -> Column:
        if self._made is None:
            assert self.regular
            rest = self.regular.shape[1:]
            row_shapes = None if len(rest) == 1 else columns.for_all(shapes_column(len(rest), [rest]))
            segments = columns.even_segments(self.size, prod(rest))
            self._made = columns.rows(segments, column_of(self.regular, may_fuse=True), row_shapes)
        return self._made

    @property
    def kind(self) -> ArrayKind:
        """Of a row."""
        assert isinstance(self._column.kind, ArrayKind)
        return self._column.kind

    def nested_rank(self) -> int:
        rank, kind = 1, self.kind
        while isinstance(kind.element, ArrayKind):
            rank, kind = rank + kind.rank, kind.element
        return rank + kind.rank

    def use(self) -> Column:
        """The column, for an operation on its elements. One that is used again is not computed each time."""
        if self._is_used:
            self._column.expect_reuse()
        self._is_used = True
        return self._column

    def segments(self) -> columns.Segments:
        return storage.segments_of(self._column)

    def stored(self) -> Column:
        return storage.store(self._column)

    def flattened(self) -> Array | Ragged:
        if self.regular:
            return shapes.reshape(self.regular, (self.regular.size,))
        column = flat_column(self.use())
        return array_of_lanes(column, (column.lanes,))

    def row(self, index: int) -> Array | Ragged:
        """At a valid index."""
        column = self.stored()
        shape, start = shape_in_lane(column, index), storage.segments_of(column).start(index)
        elements, size = column.operands[1], prod(shape)
        if isinstance(elements.kind, ArrayKind):
            return array_of_lanes(
                columns.window(elements, start, size), shape, row_shape_in_lane(column, index)
            )
        whole = stored(settled(elements.kind), (elements.lanes,), storage.vectors_of(elements))
        return shapes.reshape(shapes.sliced(whole, start, start + size), shape)

    def __repr__(self) -> str:
        return f"#<ragged-array {innermost(self.kind)} ({self.size}) {_shown(self)}>"


def _split(array: Ragged) -> tuple[tuple[ColumnGraph, int] | None, Sequence[Any]]:
    if array.regular:
        return None, (array.regular,)
    job = ColumnJob([array.stored()])
    return (job.graph, len(array.row_shape)), (array.size, *array.row_shape, *job.inputs)


def _assemble(key: tuple[ColumnGraph, int] | None, parts: list[Any]) -> Value:
    if key is None:
        return rows_of(parts[0])
    graph, rank = key
    rest = iter(parts[1 + rank :])
    row = readers(graph, lambda _: next(rest))[-1]
    array = views.indexed((parts[0],), lambda builder, at: row(builder, at[0]))
    return Rows(array.extents, array.element, tuple(parts[1 : 1 + rank])) if rank else array


register_capture(Ragged, _split, _assemble)


@lru_cache(MOST_ENTRIES)
def _fused_form(expression: Expression) -> Form:
    def emit(builder: Builder, lane: Scalar, *inputs: Value) -> Value:
        rest = iter(inputs)
        return stage(expression.key, lambda _: next(rest))[-1].read(builder, Place(None, lane))

    return Form(emit, tuple(kind for rule in expression.rules for kind in rule.inputs))


def column_of(array: Array | Ragged, may_fuse: bool = False) -> Column:
    """A lane for each element. With `may_fuse`, the first kernel to read a delayed array computes it."""
    if isinstance(array, Ragged):
        return array.use()
    if array.vectors is not None:
        return columns.leaf(array.type, array.size, array.vectors)
    array.uses += 1
    chances = [may_fuse]

    def pending(must_store: bool) -> Column:
        is_first = bool(chances) and chances.pop() and array.uses == 1
        if is_first and not must_store and array.vectors is None and not array.rule.skeleton:
            evaluation.store_producers(array)
            outline = fusion.Outline(array)
            if (expression := expression_of(outline.key)).anchor is None:
                return Column(_fused_form(expression), array.type, array.size, outline.inputs)
        return columns.leaf(array.type, array.size, evaluation.force(array))

    return columns.postponed(array.type, array.size, pending)


def array_of_lanes(column: Column, shape: Shape, row_shape: Shape = ()) -> Array | Ragged:
    """Arrays in a shape of several axes are nested, axis by axis."""
    column = columns.spread(column, prod(shape))
    if isinstance(column.kind, ArrayKind):
        for axis in reversed(range(1, len(shape))):
            column = columns.rows(columns.even_segments(prod(shape[:axis]), shape[axis]), column)
        return Ragged(column, row_shape)
    type_ = settled(column.kind)
    if column.is_stored:
        return stored(type_, shape, storage.vectors_of(column))
    return evaluation.postponed(WHO, type_, shape, storage.vectors_of, (column,))


def shapes_column(rank: int, found: Sequence[Sequence[int]]) -> Column:
    vectors = tuple(pack("ragged-array", S64, [shape[axis] for shape in found])[0] for axis in range(rank))
    return columns.leaf(columns.shape_type(rank), len(found), vectors)


def failed(kind: Kind, count: int, error: SchemeError) -> Column:
    """A column whose reader gets the error."""

    def pending(_: bool) -> Column:
        raise error

    return columns.postponed(kind, count, pending)


def shape_in_lane(column: Column, lane: int) -> Shape:
    """Of a column of arrays."""
    extents = storage.shapes_of(column)
    if extents is None:
        segments = storage.segments_of(column)
        return (segments.start(lane + 1) - segments.start(lane),)
    return _in_lane(extents, lane)


def row_shape_in_lane(column: Column, lane: int) -> Shape:
    """Of a column of arrays; () unless they are `Rows`."""
    extents = storage.row_shapes_of(column)
    return () if extents is None else _in_lane(extents, lane)


def _in_lane(extents: Column, lane: int) -> Shape:
    return tuple(vector.read[lane] for vector in storage.vectors_of(extents))


def flat_column(column: Column) -> Column:
    """The elements of a column of arrays, without the table of their rows that a delayed view would need."""
    segments = storage.segments_of(column)
    return storage.elements_of(column if column.is_rows else storage.store(column), segments)


def items(column: Column) -> list[Any]:
    """The value of each lane of a stored column, with lists for arrays."""
    if not isinstance(column.kind, ArrayKind):
        vectors = [vector.readable()[: column.lanes] for vector in storage.vectors_of(column)]
        return unpack(settled(column.kind), vectors, column.lanes)
    segments, elements = storage.segments_of(column), items(column.operands[1])
    if not column.lanes:
        return []
    segments.offsets.readable()
    parts = [elements[start:end] for start, end in pairwise(map(segments.start, range(column.lanes + 1)))]
    return [reading.in_rows(part, shape_in_lane(column, lane)) for lane, part in enumerate(parts)]


def _shown(array: Array | Ragged) -> str:
    if isinstance(array, Array):
        return " ".join(printing.printed(array).split(")", 1)[1][:-1].split())
    count = array.size
    indices = (
        range(count) if count <= _MOST_SHOWN else (*range(_AT_EACH_END), *range(count - _AT_EACH_END, count))
    )
    words = [_shown(array.row(index)) for index in indices]
    if len(words) < count:
        words.insert(_AT_EACH_END, "...")
    return f"({' '.join(words)})"
