"""The array operations that are more than thread code, for all lanes at once.

The common cases are launches of their own. The others are reduced to those by the procedures of
stdlib/schemecu/flattening.sld, which are flattened like the user's.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cache

from schemecu.arrays.array import Array, stored
from schemecu.arrays.elements import needs_sign
from schemecu.arrays.handover import NEEDS_FLATTENING
from schemecu.arrays.nested import columns, element_kernels, elementwise, folds, frames, storage, thread_code
from schemecu.arrays.nested.columns import Column, Segments
from schemecu.arrays.nested.host_values import name_of
from schemecu.arrays.nested.kinds import ArrayKind, innermost
from schemecu.arrays.nested.lowerings import array_argument
from schemecu.arrays.nested.operation_calls import Calls, ElementCalls, Instead, is_arrays
from schemecu.arrays.nested.tasks import Lanes
from schemecu.arrays.nested.values import Host, Lifted, Literal, taken_apart, truth
from schemecu.arrays.ops import scatter, select
from schemecu.arrays.ops.broadcasting import is_element
from schemecu.arrays.run.evaluation import force
from schemecu.offload.types import StructType
from schemecu.values.atoms import symbol
from schemecu.values.scalars import BOOL, S64, U32

# operation(lanes, who, *arguments) gives a value, or one of the `operation_calls`.
OPERATIONS: dict[str, Callable[..., Lifted]] = {}
_ZERO = Literal(0)


def _operation(*names: str) -> Callable[[Callable[..., Lifted]], Callable[..., Lifted]]:
    def enter(operation: Callable[..., Lifted]) -> Callable[..., Lifted]:
        OPERATIONS.update(dict.fromkeys(names, operation))
        return operation

    return enter


def _arrays(lanes: Lanes, who: str, value: Lifted) -> tuple[Column, ArrayKind]:
    if type(value) is not Column or not isinstance(value.kind, ArrayKind):
        value = thread_code.as_column(lanes, thread_code.call(lanes, array_argument, who, value))
    assert isinstance(value.kind, ArrayKind)
    return value, value.kind


def _varying(lanes: Lanes, *found: Column) -> tuple[bool, list[Column]]:
    """Whether the lanes differ, and the columns for all lanes if so. Otherwise one lane does the work."""
    varies = not lanes.count or any(column.count is not None for column in found)
    return varies, [columns.spread(column, lanes.count if varies else 1) for column in found]


def _result(column: Column, varies: bool) -> Column:
    return column if varies else columns.for_all(column)


def _is_element(lanes: Lanes, value: Lifted) -> bool:
    if type(value) in (Host, Literal):
        return is_element(value.value)
    column = thread_code.column_if_data(lanes, value)
    return column is not None and not is_arrays(column)


@_operation("array-map")
def _map(lanes: Lanes, who: str, procedure: Lifted, first: Lifted, *others: Lifted) -> Lifted:
    operands = [x if _is_element(lanes, x) else _arrays(lanes, who, x)[0] for x in (first, *others)]
    places = [at for at, operand in enumerate(operands) if is_arrays(operand)]
    given = [columns.spread(operands[at], lanes.count) for at in places]
    if not given:
        return Calls([[procedure, *operands]])
    may_stretch = len(given) > 1 and any(_arrays(lanes, who, each)[1].rank != 1 for each in given)
    for number, at in enumerate(places):
        operands[at] = (
            thread_code.call(lanes, frames.stretched, number, *given) if may_stretch else given[number]
        )
    frame = given[0] if len(given) == 1 else thread_code.call(lanes, frames.common_frame, *given)
    return ElementCalls(frame, procedure, operands)


@_operation("array-generate")
def _generate(lanes: Lanes, who: str, shape: Lifted, procedure: Lifted) -> Lifted:
    frame = columns.spread(thread_code.call(lanes, frames.frame_of_shape, shape), lanes.count)
    assert isinstance(frame.kind, ArrayKind)
    return ElementCalls(
        frame,
        procedure,
        [thread_code.call(lanes, frames.coordinate, frame, axis) for axis in range(frame.kind.rank)],
    )


@_operation("array-fill")
def _fill(lanes: Lanes, who: str, *arguments: Lifted) -> Lifted:
    return Instead("fill-with-arrays", *arguments)


@_operation("array-cast")
def _cast(lanes: Lanes, who: str, *arguments: Lifted) -> Lifted:
    return Instead("cast-each", *arguments)


@_operation("array-stencil")
def _stencil(lanes: Lanes, who: str, *arguments: Lifted) -> Lifted:
    return Instead("stencil-by-index", *arguments)


@_operation("array-split")
def _split(lanes: Lanes, who: str, *arguments: Lifted) -> Lifted:
    return Instead("split-by-scan", *arguments)


@_operation("array-stack")
def _stack(lanes: Lanes, who: str, value: Lifted) -> Lifted:
    source, kind = _arrays(lanes, who, value)
    is_deep = isinstance(kind.element, ArrayKind) and isinstance(kind.element.element, ArrayKind)
    return Instead("stack-from-within" if is_deep else "stack-if-alike", source)


@_operation("array-force")
def _force(lanes: Lanes, who: str, value: Lifted) -> Lifted:
    return storage.store(_arrays(lanes, who, value)[0])


@_operation("array->vector")
def _to_vector(lanes: Lanes, who: str, value: Lifted) -> Lifted:
    return Instead("vector-of-flattened", value)


@_operation("array-flatten")
def _flatten(lanes: Lanes, who: str, value: Lifted) -> Lifted:
    varies, (source,) = _varying(lanes, _arrays(lanes, who, value)[0])
    outer = storage.segments_of(source)
    parts = storage.store(storage.elements_of(source, outer))
    inner = storage.segments_of(parts)
    if not inner.total:
        return _result(columns.rows(columns.even_segments(outer.count, 0), parts.operands[1]), varies)
    ends = columns.window(outer.starts, 0, outer.count + 1)
    (offsets,) = storage.vectors_of(columns.select(inner.starts, ends))
    return _result(columns.rows(Segments(outer.count, inner.total, offsets), parts.operands[1]), varies)


@_operation("array-fold", "array-fold-all", "array-fold-left", *folds.SCANS)
def _combine(
    lanes: Lanes, who: str, operator: Lifted, initial: Lifted, value: Lifted, *axes: Lifted
) -> Lifted:
    if axes:
        return Instead(f"{who.removeprefix('array-')}-along", operator, initial, value, *axes)
    source, kind = _arrays(lanes, who, value)
    element, is_whole = kind.element, who in ("array-fold-all", "array-sum", "array-scatter")
    name = "fold" if is_whole else who.removeprefix("array-")
    if isinstance(element, ArrayKind) and not isinstance(
        thread_code.as_column(lanes, initial).kind, ArrayKind
    ):
        return Instead("fold-flattened" if is_whole else f"{name}-each", operator, initial, source)
    if kind.rank != 1 and not is_whole:
        return Instead(f"{name}-last-axis", operator, initial, source)
    if type(initial) in (Host, Literal) and needs_sign(initial.value, element):
        source, element = thread_code.call(lanes, frames.signed, who, source), S64
    algebra = (
        None if isinstance(element, ArrayKind) else folds.algebra_of(lanes, who, operator, initial, element)
    )
    if algebra is None:
        # The name is for the error of a test, which what is known to be associative is spared.
        is_known = name_of(operator) == "array-append" or elementwise.is_associative(
            lanes, who, operator, initial, element
        )
        tester = truth(False) if is_known else _name(who)
        return Instead(
            f"{name}-by-halves", *[tester] * (not who.endswith("-left")), operator, initial, source
        )
    given = taken_apart([operator, initial, source]).leaves
    varies = not lanes.count or any(type(each) is Column and each.count is not None for each in given)
    own = lanes.resized(lanes.count if varies else 1)
    source = columns.spread(source, own.count)
    if kind.rank != 1 and not algebra.is_associative:
        source = thread_code.call(own, frames.flat, source)
    return _result(folds.Folding(own, who, algebra, operator, initial).of(source), varies)


@cache
def _name(who: str) -> Literal:
    return Literal(symbol(who))


@_operation("drift", "rounding-slack")
def _measure(lanes: Lanes, who: str, *arrays: Lifted) -> Lifted:
    return Instead(f"{who}-of-arrays", *arrays)


@_operation("array-sum")
def _sum(lanes: Lanes, who: str, value: Lifted, *axes: Lifted) -> Lifted:
    source, kind = _arrays(lanes, who, value)
    if innermost(kind) is BOOL:
        return Instead("count-true", source, *axes)
    return Instead("sum-along", source, *axes) if axes else _combine(lanes, who, frames.PLUS, _ZERO, source)


@_operation("fold-scattered")
def _fold_scattered(lanes: Lanes, who: str, operator: Lifted, initial: Lifted, value: Lifted) -> Lifted:
    return _combine(lanes, "array-scatter", operator, initial, value)


@_operation("array-filter")
def _filter(lanes: Lanes, who: str, test: Lifted, value: Lifted) -> Lifted:
    source, kind = _arrays(lanes, who, value)
    if isinstance(kind.element, ArrayKind):
        return Instead("filter-by-flags", test, source)
    compiled, leaves = thread_code.compiled_call((frames.marked, test, source), lanes)
    if isinstance(compiled.refusal, NEEDS_FLATTENING):
        return Instead("filter-by-flags", test, source)
    varies, (marked,) = _varying(lanes, compiled.run(leaves, lanes))
    segments, kept = storage.segments_of(marked), columns.empty(kind.element)
    if segments.total:
        pair = StructType(None, (BOOL, kind.element))
        job = storage.prepared(marked, segments.starts, own=marked)
        segments, vectors = element_kernels.filter_elements(
            job, pair, segments, storage.size_if_repeated(marked)
        )
        kept = columns.leaf(kind.element, segments.total, vectors)
    return _result(columns.rows(segments, kept), varies)


def _flat_array(column: Column) -> Array:
    """All elements of a column of arrays, as one regular array."""
    elements = storage.store(column).operands[1]
    assert not isinstance(elements.kind, ArrayKind)
    return stored(elements.kind, (elements.lanes,), storage.vectors_of(elements))


@_operation("array-sort", "array-sort-indices")
def _sort(lanes: Lanes, who: str, value: Lifted, *axis: Lifted) -> Lifted:
    if axis:
        return Instead(f"{who.removeprefix('array-')}-along", value, *axis)
    source, kind = _arrays(lanes, who, value)
    if isinstance(kind.element, ArrayKind) or kind.rank != 1:
        way = "each" if isinstance(kind.element, ArrayKind) else "last-axis"
        return Instead(f"{who.removeprefix('array-')}-{way}", source)
    varies, (source,) = _varying(lanes, source)
    keys, segments, order = _flat_array(source), storage.segments_of(source), columns.empty(S64)
    if segments.total:
        if segments.count > 1:
            # The row is the first key, so that each element stays in its own.
            row_type = U32 if segments.count <= U32.high else S64
            vectors = (*storage.vectors_of(storage.stored_owners(segments, row_type)), *force(keys))
            keys = stored(StructType(None, (row_type, keys.type)), keys.shape, vectors)
        order = columns.leaf(S64, segments.total, force(select.sort_indices(keys)))
    if who == "array-sort":
        return _result(columns.rows(segments, columns.select(source.operands[1], order)), varies)
    own = lanes.resized(segments.count)
    return _result(thread_code.call(own, frames.less, columns.rows(segments, order), segments.starts), varies)


@_operation("array-scatter")
def _scatter(
    lanes: Lanes, who: str, operator: Lifted, base: Lifted, indices: Lifted, given: Lifted
) -> Lifted:
    (base, kind), (indices, _), (given, theirs) = (_arrays(lanes, who, x) for x in (base, indices, given))
    if kind.rank != 1 and isinstance(theirs.element, ArrayKind):
        return Instead("scatter-rows", operator, base, indices, given)
    varies, (base, indices, given) = _varying(lanes, base, indices, given)
    if type(operator) is Host and not isinstance(kind.element, ArrayKind):
        segments = storage.segments_of(base)
        targets = thread_code.call(
            lanes.resized(segments.count), frames.targets, base, indices, given, segments.starts
        )
        with suppress(*NEEDS_FLATTENING):
            result = scatter.scatter(operator.value, *map(_flat_array, (base, targets, given)))
            elements = columns.leaf(result.type, result.size, force(result))
            return _result(columns.rows(segments, elements, storage.shapes_of(base)), varies)
    if not varies:
        base, indices, given = map(columns.for_all, (base, indices, given))
    targets = thread_code.call(lanes, frames.targets, base, indices, given, _ZERO)
    return Instead("scatter-by-sorting", operator, base, targets, given)
