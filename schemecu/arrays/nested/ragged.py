"""The ragged array as the host holds it, and the way between the host's arrays and tables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate, pairwise
from math import prod
from typing import Any, NamedTuple, TypeAlias

from schemecu.arrays import printing
from schemecu.arrays.array import Array, Nested, Shape, stored
from schemecu.arrays.capturing import Fused
from schemecu.arrays.elements import pack, storage_types
from schemecu.arrays.ops import make, maps, reading, shapes
from schemecu.arrays.run.evaluation import force
from schemecu.arrays.staging.places import ZERO
from schemecu.arrays.tracing.kinds import ArrayKind, Kind, innermost, rows_of
from schemecu.arrays.tracing.lanes import WHO
from schemecu.arrays.tracing.tables import (
    Cuts,
    DelayedTable,
    ElementTable,
    RowTable,
    Segments,
    Table,
    run_of,
    shape_type,
)
from schemecu.offload.capture import register_capture
from schemecu.offload.ir import Buffer, Const, Value
from schemecu.offload.shape_finder import Taken
from schemecu.offload.types import Type, settled
from schemecu.scheme.builtins import arithmetic
from schemecu.values.numeric_vectors import NumericVector, make_vector
from schemecu.values.scalars import S64, ScalarType

# An array of rank 1, as the value of a table.
Column: TypeAlias = "Array | Ragged"

_MOST_SHOWN = 12
_AT_EACH_END = 3
_PLUS, _TIMES = arithmetic.primitives["+"], arithmetic.primitives["*"]


class CutRows(NamedTuple):
    """The value of a `RowTable`. The elements may still be delayed."""

    cuts: Cuts
    elements: Column
    shapes: Array | None = None
    row_shapes: Array | None = None


class DelayedRows(NamedTuple):
    """`work` gives the rows. With a `procedure` of an index, their reader can compute them itself."""

    size: int
    kind: ArrayKind
    work: Callable[[], Column]
    procedure: Taken | None = None
    is_cheap: bool = False
    # How many such procedures lie within each other.
    depth: int = 0


class Ragged(Nested):
    """An array of rank 1 whose elements are arrays of the `kind`. It may be the rows of a `regular` array.

    One with no rows may have a `row_shape`: that of the regular array that it was made from.
    """

    __slots__ = ("_rows", "delayed", "kind", "regular", "row_shape", "uses")

    def __init__(self, source: CutRows | DelayedRows | Array, row_shape: Shape = ()) -> None:
        self.regular = source if isinstance(source, Array) else None
        self.delayed = source if isinstance(source, DelayedRows) else None
        self._rows = source if isinstance(source, CutRows) else None
        if isinstance(source, Array):
            self.size, self.kind = source.shape[0], ArrayKind(len(source.shape) - 1, source.type)
        elif isinstance(source, DelayedRows):
            self.size, self.kind = source.size, source.kind
        else:
            rank = len(storage_types(source.shapes.type)) if source.shapes else 1
            self.size, self.kind = (
                source.cuts.count,
                ArrayKind(rank, kind_in(source.elements), bool(source.row_shapes)),
            )
        self.row_shape = () if self.size else row_shape
        self.uses = 0

    def rows(self) -> CutRows:
        """If a row fails, the array stays as it was, and will fail again."""
        if self.delayed:
            made = self.delayed.work()
            assert isinstance(made, Ragged)
            self._rows, self.delayed = made.rows(), None
        elif self.regular and not self._rows:
            rest = self.regular.shape[1:]
            extents = None if len(rest) == 1 else _same_shapes(rest, self.size)
            self._rows = CutRows(
                even(self.size, prod(rest)), shapes.reshape(self.regular, (self.regular.size,)), extents
            )
        assert self._rows
        return self._rows

    def stored(self) -> Ragged:
        elements = self.regular or self.rows().elements
        _ = force(elements) if isinstance(elements, Array) else elements.stored()
        return self

    @property
    def type(self) -> Type:
        return innermost(self.kind)

    def items(self) -> list[Any]:
        return items(self)

    def flattened(self) -> Column:
        return shapes.reshape(self.regular, (self.regular.size,)) if self.regular else self.rows().elements

    def ranks(self) -> list[int]:
        kinds = [self.kind]
        while isinstance(inner := kinds[-1].element, ArrayKind):
            kinds.append(inner)
        return [1, *(kind.rank for kind in kinds)]

    def shape_of_row(self, index: int) -> Shape:
        cuts, _, extents, _ = self.rows()
        return _in_row(extents, index) if extents else (cuts.start(index + 1) - cuts.start(index),)

    def row(self, index: int) -> Array | Ragged:
        """At a valid index."""
        (cuts, elements, _, row_shapes), shape = self.stored().rows(), self.shape_of_row(index)
        part = part_of(elements, cuts.start(index), prod(shape))
        return shaped(part, shape, _in_row(row_shapes, index) if row_shapes else ())

    def __repr__(self) -> str:
        return f"#<ragged-array {self.type} ({self.size}) {_shown(self)}>"


def kind_in(column: Column) -> Kind:
    return column.type if isinstance(column, Array) else column.kind


def even(count: int, width: int) -> Cuts:
    return Cuts(count, count * width, None, width)


def _in_row(extents: Array, index: int) -> Shape:
    return tuple(vector.read[index] for vector in force(extents))


def _same_shapes(shape: Shape, count: int) -> Array:
    return stored(
        shape_type(len(shape)), (count,), tuple(force(make.fill((count,), each))[0] for each in shape)
    )


def listed_shapes(rank: int, found: Sequence[Sequence[int]]) -> Array:
    vectors = tuple(pack("ragged-array", S64, [shape[axis] for shape in found])[0] for axis in range(rank))
    return stored(shape_type(rank), (len(found),), vectors)


def shaped(column: Column, shape: Shape, row_shape: Shape = ()) -> Array | Ragged:
    """Arrays in a shape of several axes are nested, axis by axis."""
    if isinstance(column, Array):
        return shapes.reshape(column, shape)
    for axis in reversed(range(1, len(shape))):
        column = Ragged(CutRows(even(prod(shape[:axis]), shape[axis]), column))
    return Ragged(column.rows(), row_shape) if row_shape else column


# Columns, in parts and together.


@cache
def one_zero(element_type: ScalarType) -> NumericVector:
    """It stands for a table of nothing, and is the offsets of no rows."""
    return make_vector(element_type, 1)


def offsets_of(cuts: Cuts) -> Array:
    if cuts.offsets is None and cuts.count:
        return maps.map_arrays(_TIMES, make.iota(cuts.count + 1), make.fill((cuts.count + 1,), cuts.width))
    return stored(S64, (cuts.count + 1,), (cuts.offsets or one_zero(S64),))


def _moved(offsets: Array, start: int, end: int, distance: int) -> Array:
    return maps.map_arrays(
        _PLUS, shapes.sliced(offsets, start, end - start), make.fill((end - start,), distance)
    )


def part_of(column: Column, start: int, count: int) -> Column:
    if count == column.size:
        return column
    if isinstance(column, Array):
        return shapes.sliced(column, start, count)
    cuts, elements, *tables = column.rows()
    if cuts.offsets is None:
        first, own = cuts.start(start), even(count, cuts.width)
    else:
        first, last = (cuts.offsets.peek(at, at + 1)[0] for at in (start, start + count))
        own = Cuts(count, last - first, force(_moved(offsets_of(cuts), start, start + count + 1, -first))[0])
    parts = [each and shapes.sliced(each, start, count) for each in tables]
    return Ragged(CutRows(own, part_of(elements, first, own.total), *parts))


def concatenated(columns: Sequence[Column], kind: Kind | None = None) -> Column:
    """With a `kind`, that is the one that theirs join into."""
    kind = kind or kind_in(columns[0])
    if not isinstance(kind, ArrayKind):
        arrays = [shapes.convert(each, settled(kind)) for each in columns if isinstance(each, Array)]
        size = sum(each.size for each in arrays)
        return (
            arrays[0]
            if len(arrays) == 1
            else stored(arrays[0].type, (size,), shapes.copied_together(*arrays))
        )
    rows = [each.rows() for each in columns if isinstance(each, Ragged)]
    if len(rows) == 1 and kind == kind_in(columns[0]):
        return columns[0]
    *firsts, total = accumulate((each.cuts.total for each in rows), initial=0)
    starts = [
        _moved(offsets_of(x.cuts), 0, x.cuts.count, first) for x, first in zip(rows, firsts, strict=True)
    ]
    (offsets,) = shapes.copied_together(*starts, make.from_items(WHO, S64, (1,), [total]))
    extents: Any = None if kind.rank == 1 else concatenated([each.shapes for each in rows if each.shapes])
    row_shapes: Any = kind.has_row_shape and concatenated(
        [each.row_shapes or _same_shapes((0,) * kind.row_rank, each.cuts.count) for each in rows]
    )
    elements = concatenated([each.elements for each in rows], kind.element)
    return Ragged(CutRows(Cuts(offsets.length - 1, total, offsets), elements, extents, row_shapes or None))


# Tables. `memory` has the values of their variables.


def cuts_in(memory: dict[Any, Any], segments: Segments) -> Cuts:
    count, total, cuts = memory[segments.count], memory[segments.total], segments.cuts
    if isinstance(cuts, Buffer):
        return Cuts(count, total, memory[cuts])
    return Cuts(count, total, None, int(cuts.value) if isinstance(cuts, Const) else memory[cuts])


def column_in(memory: dict[Any, Any], table: Table, size: int | None = None) -> Any:
    """Without a `size`, it has all that the table's memory does."""
    if isinstance(table, RowTable):
        cuts = cuts_in(memory, table.segments)
        extents: list[Any] = [
            each and column_in(memory, each, cuts.count) for each in (table.shapes, table.row_shapes)
        ]
        return Ragged(CutRows(cuts, column_in(memory, table.elements, cuts.total), *extents))
    type_, vectors = settled(innermost(table.kind)), tuple([memory[each] for each in table.variables])
    size = min((each.length for each in vectors), default=0) if size is None else size
    return stored(type_, (size,), vectors if size else pack(WHO, type_, ()))


def bind(memory: dict[Any, Any], table: Table, column: Column) -> None:
    """The table's rows are cut at offsets."""
    if isinstance(column, Array):
        memory.update(
            zip(table.variables, force(shapes.convert(column, settled(innermost(table.kind)))), strict=True)
        )
        return
    assert isinstance(table, RowTable)
    cuts, *parts = column.rows()
    memory.update(
        zip(table.segments.variables, (cuts.count, cuts.total, *force(offsets_of(cuts))), strict=True)
    )
    for inner, part in zip((table.elements, table.shapes, table.row_shapes), parts, strict=True):
        if inner and part:
            bind(memory, inner, part)


# Capturing.


class MappedRows(NamedTuple):
    """A ragged array that is mapped over. If it `fuses`, its reader computes its elements."""

    array: Ragged
    fuses: bool


def _split(array: Ragged, fuses: bool = False) -> tuple[Any, Sequence[Any]]:
    if array.regular:
        return None, (Fused(array.regular) if fuses else array.regular,)
    cuts, elements, *tables = array.rows()
    own: Sequence[Any]
    if isinstance(elements, Ragged):
        is_code, own = True, [Ragged(elements.rows()) if elements.regular else elements]
    else:
        is_code = fuses and elements.vectors is None
        own = [Fused(elements)] if is_code else force(elements)
    cut = cuts.width if cuts.offsets is None else cuts.offsets
    extents = [vector for each in tables if each for vector in force(each)]
    return (array.kind, is_code, len(array.row_shape)), (
        cuts.count,
        cuts.total,
        cut,
        *extents,
        *array.row_shape,
        *own,
    )


def _assemble(key: tuple[ArrayKind, bool, int] | None, parts: list[Any]) -> Value:
    if key is None:
        return rows_of(parts[0])
    (kind, is_code, rank), (count, total, cuts, *rest) = key, parts

    def taken(number: int) -> tuple[Any, ...]:
        return tuple(rest.pop(0) for _ in range(number))

    extents = None if kind.rank == 1 else ElementTable(shape_type(kind.rank), taken(kind.rank))
    row_shapes = ElementTable(shape_type(kind.row_rank), taken(kind.row_rank)) if kind.has_row_shape else None
    row_shape = taken(rank)
    if isinstance(kind.element, ArrayKind):
        elements = rest[0].table
    else:
        elements = DelayedTable(kind.element, rest[0]) if is_code else ElementTable(kind.element, tuple(rest))
    table = RowTable(kind, Segments(count, total, cuts), elements, extents, row_shapes)
    return run_of(table, ZERO, (count,), row_shape)


register_capture(Ragged, _split, _assemble, is_immutable=True)
register_capture(MappedRows, lambda operand: _split(*operand), _assemble, is_immutable=True)


# Reading.


def items(column: Column) -> list[Any]:
    """With lists for arrays."""
    if isinstance(column, Array):
        return reading.items(column)
    cuts, elements, *_ = column.rows()
    found = items(elements)
    if cuts.offsets is not None:
        cuts.offsets.readable()
    parts = [found[start:end] for start, end in pairwise(map(cuts.start, range(column.size + 1)))]
    return [reading.in_rows(part, column.shape_of_row(row)) for row, part in enumerate(parts)]


def _shown(array: Array | Ragged) -> str:
    if isinstance(array, Array):
        return " ".join(printing.printed(array).split(")", 1)[1][:-1].split())
    count = array.stored().size
    indices = (
        range(count) if count <= _MOST_SHOWN else (*range(_AT_EACH_END), *range(count - _AT_EACH_END, count))
    )
    words = [_shown(array.row(index)) for index in indices]
    if len(words) < count:
        words.insert(_AT_EACH_END, "...")
    return f"({' '.join(words)})"
