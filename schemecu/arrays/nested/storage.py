"""Computing columns, and taking columns of arrays apart into their segments and their elements."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any
from weakref import ref

from schemecu.arrays.elements import size_of
from schemecu.arrays.kernels.job import Vectors
from schemecu.arrays.nested import columns, element_kernels, lane_kernels
from schemecu.arrays.nested.columns import Column, Form, Reader, Segments
from schemecu.arrays.nested.kinds import ArrayKind, array_of, innermost, row_shape_of
from schemecu.arrays.nested.launching import ColumnJob
from schemecu.arrays.staging.places import Staged
from schemecu.device import current
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.staged import Struct
from schemecu.offload.types import leaf_types, settled
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import S64, ScalarType

# Fewer elements than this, or fewer copies, take too little memory to be worth kernels of their own.
_FEWEST_REPEATED = 1 << 16
_LEAST_REPEATS = 8


def prepared(*roots: Column, own: Column | None = None) -> ColumnJob:
    """Stores what is to be kept of the columns behind a launch, but for the one that it is to compute."""
    _store_kept(roots, own, set())
    return ColumnJob(roots)


def _store_kept(found: Sequence[Column], own: Column | None, seen: set[Column]) -> None:
    for column in found:
        if not column.is_stored and column not in seen:
            seen.add(column)
            if column.keep and column is not own and _fits(column):
                store(column)
            else:
                _store_kept(column.operands, own, seen)


def _fits(column: Column) -> bool:
    """What has no room can only be computed again."""
    if not isinstance(column.kind, ArrayKind):
        return True
    nbytes = segments_of(column).total * size_of(innermost(column.kind))
    return 2 * nbytes <= current.runtime().memory.pool.limit


def store(column: Column) -> Column:
    """If a lane fails, the column stays as it was, and will fail again."""
    if not column.is_stored:
        column.become(_computed(column))
    return column


def vectors_of(column: Column) -> Vectors:
    """Of a column of numbers or records."""
    return tuple(store(column).inputs)


def _computed(column: Column) -> Column:
    kind = column.kind
    if column.pending:
        return column.pending(True)
    if column.is_rows:
        for operand in column.operands:
            store(operand)
        return column
    if not isinstance(kind, ArrayKind):
        if not column.lanes:
            return columns.empty(kind)
        if not leaf_types(kind):
            check(column)
            return columns.leaf(kind, column.count, ())
        vectors = lane_kernels.compute_lanes(prepared(column, own=column), settled(kind), column.lanes)
        return columns.leaf(kind, column.count, vectors)
    segments, column.keep = segments_of(column), False
    shapes, row_shapes = shapes_of(column), row_shapes_of(column)
    if not segments.total:
        inner = columns.empty(kind.element)
    elif isinstance(kind.element, ArrayKind):
        inner = store(elements_of(column, segments))
    else:
        compute = lane_kernels.compute_by_lane if column.form.by_lane else element_kernels.compute_elements
        vectors = compute(prepared(column, segments.starts), kind.element, segments)
        inner = columns.leaf(kind.element, segments.total, vectors)
    return columns.rows(segments, inner, shapes and store(shapes), row_shapes and store(row_shapes))


def check(column: Column) -> None:
    """Raises any error in the code for the lanes. That for their arrays' elements is not run."""
    if column.doubtful and column.lanes:
        lane_kernels.check_lanes(prepared(column, own=column), column.lanes)
    column.doubtful = False


def segments_of(column: Column) -> Segments:
    """Where the lanes' arrays lie when laid end to end. No lane fails, not even one with an empty array."""
    if column.pending:
        store(column)
    segments = _found_segments(column)
    check(column)
    return segments


def _found_segments(column: Column) -> Segments:
    if column.segments is None:
        form, count = column.form, column.lanes
        if form.width is not None:
            column.segments = columns.even_segments(count, form.width)
        elif not count:
            column.segments = columns.empty(array_of(S64)).segments
        elif form.like is not None:
            model = column.operands[form.like]
            found = _found_segments(store(model) if model.pending else model)
            column.segments = found if found.count == count else columns.even_segments(count, found.total)
        else:
            column.segments = lane_kernels.measure(prepared(column, own=column), count)
            column.doubtful = False
    assert column.segments is not None
    return column.segments


_SHAPE = Form(lambda builder, lane, arrays: Struct(None, arrays(builder, lane).extents))


def shapes_of(column: Column) -> Column | None:
    """None for arrays of rank 1, whose segments say it all."""
    assert isinstance(column.kind, ArrayKind)
    if column.kind.rank == 1:
        return None
    if column.is_rows:
        return column.operands[2]
    return Column(_SHAPE, columns.shape_type(column.kind.rank), column.lanes, (), (column,))


@cache
def _row_shape_form(rank: int) -> Form:
    return Form(lambda builder, lane, arrays: Struct(None, row_shape_of(arrays(builder, lane), rank)))


def row_shapes_of(column: Column) -> Column | None:
    """None unless the arrays are `Rows`."""
    kind = column.kind
    assert isinstance(kind, ArrayKind)
    if not kind.has_row_shape:
        return None
    if column.is_rows:
        return column.operands[2]
    return Column(
        _row_shape_form(kind.row_rank), columns.shape_type(kind.row_rank), column.lanes, (), (column,)
    )


_QUOTIENT = Form(lambda builder, lane, width: builder.emit("quotient", S64, lane, width), (S64,), cost=4)


@cache
def _filled_with_lane(type_: ScalarType) -> Form:
    def emit(builder: Builder, lane: Scalar, starts: Reader) -> Value:
        return Staged((columns.row_length(builder, lane, starts),), lambda b, _: b.cast(lane, type_))

    return Form(emit)


def stored_owners(segments: Segments, type_: ScalarType) -> Column:
    filled = Column(_filled_with_lane(type_), array_of(type_), segments.count, (), (segments.starts,))
    filled.segments = segments
    return store(filled).operands[1]


def owners_of(segments: Segments) -> Column:
    """For each element, its row. It takes memory only if a kernel asks for it."""
    if segments.width >= 0:
        return Column(_QUOTIENT, S64, segments.total, (max(segments.width, 1),))
    owners = segments.owners() if segments.owners else None
    if owners is None:
        owners = columns.postponed(S64, segments.total, lambda _: stored_owners(segments, S64))
        segments.owners = ref(owners)
    return owners


def _emit_element(builder: Builder, index: Scalar, arrays: Reader, owners: Reader, starts: Reader) -> Any:
    row = owners(builder, index)
    array = arrays(builder, row)
    return array.read(builder, columns.place_in_row(builder, array, index, starts(builder, row)))


_ELEMENT = Form(_emit_element)


def elements_of(column: Column, segments: Segments) -> Column:
    """A lane for each element of each lane's array. The segments have the sizes of those arrays."""
    assert isinstance(column.kind, ArrayKind)
    if column.is_rows and column.lanes == segments.count:
        return column.operands[1]
    return Column(
        _ELEMENT, column.kind.element, segments.total, (), (column, owners_of(segments), segments.starts)
    )


def release(column: Column) -> None:
    """Stores a column that must outlive a deeper level, unless that takes more than it now keeps alive."""
    if column.is_stored or column.pending or not column.lanes:
        return
    if column.shared:
        store(column.operands[1])
    elif not isinstance(column.kind, ArrayKind) or segments_of(column).total <= _elements_behind(
        column, set()
    ):
        store(column)


def size_if_repeated(column: Column) -> int | None:
    """The size of the memory that a column of arrays reads, if its lanes read that many times over."""
    total = segments_of(column).total
    if total < _FEWEST_REPEATED:
        return None
    behind = sum(_vectors_behind(column, set()).values())
    return behind if 0 < behind * _LEAST_REPEATS <= total else None


def _vectors_behind(column: Column, seen: set[Column]) -> dict[int, int]:
    """Their lengths, by their identities."""
    seen.add(column)
    found = {id(each): each.length for each in column.inputs if isinstance(each, NumericVector)}
    for operand in column.operands:
        if operand not in seen:
            found |= _vectors_behind(operand, seen)
    return found


def _elements_behind(column: Column, seen: set[Column]) -> int:
    if column in seen:
        return 0
    seen.add(column)
    own = column.lanes if column.is_stored else 0
    return own + sum(_elements_behind(operand, seen) for operand in column.operands)
