"""Tables: memory with a value for each index, as code that is being compiled sees it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from schemecu.arrays.elements import storage_types
from schemecu.arrays.staging.places import ONE, ZERO, Extents, Place, Staged, from_storage, product
from schemecu.arrays.tracing.kinds import ArrayKind, Kind, Rows
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Buffer, Scalar, Value, Var
from schemecu.offload.types import StructType, Type, settled
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import S64, ScalarType


@dataclass(eq=False)
class Lane(Var):
    """The index of a lane. `tables` and buffers that have a value for each lane are read at it unchecked."""

    tables: set[object] = field(default_factory=set, repr=False)


def new_buffer(name: str, element: ScalarType) -> Buffer:
    return Buffer(name, element, Var(S64, f"{name}-length"), writable=False)


def _loaded(builder: Builder, buffer: Buffer, index: Scalar, is_safe: bool) -> Scalar:
    """No table changes, so one load serves for all. One that needs no check before it is "pure"."""
    known = builder.scope.computed
    if (buffer, index) not in known:
        load = known[buffer, index] = builder.emit(
            "load", buffer.element, index, effect="reads", buffer=buffer
        )
        assert load.definition
        load.definition.effect = "pure" if is_safe else "reads"
    return known[buffer, index]


def is_safe_load(statement: ir.Statement) -> bool:
    return isinstance(statement, ir.Let) and statement.buffer is not None and statement.effect == "pure"


class Cuts(NamedTuple):
    """The value of `Segments`: `total` elements in `count` rows, cut at `offsets` or else every `width`."""

    count: int  # type: ignore[assignment]
    total: int
    offsets: NumericVector | None
    width: int = -1

    def start(self, row: int) -> int:
        return row * self.width if self.offsets is None else int(self.offsets.read[row])


@dataclass(eq=False)
class Segments:
    """Lays the arrays of all lanes end to end. `cuts` are their offsets, or the length of each.

    Only the lanes that come to the statements of `home` have elements. Without a home, any may.
    """

    count: Var
    total: Var
    cuts: Buffer | Scalar
    home: ir.Body | None = None

    @property
    def variables(self) -> tuple[Var | Buffer, ...]:
        return self.count, self.total, *([self.cuts] if isinstance(self.cuts, Var | Buffer) else [])

    def start(self, builder: Builder, row: Scalar, is_safe: bool = True) -> Scalar:
        if isinstance(self.cuts, Buffer):
            return _loaded(builder, self.cuts, row, is_safe)
        return builder.emit("mul", S64, row, self.cuts)

    def length(self, builder: Builder, row: Scalar, is_safe: bool = True) -> Scalar:
        if not isinstance(self.cuts, Buffer):
            return self.cuts
        end = self.start(builder, builder.emit("add", S64, row, ONE), is_safe)
        length = builder.emit("sub", S64, end, self.start(builder, row, is_safe))
        length.is_row_length = True
        return length


def new_segments(home: ir.Body | None = None) -> Segments:
    return Segments(Var(S64, "rows"), Var(S64, "total"), new_buffer("offsets", S64), home)


def known_segments(builder: Builder) -> dict[object, Segments]:
    """By a lane and a length. They are kept with the scope's variables, as they last as long as those."""
    return builder.scope.computed  # type: ignore[return-value]


def _is_own(table: object, index: Scalar) -> bool:
    return isinstance(index, Lane) and table in index.tables


@dataclass(eq=False)
class ElementTable:
    """A buffer for each leaf of the type."""

    kind: Type
    buffers: tuple[Buffer, ...]

    @property
    def variables(self) -> tuple[Var | Buffer, ...]:
        return self.buffers

    def read(self, builder: Builder, index: Scalar, is_safe: bool = False) -> Value:
        is_safe |= _is_own(self, index)
        return from_storage(builder, self.kind, [_loaded(builder, x, index, is_safe) for x in self.buffers])


@dataclass(eq=False)
class DelayedTable:
    """Its elements are computed where they are read."""

    kind: Type
    array: Staged
    variables = ()

    def read(self, builder: Builder, index: Scalar) -> Value:
        return self.array.read(builder, Place(None, index))


@dataclass(eq=False)
class RowTable:
    """Arrays. It has their `shapes` unless their rank is 1, and `row_shapes` if they are `Rows`."""

    kind: ArrayKind
    segments: Segments
    elements: Table
    shapes: ElementTable | None = None
    row_shapes: ElementTable | None = None

    @property
    def variables(self) -> tuple[Var | Buffer, ...]:
        parts = self.segments, self.elements, self.shapes, self.row_shapes
        return tuple(variable for part in parts if part for variable in part.variables)

    def read(self, builder: Builder, index: Scalar, extents: Extents | None = None) -> Run:
        """The `extents` may be known already, in a form that says more."""
        is_own = _is_own(self, index)

        def leaves(table: ElementTable | None) -> Extents:
            return tuple(builder.leaves(table.read(builder, index, is_own))) if table else ()

        if extents is None:
            extents = leaves(self.shapes) if self.shapes else (self.segments.length(builder, index, is_own),)
        if is_own:
            known_segments(builder).setdefault((index, product(builder, extents)), self.segments)
        run = run_of(
            self.elements, self.segments.start(builder, index, is_own), extents, leaves(self.row_shapes)
        )
        run.origin = self, index
        return run


Table: TypeAlias = ElementTable | DelayedTable | RowTable


def is_stored(table: Table) -> bool:
    return is_stored(table.elements) if isinstance(table, RowTable) else isinstance(table, ElementTable)


@dataclass(eq=False)
class Run(Rows):
    """Neighbours in a table, from `start` on. With an `origin`, it is that table's array at that index."""

    table: Table
    start: Scalar
    origin: tuple[RowTable, Scalar] | None = None


def run_of(table: Table, start: Scalar, extents: Extents, row_shape: Extents = ()) -> Run:
    def element(builder: Builder, place: Place) -> Value:
        within = place.flat(builder, extents)
        let = within.definition if isinstance(within, Var) else None
        # A kernel that runs through the elements of all rows then need not ask for the row of each.
        if (
            let
            and let.op == "sub"
            and let.operands[1] is start
            and isinstance(index := let.operands[0], Lane)
        ):
            index.tables.add(table)
            return table.read(builder, index)
        return table.read(builder, within if start == ZERO else builder.emit("add", S64, start, within))

    return Run(extents, element, row_shape, table, start)


def shape_type(rank: int) -> StructType:
    return StructType(None, (S64,) * rank)


def new_elements(type_: Type) -> ElementTable:
    return ElementTable(type_, tuple(new_buffer("data", leaf) for leaf in storage_types(settled(type_))))


def new_table(kind: Kind) -> Table:
    if not isinstance(kind, ArrayKind):
        return new_elements(kind)
    shapes = None if kind.rank == 1 else new_elements(shape_type(kind.rank))
    row_shapes = new_elements(shape_type(kind.row_rank)) if kind.has_row_shape else None
    return RowTable(kind, new_segments(), new_table(kind.element), shapes, row_shapes)
