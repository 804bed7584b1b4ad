"""Emits the statements that measure, store and map the arrays of all lanes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from schemecu.arrays.elements import storage_types
from schemecu.arrays.staging import measures
from schemecu.arrays.staging.places import ONE, ZERO, Extents, Place, Staged, product
from schemecu.arrays.tracing import statements
from schemecu.arrays.tracing.kinds import ArrayKind, Kind, as_data, conformed, row_shape_of
from schemecu.arrays.tracing.lanes import (
    emit,
    frame_of,
    inner_body,
    is_local,
    is_unguarded,
    new_frame,
    region,
)
from schemecu.arrays.tracing.tables import (
    ElementTable,
    Lane,
    RowTable,
    Run,
    Segments,
    Table,
    is_stored,
    known_segments,
    new_buffer,
    new_elements,
    new_segments,
    new_table,
    shape_type,
)
from schemecu.arrays.tracing.uniformity import are_uniform, inputs_of
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.dependence import free_in_body
from schemecu.offload.emitter import DeadEnd
from schemecu.offload.ir import Buffer, Const, Scalar, Value, Var
from schemecu.offload.staged import Struct
from schemecu.offload.types import StructType, Type, settled
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import S64, ScalarType

# Idle lanes are given arrays this short too, which spares measuring them.
_LONGEST_IDLE = 64

LOCAL_HINT = "fill it in a procedure of its own, which may return it as an array"
LOCAL_PROBLEM = "a local vector or mutable array belongs to one thread, which must run all code that sees it"


def is_exact(builder: Builder, segments: Segments) -> bool:
    """Whether the lanes that do not come here have no elements."""
    return segments.home is builder.scope.body or is_unguarded(builder)


def measured(builder: Builder, length: Scalar, exact: bool = False) -> Segments:
    """Segments in which each lane that comes here has so many elements. If `exact`, the others have none."""
    key, known = (frame_of(builder).lane, length), known_segments(builder)
    if key in known and (not exact or is_exact(builder, known[key])):
        return known[key]
    is_short = not exact and isinstance(length, Const) and length.value <= _LONGEST_IDLE
    spelling = builder.unit.spelling(length) if is_short or is_unguarded(builder) else None
    segments = known[key] = new_segments(None if spelling else builder.scope.body)
    if spelling:
        segments.cuts = length if isinstance(length, Const) else Var(S64, "width")
    operands = () if spelling else (length,)
    emit(
        builder,
        statements.Measure(
            builder.position,
            operands=operands,
            results=segments.variables,
            segments=segments,
            spelling=spelling,
        ),
    )
    return segments


def own(builder: Builder, table: Table, extents: Extents | None = None) -> Value:
    """The lane's value, in a table that has one for each."""
    lane = frame_of(builder).lane
    lane.tables.add(table)
    return _read(builder, table, lane, extents)


def _read(builder: Builder, table: Table, index: Scalar, extents: Extents | None) -> Value:
    return table.read(builder, index, extents) if isinstance(table, RowTable) else table.read(builder, index)


def on_host(
    builder: Builder,
    work: Callable[..., Sequence[Any]],
    arguments: Sequence[Var | Buffer | Segments | tuple[ElementTable, Var]],
    *outputs: Var | ElementTable,
) -> None:
    def variables(parts: Sequence[Any]) -> Iterator[Var | Buffer]:
        for part in parts:
            yield from variables(part) if isinstance(part, tuple) else getattr(part, "variables", [part])

    operands, results = (*variables(arguments), frame_of(builder).count), tuple(variables(outputs))
    emit(
        builder,
        statements.HostCall(
            builder.position,
            operands=operands,
            results=results,
            work=work,
            arguments=arguments,
            outputs=outputs,
        ),
    )


# Code for each lane.


def store(builder: Builder, table: ElementTable, index: Scalar, value: Value) -> None:
    leaves = builder.leaves(builder.convert(value, table.kind, checked=False))
    for buffer, leaf in zip(table.buffers, leaves, strict=True):
        builder.act("store", index, builder.cast(leaf, buffer.element), buffer=buffer)


def written(
    builder: Builder,
    table: ElementTable,
    size: Scalar,
    write: Callable[[], Value | None],
    is_zeroed: bool = False,
) -> None:
    regions = {"write": region(builder, (), write)}
    if regions["write"].results is None:
        builder.scope.body += regions["write"].body
        raise DeadEnd
    operands = (size,) if isinstance(size, Var) else ()
    emit(
        builder,
        statements.Write(
            builder.position,
            operands=operands,
            results=table.buffers,
            regions=regions,
            size=size,
            is_zeroed=is_zeroed,
        ),
    )


def saved(builder: Builder, value: Value, type_: Type) -> ElementTable:
    """A table of each lane's value. A part that has just been read from such a table stays there."""
    frame, leaves = frame_of(builder), builder.leaves(builder.convert(value, type_, checked=False))
    buffers, fresh = list[Buffer](), dict[Buffer, Scalar]()
    for leaf, element in zip(leaves, storage_types(settled(type_)), strict=True):
        let = leaf.definition if isinstance(leaf, Var) else None
        if let and let.buffer and let.buffer in frame.lane.tables and let.operands == (frame.lane,):
            buffers.append(let.buffer)
        else:
            buffers.append(new_buffer("saved", element))
            fresh[buffers[-1]] = builder.cast(leaf, element)
    if fresh:
        values = tuple(fresh.values())
        table = ElementTable(StructType(None, tuple(each.type for each in values)), tuple(fresh))
        regions = {
            "write": region(builder, (), lambda: store(builder, table, frame.lane, Struct(None, values)))
        }
        emit(
            builder,
            statements.Save(
                builder.position,
                operands=(frame.count,),
                results=table.buffers,
                regions=regions,
                size=frame.count,
                values=values,
            ),
        )
        frame.lane.tables.update(fresh)
    return ElementTable(type_, tuple(buffers))


# Code for each element.


def _place(builder: Builder, array: Staged, index: Scalar, start: Scalar) -> Place:
    within = builder.emit("sub", S64, index, start)
    return Place((within,) if len(array.extents) == 1 else None, within)


def element_region(
    builder: Builder, array: Staged, segments: Segments, use: Callable[[Value], Value]
) -> ir.Region:
    index, start = Lane(S64, "index"), segments.start(builder, frame_of(builder).lane)
    return region(builder, (index,), lambda: use(array.read(builder, _place(builder, array, index, start))))


def _generated(
    builder: Builder, array: Staged, segments: Segments, type_: Type, is_optional: bool = False
) -> ElementTable:
    table = new_elements(type_)
    if not table.buffers:
        return table
    element = element_region(builder, array, segments, lambda x: builder.convert(x, type_, checked=False))
    emit(
        builder,
        statements.Generate(
            builder.position,
            operands=segments.variables,
            results=table.buffers,
            regions={"element": element},
            segments=segments,
            length=product(builder, array.extents),
            table=table,
            is_optional=is_optional,
        ),
    )
    return table


def owners(builder: Builder, segments: Segments, type_: ScalarType = S64) -> ElementTable:
    """For each element, its lane. It takes no memory unless it is read."""
    lane = frame_of(builder).lane
    return _generated(
        builder, Staged((segments.total,), lambda b, _: b.cast(lane, type_)), segments, type_, True
    )


def sees_local_vector(builder: Builder, *values: Value) -> bool:
    return bool(builder.vectors) and any(map(is_local, inputs_of(builder, values)))


def _elements(builder: Builder, array: Staged, segments: Segments, kind: Kind) -> Table:
    if isinstance(kind, ArrayKind):
        return mapped_in_lanes(builder, array, segments, kind)
    if not sees_local_vector(builder, array):
        return _generated(builder, array, segments, kind)
    table, start = new_elements(kind), segments.start(builder, frame_of(builder).lane)

    def step(index: Scalar, _: Value) -> None:
        store(builder, table, builder.emit("add", S64, start, index), array.read(builder, Place(None, index)))

    written(
        builder, table, segments.total, lambda: builder.loop(0, product(builder, array.extents), None, step)
    )
    return table


def with_shapes(
    builder: Builder, array: Staged, kind: ArrayKind, segments: Segments, elements: Table
) -> RowTable:
    def table(extents: Extents) -> ElementTable:
        return saved(builder, Struct(None, extents), shape_type(len(extents)))

    shapes = None if kind.rank == 1 else table(array.extents)
    row_shapes = table(row_shape_of(array, kind.row_rank)) if kind.has_row_shape else None
    return RowTable(kind, segments, elements, shapes, row_shapes)


def stored_rows(builder: Builder, value: Value, kind: ArrayKind, exact: bool = False) -> RowTable:
    """A table of each lane's array. If it is `exact`, the idle lanes' are empty."""
    if isinstance(value, Run) and value.origin:
        table, index = value.origin
        is_own = index is frame_of(builder).lane and table in frame_of(builder).lane.tables
        if (
            is_own
            and table.kind == kind
            and is_stored(table)
            and (not exact or is_exact(builder, table.segments))
        ):
            return table
    array = conformed(builder, value, kind)
    assert isinstance(array, Staged)
    segments = measured(
        builder, product(builder, array.extents), exact or isinstance(kind.element, ArrayKind)
    )
    return with_shapes(builder, array, kind, segments, _elements(builder, array, segments, kind.element))


def stored(builder: Builder, value: Value, kind: Kind) -> Table:
    """A table of each lane's value."""
    if isinstance(kind, ArrayKind):
        return stored_rows(builder, value, kind)
    return saved(builder, conformed(builder, value, kind), kind)


def materialised(builder: Builder, array: Staged, kind: ArrayKind) -> Value:
    """The same array, read from memory."""
    if measures.is_short(product(builder, array.extents)):
        return own(builder, stored_rows(builder, array, kind), array.extents)
    return shared(builder, [array], lambda: stored_rows(builder, array, kind), array.extents)


# Frames.


@contextmanager
def _frame(
    builder: Builder, count: Var, parent: Callable[[Lane], Value], is_single: bool = False
) -> Iterator[statements.Frame]:
    """Of `count` lanes. If they always fail, the rest of the `with` is skipped."""
    results: tuple[Scalar, ...] | None = None
    with inner_body(builder, 0 if is_single else 1) as body, new_frame(builder, is_single) as frame:
        yield frame
        results = ()
    if any(map(is_local, free_in_body(body))):
        raise builder.refusal(f"{LOCAL_PROBLEM}; but the elements of an array are flattened here", LOCAL_HINT)
    lane = Lane(S64, "lane")
    regions = {
        "parent": region(builder, (lane,), lambda: parent(lane)),
        "body": ir.Region((frame.lane,), body, results),
    }
    emit(
        builder,
        statements.Map(
            builder.position,
            operands=(count,),
            results=(frame.count,),
            regions=regions,
            frame=frame,
            count=count,
        ),
    )


def mapped_in_lanes(builder: Builder, array: Staged, segments: Segments, kind: Kind) -> Table:
    """A table of the elements of all lanes' arrays, each of which is computed in a lane of its own."""
    start, width = segments.start(builder, frame_of(builder).lane), segments.cuts
    lanes = owners(builder, segments) if isinstance(width, Buffer) else None

    def parent(lane: Lane) -> Value:
        if isinstance(width, Scalar):
            return builder.emit("quotient", S64, lane, ONE if width == ZERO else width)
        assert lanes
        return lanes.read(builder, lane, is_safe=True)

    table = None
    with _frame(builder, segments.total, parent) as frame:
        value, _ = as_data(builder, array.read(builder, _place(builder, array, frame.lane, start)))
        table = stored(builder, value, kind)
    return table or empty_table(builder, kind, frame.end)


def empty_table(builder: Builder, kind: Kind, *after: Var) -> Table:
    table = new_table(kind)
    emit(builder, ir.Collective(builder.position, operands=after, results=table.variables))
    return table


def _chosen(marks: NumericVector) -> tuple[int, int]:
    mark = marks.peek(0, 1)[0]
    return max(mark - 1, 0), min(mark, 1)


def shared(
    builder: Builder, operands: Sequence[Value], work: Callable[[], Table], extents: Extents | None = None
) -> Value:
    """The lane's value in the table that `work` emits. With uniform operands, one lane does the work."""
    frame = frame_of(builder)
    if frame.is_single or not are_uniform(builder, operands):
        return own(builder, work(), extents)
    chosen, count = Var(S64, "chosen"), Var(S64, "any")
    if is_unguarded(builder):
        on_host(builder, lambda: (0, 1), (), chosen, count)
    else:
        marks, mark = new_elements(S64), builder.emit("add", S64, frame.lane, ONE)
        written(builder, marks, ONE, lambda: store(builder, marks, ZERO, mark), is_zeroed=True)
        on_host(builder, _chosen, marks.buffers, chosen, count)
    table = None
    with _frame(builder, count, lambda _: chosen, is_single=True) as once:
        table = work()
    if table is None:
        raise builder.fail("no lane gets here", [once.end])
    return _read(builder, table, ZERO, extents)
