"""Columns: a value for each lane, delayed until a kernel needs it.

A stored column of numbers or records is a vector for each leaf. A stored column of arrays is `rows` of
another stored column, cut up by `Segments`. Every other column is code that reads its operands.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Any, TypeAlias
from weakref import ref

from schemecu.arrays.array import Input, VectorOf
from schemecu.arrays.elements import storage_types
from schemecu.arrays.kernels.job import Vectors, scratch
from schemecu.arrays.nested.kinds import ArrayKind, Kind, Rows, array_of, blank, conformed
from schemecu.arrays.staging.balance import row_lengths
from schemecu.arrays.staging.places import ONE, ZERO, Place, Staged, from_storage
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value, Var
from schemecu.offload.types import StructType, Type, leaf_types, settled
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import BOOL, S64

# Emits a column's value in a lane.
Reader: TypeAlias = Callable[[Builder, Scalar], Any]

# What costs no more than this is computed again in preference to being stored.
CHEAP = 8
_MOST_FUSED = 48


class Widening(IntEnum):
    """What a float may be on the host, where it is no array's element."""

    NONE = 0
    SMALL_INTEGER = 1
    ANY_INTEGER = 2


@dataclass(eq=False)
class Form:
    """All of a column that its code depends on. `emit(builder, lane, *inputs, *readers)` gives its value.

    `can_fail` is about the code for a lane, and not that for the elements of its array. That array has the
    shape of the operand numbered `like`, or always `width` elements, if either is known. If the code
    for a lane is too much to repeat for each element, the arrays are stored `by_lane`, a thread for each.
    Without a `widening` of its own, it passes on that of its operands.
    """

    emit: Callable[..., Value]
    inputs: tuple[Input, ...] = ()
    cost: int = 0
    can_fail: bool = False
    like: int | None = None
    width: int | None = None
    by_lane: bool = False
    widening: Widening | None = None


class Column:
    """Without a `count`, all lanes have the same value, which is held once.

    A column to `keep` is stored before any kernel reads it. A `shared` one picks lanes of its first operand
    many times over, so storing it would copy an array for each. While it is `pending`, that procedure gives
    the column to read in its place, which must be a stored one if the argument is true.
    """

    __slots__ = (
        *("__weakref__", "cost", "count", "doubtful", "form", "inputs", "is_stored", "widening"),
        *("keep", "kind", "operands", "pending", "segments", "shared", "weight"),
    )

    def __init__(
        self,
        form: Form,
        kind: Kind,
        count: int | None,
        inputs: Sequence[Any] = (),
        operands: Sequence[Column] = (),
    ) -> None:
        self.form = form
        self.kind = kind
        self.count = count
        self.inputs = inputs
        self.operands = operands
        self.is_stored = self.shared = False
        self.pending: Callable[[bool], Column] | None = None
        self.segments: Segments | None = None
        cost, weight, doubtful = form.cost, 1, form.can_fail
        widening = Widening.NONE
        for operand in operands:
            widening = operand.widening if operand.widening > widening else widening
            if not operand.keep:
                cost += operand.cost
                weight += operand.weight
                doubtful |= operand.doubtful
        widening = widening if form.widening is None else form.widening
        self.widening: Widening = widening if widening and _count_floats(kind) else Widening.NONE
        self.cost: int = cost
        self.weight: int = weight
        # Whether a lane's checks have yet to be run.
        self.doubtful: bool = doubtful
        self.keep: bool = weight > _MOST_FUSED or form.by_lane

    @property
    def lanes(self) -> int:
        return 1 if self.count is None else self.count

    @property
    def is_rows(self) -> bool:
        return self.form is _ROWS or self.form is _ROWS_OF_ROWS

    @property
    def is_selection(self) -> bool:
        return self.form is _SELECT

    def become(self, stored: Column) -> None:
        """Takes the place of a stored column, and lets go of all that it was made from."""
        self.form, self.inputs, self.operands = stored.form, stored.inputs, stored.operands
        self.segments, self.pending, self.is_stored = stored.segments, None, True
        self.keep = self.shared = self.doubtful = False
        self.cost, self.weight = 0, 1

    def expect_reuse(self) -> None:
        """It will be read more than once."""
        if self.is_rows:
            self.operands[1].expect_reuse()
        elif not self.shared:
            self.keep |= self.cost > CHEAP or (self.doubtful and not isinstance(self.kind, ArrayKind))


class Segments:
    """Cuts `total` elements into `count` rows: at `offsets`, or else every `width` elements.

    `starts` is the column of the offsets. `tile_rows` and `owners` remember what was worked out from them,
    and `edges` is where the tiles of a fold leave their parts.
    """

    __slots__ = ("count", "edges", "offsets", "owners", "starts", "tile_rows", "total", "width")

    def __init__(self, count: int, total: int, offsets: NumericVector | None, width: int = -1) -> None:
        self.count = count
        self.total = total
        self.width = width
        self.offsets = scratch(S64, 0) if offsets is None else offsets
        self.starts = (
            Column(_MULTIPLES, S64, count, (width,)) if offsets is None else leaf(S64, count, (offsets,))
        )
        self.starts.is_stored = True
        self.tile_rows: dict[int, NumericVector] = {}
        self.edges: NumericVector | None = None
        self.owners: ref[Column] | None = None

    def start(self, row: int) -> int:
        return row * self.width if self.width >= 0 else int(self.offsets.read[row])


def even_segments(count: int, width: int) -> Segments:
    return Segments(count, count * width, None, width)


LANE = Form(lambda _, lane: lane)
_MULTIPLES = Form(lambda builder, lane, width: builder.emit("mul", S64, lane, width), (S64,))


@cache
def _leaf_form(type_: Type) -> Form:
    def emit(builder: Builder, lane: Scalar, *buffers: Any) -> Value:
        return from_storage(builder, type_, [builder.load(buffer, lane) for buffer in buffers])

    return Form(emit, tuple(map(VectorOf, storage_types(settled(type_)))))


def leaf(type_: Type, count: int | None, vectors: Vectors) -> Column:
    column = Column(_leaf_form(type_), type_, count, vectors)
    column.is_stored = True
    return column


def postponed(kind: Kind, count: int, pending: Callable[[bool], Column]) -> Column:
    column = Column(_SAME, kind, count)
    column.pending = pending
    return column


def shape_type(rank: int) -> StructType:
    return StructType(None, (S64,) * rank)


def empty(kind: Kind) -> Column:
    if not isinstance(kind, ArrayKind):
        return leaf(kind, 0, tuple(scratch(each, 0) for each in storage_types(settled(kind))))
    shapes = None if kind.rank == 1 else empty(shape_type(kind.rank))
    row_shapes = empty(shape_type(kind.row_rank)) if kind.has_row_shape else None
    return rows(Segments(0, 0, scratch(S64, 0)), empty(kind.element), shapes, row_shapes)


@cache
def _blank_form(kind: Kind) -> Form:
    return Form(lambda builder, _: blank(builder, kind))


def blanks(kind: Kind) -> Column:
    return Column(_blank_form(kind), kind, None)


def row_length(builder: Builder, lane: Scalar, starts: Reader) -> Scalar:
    end = starts(builder, builder.emit("add", S64, lane, ONE))
    length = builder.emit("sub", S64, end, starts(builder, lane))
    row_lengths.add(length)
    return length


_LENGTH = Form(row_length, cost=1)


def lengths(segments: Segments) -> Column:
    return Column(_LENGTH, S64, segments.count, (), (segments.starts,))


def place_in_row(builder: Builder, array: Staged, index: Scalar, start: Scalar) -> Place:
    """Where an index into all rows' elements lies in its own row."""
    within = builder.emit("sub", S64, index, start)
    return Place((within,) if len(array.extents) == 1 else None, within)


def _emit_row(builder: Builder, lane: Scalar, starts: Reader, elements: Reader, *shapes: Reader) -> Staged:
    start = starts(builder, lane)
    extents = builder.leaves(shapes[0](builder, lane)) if shapes else [row_length(builder, lane, starts)]

    def element(builder: Builder, place: Place) -> Any:
        within = place.flat(builder, array.extents)
        let = within.definition if isinstance(within, Var) else None
        # Undoing `place_in_row` lets a kernel run through the elements without asking for their rows.
        if let and let.op == "sub" and let.operands[1] is start:
            return elements(builder, let.operands[0])
        return elements(builder, builder.emit("add", S64, start, within))

    array = Staged(tuple(extents), element)
    return array


def _emit_row_of_rows(builder: Builder, lane: Scalar, starts: Reader, rows: Reader, shapes: Reader) -> Value:
    array = _emit_row(builder, lane, starts, rows)
    return Rows(array.extents, array.element, tuple(builder.leaves(shapes(builder, lane))))


_ROWS, _ROWS_OF_ROWS = Form(_emit_row), Form(_emit_row_of_rows)


def rows(
    segments: Segments, elements: Column, shapes: Column | None = None, row_shapes: Column | None = None
) -> Column:
    """Each lane has its segment of the elements: as an array of rank 1, or else in its own shape.

    With `row_shapes`, those arrays are `Rows`.
    """
    operands = [segments.starts, spread(elements, segments.total)]
    rank = 1
    if shapes is not None:
        assert isinstance(shapes.kind, StructType)
        rank = len(shapes.kind.fields)
        operands.append(spread(shapes, segments.count))
    if row_shapes is not None:
        operands.append(spread(row_shapes, segments.count))
    kind = array_of(elements.kind, rank, has_row_shape=row_shapes is not None)
    column = Column(_ROWS_OF_ROWS if kind.has_row_shape else _ROWS, kind, segments.count, (), operands)
    column.segments, column.doubtful = segments, False
    column.is_stored = all(operand.is_stored for operand in operands)
    return column


_SAME = Form(lambda builder, lane, source: source(builder, lane), like=0)


def spread(column: Column, count: int) -> Column:
    """The column for that many lanes, if it was the same for all."""
    if column.count is not None:
        return column
    column.expect_reuse()
    return Column(_SAME, column.kind, count, (), (column,))


def for_all(column: Column) -> Column:
    """The value of a column's only lane, for any number of lanes."""
    same = Column(_SAME, column.kind, None, (), (column,))
    if column.is_stored:
        same.become(column)
    return same


_SELECT = Form(lambda builder, lane, source, indices: source(builder, indices(builder, lane)))


def select(column: Column, indices: Column, repeats: bool = False) -> Column:
    """The lanes at some valid indices."""
    if column.count is None:
        return column
    if repeats:
        column.expect_reuse()
    if column.is_selection and not column.keep:
        column, indices, repeats = (
            column.operands[0],
            select(column.operands[1], indices),
            repeats or column.shared,
        )
    selected = Column(_SELECT, column.kind, indices.count, (), (column, indices))
    selected.shared = repeats and isinstance(column.kind, ArrayKind)
    return selected


_WINDOW = Form(
    lambda builder, lane, start, source: source(builder, builder.emit("add", S64, start, lane)), (S64,)
)


def window(column: Column, start: int, count: int) -> Column:
    return column if column.count is None else Column(_WINDOW, column.kind, count, (start,), (column,))


@cache
def _merge_form(kind: Kind) -> Form:
    def emit(builder: Builder, lane: Scalar, ranks: Reader, passing: Reader, failing: Reader) -> Value:
        rank = ranks(builder, lane)
        chosen = builder.branch(
            builder.emit("le", BOOL, ZERO, rank),
            lambda: passing(builder, rank),
            lambda: failing(builder, builder.emit("sub", S64, builder.constant(-1), rank)),
        )
        return conformed(builder, chosen, kind)

    return Form(emit, cost=2)


def merge(kind: Kind, ranks: Column, passing: Column, failing: Column) -> Column:
    """Puts the two sides of a split back in order."""
    merged = Column(_merge_form(kind), kind, ranks.count, (), (ranks, passing, failing))
    if _count_floats(kind) > min(_count_floats(passing.kind), _count_floats(failing.kind)):
        merged.widening = Widening.ANY_INTEGER
    return merged


def _count_floats(kind: Kind) -> int:
    return 0 if isinstance(kind, ArrayKind) else sum(each.kind == "float" for each in leaf_types(kind))


@cache
def _concatenation_form(kind: Kind, parts: int) -> Form:
    def pick(builder: Builder, lane: Scalar, counts: Sequence[Scalar], sources: Sequence[Reader]) -> Any:
        if not counts:
            return sources[0](builder, lane)
        return builder.branch(
            builder.emit("lt", BOOL, lane, counts[0]),
            lambda: sources[0](builder, lane),
            lambda: pick(builder, builder.emit("sub", S64, lane, counts[0]), counts[1:], sources[1:]),
        )

    def emit(builder: Builder, lane: Scalar, *rest: Any) -> Value:
        return conformed(builder, pick(builder, lane, rest[: parts - 1], rest[parts - 1 :]), kind)

    return Form(emit, (S64,) * (parts - 1), cost=2 * parts)


def concatenate(kind: Kind, columns: Sequence[Column], counts: Sequence[int], most: int = 8) -> Column:
    """The lanes of one column after those of another. At `most` so many share a kernel."""
    if len(columns) <= most:
        return Column(_concatenation_form(kind, len(columns)), kind, sum(counts), counts[:-1], columns)
    firsts = range(0, len(columns), most)
    groups = [concatenate(kind, columns[at : at + most], counts[at : at + most]) for at in firsts]
    for group in groups:
        group.keep = True
    return concatenate(kind, groups, [group.lanes for group in groups])
