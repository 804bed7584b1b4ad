"""Emits the filters of all lanes' arrays, and finds the memory that an array is a part of."""

from __future__ import annotations

from schemecu.arrays.elements import storage_types
from schemecu.arrays.staging.places import ZERO, Place, Staged, product
from schemecu.arrays.tracing import collectives, library, statements
from schemecu.arrays.tracing.kinds import (
    ArrayKind,
    any_of_kind,
    array_of,
    is_empty,
    kind_as_array,
    row_shape_of,
)
from schemecu.arrays.tracing.lanes import collectives_in, emit, is_local, trial
from schemecu.arrays.tracing.tables import (
    ElementTable,
    RowTable,
    Run,
    Table,
    is_stored,
    new_elements,
    new_segments,
    run_of,
)
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Buffer, Scalar, Value, Var
from schemecu.offload.staged import Struct
from schemecu.values.scalars import BOOL, S64


def filtered(builder: Builder, who: str, test: Value, source: Staged) -> Value:
    kind = kind_as_array(builder, who, source)
    type_ = kind.element
    with trial(builder) as body:
        builder.call(test, any_of_kind(builder, type_))
    if (
        isinstance(type_, ArrayKind)
        or collectives_in(body)
        or collectives.sees_local_vector(builder, test, source)
    ):
        return library.call(builder, "filter-by-flags", test, source)

    def marked(element: Value) -> Value:
        value = builder.convert(element, type_, checked=False)
        return Struct(None, (builder.truth(builder.call(test, value)), value))

    def work() -> Table:
        segments = collectives.measured(builder, product(builder, source.extents))
        table, kept = new_elements(type_), new_segments(builder.scope.body)
        emit(
            builder,
            statements.Filter(
                builder.position,
                operands=segments.variables,
                results=(*table.buffers, *kept.variables),
                regions={"element": collectives.element_region(builder, source, segments, marked)},
                segments=segments,
                length=product(builder, source.extents),
                table=table,
                kept=kept,
            ),
        )
        return RowTable(array_of(type_), kept, table)

    return collectives.shared(builder, [test, source], work)


def _load_of(leaf: Scalar) -> ir.Let | None:
    let = leaf.definition if isinstance(leaf, Var) else None
    if let and let.op == "convert" and leaf.type is BOOL:
        return _load_of(let.operands[0])
    return (
        let if let and let.op == "load" and type(let.buffer) is Buffer and not is_local(let.buffer) else None
    )


def _depends(value: Scalar, index: Var) -> bool:
    let = value.definition if isinstance(value, Var) else None
    return value is index or bool(let and any(_depends(operand, index) for operand in let.operands))


def _is_offset(value: Scalar, index: Var) -> bool:
    """Whether it is the index plus something that is the same for all elements."""
    let = value.definition if isinstance(value, Var) else None
    if let is None or let.op != "add":
        return value is index
    moving = [operand for operand in let.operands if _depends(operand, index)]
    return len(moving) == 1 and _is_offset(moving[0], index)


def _origin(builder: Builder, element: Value) -> tuple[Table, Scalar] | None:
    """The table that an element was read from, and its index there."""
    if not isinstance(element, Scalar | Struct):
        return element.origin if isinstance(element, Run) else None
    loads = [load for leaf in builder.leaves(element) if (load := _load_of(leaf))]
    buffers, type_ = tuple(load.buffer for load in loads if load.buffer), builder.type_of(element)
    if (
        tuple(each.element for each in buffers) != storage_types(type_)
        or len({x.operands for x in loads}) != 1
    ):
        return None
    return ElementTable(type_, buffers), loads[0].operands[0]


def as_run(builder: Builder, array: Staged, kind: ArrayKind) -> Run:
    """The array where it lies, if that is in one piece of a table. Otherwise it is stored."""
    if isinstance(array, Run) and array.table.kind == kind.element and is_stored(array.table):
        return array
    if is_empty(array):
        return run_of(collectives.empty_table(builder, kind.element), ZERO, array.extents)
    index, found = Var(S64), None
    with trial(builder) as body:
        found = _origin(builder, array.read(builder, Place(None, index)))
    is_straight = all(isinstance(each, ir.Let) for each in body)
    if (
        found
        and is_straight
        and found[0].kind == kind.element
        and is_stored(found[0])
        and _is_offset(found[1], index)
    ):
        # Only the place of the first element is used, so it is not read, and need not exist.
        first = _origin(builder, array.read(builder, Place(None, ZERO)))
        assert first
        row_shape = row_shape_of(array, kind.row_rank) if kind.has_row_shape else ()
        return run_of(found[0], builder.cast(first[1], S64), array.extents, row_shape)
    run = collectives.materialised(builder, array, kind)
    assert isinstance(run, Run)
    return run


def joined_rows(builder: Builder, who: str, source: Staged) -> Staged:
    """The rows of a ragged array, end to end."""
    run = as_run(builder, source, kind_as_array(builder, who, source))
    assert isinstance(run.table, RowTable)
    ends = run.start, builder.emit("add", S64, run.start, product(builder, source.extents))
    start, end = (run.table.segments.start(builder, each, is_safe=False) for each in ends)
    return run_of(run.table.elements, start, (builder.emit("sub", S64, end, start),))
