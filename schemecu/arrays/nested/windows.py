"""Arrays that are runs of neighbours in stored memory go to the next level as their bounds, uncopied.

A search that halves a captured table at each level would otherwise copy half of it for every lane.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from schemecu.arrays.nested import columns, lane_kernels, storage
from schemecu.arrays.nested.columns import Column, Form, Reader
from schemecu.arrays.nested.kinds import ArrayKind
from schemecu.arrays.nested.launching import ColumnJob, ColumnProgram
from schemecu.arrays.staging.places import ZERO, Staged
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value, Var
from schemecu.offload.staged import Struct
from schemecu.values.scalars import BOOL, S64

_BOUNDS_TYPE = columns.shape_type(2)


def _load_of(leaf: Scalar) -> ir.Let | None:
    let = leaf.definition if isinstance(leaf, Var) else None
    if let and let.op == "convert" and leaf.type is BOOL:
        return _load_of(let.operands[0])
    return let if let and let.op == "load" else None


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


def _sources(job: ColumnJob) -> list[int]:
    """Which inputs are the vectors that the arrays are runs of. None are, if they are no such runs."""
    program, found = ColumnProgram(job), list[int]()

    def examine(builder: Builder, lane: Scalar, index: Var) -> None:
        found.clear()
        array, before = program.roots[0](builder, lane), len(builder.scope.body)
        loads = [_load_of(leaf) for leaf in builder.leaves(array.at(builder, index))]
        places = {load and load.operands[0] for load in loads}
        is_straight = all(isinstance(each, ir.Let) for each in builder.scope.body[before:])
        if is_straight and len(places) == 1 and (place := places.pop()) and _is_offset(place, index):
            inputs: list[object] = [each.value for each in program.unit.inputs]
            if all(load and load.buffer in inputs for load in loads):
                found.extend(inputs.index(load and load.buffer) for load in loads)

    program.unit.function("examine", (S64, S64), examine)
    return found


def _emit_bounds(builder: Builder, lane: Scalar, arrays: Reader) -> Value:
    """Only the place of the first element is used, so it is not read, and need not exist."""
    array = arrays(builder, lane)
    load = _load_of(builder.leaves(array.at(builder, ZERO))[0])
    assert load
    return Struct(None, (builder.cast(load.operands[0], S64), array.extents[0]))


def _emit_window(builder: Builder, lane: Scalar, bounds: Reader, elements: Reader) -> Value:
    start, length = bounds(builder, lane).fields

    def element(builder: Builder, place: Any) -> Any:
        return elements(builder, builder.emit("add", S64, start, place.flat(builder, (length,))))

    return Staged((length,), element)


_BOUNDS, _WINDOWS = Form(_emit_bounds), Form(_emit_window)


def _windows(bounds: Column, elements: Column) -> Column:
    column = Column(_WINDOWS, ArrayKind(1, elements.kind), bounds.count, (), (bounds, elements))
    column.shared = True
    return column


def as_windows(column: Column) -> Column | None:
    kind = column.kind
    if not isinstance(kind, ArrayKind) or kind.rank != 1 or isinstance(kind.element, ArrayKind):
        return None
    if column.form is _WINDOWS:
        return column
    if column.pending or column.keep or not column.lanes:
        return None
    job = storage.prepared(column, Column(_BOUNDS, _BOUNDS_TYPE, column.count, (), (column,)))
    vectors = tuple(job.inputs[at] for at in job.once(_sources))
    if not vectors:
        return None
    job.roots = job.roots[1:]
    bounds = columns.leaf(
        _BOUNDS_TYPE, column.count, lane_kernels.compute_lanes(job, _BOUNDS_TYPE, column.lanes)
    )
    return _windows(bounds, columns.leaf(kind.element, vectors[0].length, vectors))


def joined(parts: Sequence[Column], counts: Sequence[int]) -> Column | None:
    """The lanes of one column after those of another, if all are runs of the same memory."""
    found: list[Column] = []
    for part in [part for part, count in zip(parts, counts, strict=True) if count]:
        windows = as_windows(part)
        if windows is None or _memory(windows) != _memory(found[0] if found else windows):
            return None
        found.append(windows)
    if not found:
        return None
    bounds = [each.operands[0] for each in found]
    return _windows(columns.concatenate(_BOUNDS_TYPE, bounds, [n for n in counts if n]), found[0].operands[1])


def _memory(windows: Column) -> list[object]:
    """Each capture of a vector is a snapshot of its own, so it is their blocks that are compared."""
    elements = windows.operands[1]
    return [
        elements.kind,
        *(getattr(vector.residency, "block", None) or vector for vector in elements.inputs),
    ]
