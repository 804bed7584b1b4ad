"""Operations that pick and move elements by their values. All but a gather are flattened."""

from __future__ import annotations

from functools import partial
from math import prod
from typing import Any

from schemecu.arrays.array import Array, stored
from schemecu.arrays.contexts import A, Context, described
from schemecu.arrays.operators.algebra import any_value
from schemecu.arrays.operators.combiners import scattering
from schemecu.arrays.ops import scatter, select
from schemecu.arrays.passes.placement import regular
from schemecu.arrays.primitives.axes import along
from schemecu.arrays.primitives.checks import check_alike, check_indices, require_flattened
from schemecu.arrays.primitives.operation import Operation
from schemecu.arrays.primitives.parameters import ARRAY, PROCEDURE, ROWS, STATIC
from schemecu.arrays.procedures import Native
from schemecu.arrays.run.evaluation import force
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ZERO, Place, Staged, calculate
from schemecu.arrays.tracing import collectives, library
from schemecu.arrays.tracing.folding import algebra_of
from schemecu.arrays.tracing.folds import is_for_one_thread
from schemecu.arrays.tracing.kinds import ArrayKind, array_of, kind_as_array
from schemecu.arrays.tracing.lanes import frame_of
from schemecu.arrays.tracing.selection import filtered
from schemecu.arrays.tracing.tables import ElementTable, RowTable, Run, Table, new_elements
from schemecu.arrays.tracing.uniformity import inputs_of
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value, Var
from schemecu.offload.staged import Closure
from schemecu.offload.types import StructType, leaf_types
from schemecu.values.scalars import S64, U32


@Operation("array-gather", ROWS, ARRAY)
def _gather(on: Context, source: A, indices: A) -> A:
    check_indices(on, indices)
    on.check_size((*indices.shape, *source.shape[1:]))
    return select.gather(source, indices, on.site())


@Operation("array-filter", PROCEDURE, ARRAY)
def _filter(on: Context, test: Any, source: Array | Staged) -> object:
    if isinstance(source, Array):
        return select.filter_array(test, source)
    require_flattened(on.builder, on.who)
    return filtered(on.builder, on.who, test, source)


def _flat(rows: RowTable) -> tuple[ElementTable, Var]:
    assert isinstance(rows.elements, ElementTable)
    return rows.elements, rows.segments.total


def _order(who: str, keys: Array, lanes: Array | None = None) -> list[Array]:
    """The lane is the first key, so that each element stays in its own."""
    if lanes:
        keys = stored(StructType(None, (lanes.type, keys.type)), keys.shape, (*force(lanes), *force(keys)))
    return [select.sort_indices(keys, who)]


@Operation("array-sort array-sort-indices", ROWS, STATIC)
def _sort(on: Context, source: Array | Staged, axis: int | None = None) -> object:
    def in_order(rows: Array | Staged) -> object:
        if (type_ := on.element_type(rows)) and any(leaf.kind == "complex" for leaf in leaf_types(type_)):
            raise on.error("complex numbers have no order", "sort by their magnitude or real-part")
        if isinstance(rows, Staged):
            return _sorted_in_lanes(on.builder, on.who, rows)
        if prod(rows.shape[:-1]) > U32.high:
            raise on.error(f"{described(rows.shape)} has too many rows", "sort them in parts")
        return select.sort(rows) if on.who == "array-sort" else select.sort_indices(rows)

    return along(on, source, axis, in_order)


def _sorted_in_lanes(builder: Builder, who: str, source: Staged) -> Value:
    require_flattened(builder, who)
    kind = kind_as_array(builder, who, source)
    if isinstance(kind.element, ArrayKind) or kind.rank != 1:
        way = "each" if isinstance(kind.element, ArrayKind) else "last-axis"
        return library.call(builder, f"{way}-{who.removeprefix('array-')}", source)
    made: list[RowTable] = []

    def work() -> Table:
        keys, order = collectives.stored_rows(builder, source, kind), new_elements(S64)
        lanes = [] if frame_of(builder).is_single else [collectives.owners(builder, keys.segments, U32)]
        columns = [_flat(keys), *((x, keys.segments.total) for x in lanes)]
        collectives.on_host(builder, partial(_order, who), columns, order)
        made.append(keys)
        return RowTable(array_of(S64), keys.segments, order)

    order = collectives.shared(builder, [source], work, source.extents)
    assert isinstance(order, Run)
    if who == "array-sort":
        return views.mapped(order, lambda b, index: made[0].elements.read(b, b.scalar(index)))
    return views.mapped(order, lambda b, index: b.emit("sub", S64, b.scalar(index), order.start))


def _targets(builder: Builder, base: Staged, indices: Staged, values: Staged, start: Scalar) -> Staged:
    """For each of a scatter's values, its flat index in the base, checked, and counted from `start`."""
    for extent in base.extents[1:]:
        indices = views.replicated(indices, len(indices.extents), extent)
    position = builder.position

    def element(builder: Builder, place: Place) -> Value:
        return calculate(
            builder, "+", start, views.scatter_target(builder, position, base.extents, indices, place)
        )

    return Staged(indices.extents, element)


def _scattered(operator: Native, base: Array, targets: Array, values: Array) -> list[Array]:
    return [regular(scatter.scatter(operator, base, targets, values))]


@Operation("array-scatter", PROCEDURE, ROWS, ARRAY, ARRAY)
def _scatter(on: Context, operator: Any, base: Array | Staged, indices: Any, values: Any) -> object:
    check_indices(on, indices)
    # The rows of values may be the elements of a ragged array.
    rows = () if len(base.shape) == 1 or len(on.ranks(values)) > 1 else base.shape[1:]
    if (wanted := (*indices.shape, *rows)) != values.shape:
        hint = f"give one {'row of values' if rows else 'value'} for each index"
        pair = f"{{}} of the indices{' with the rows of the base,' if rows else ''} and {{}} of the values"
        check_alike(on, wanted, values.shape, hint=hint, pair=pair)
    if isinstance(base, Array):
        return scatter.scatter(operator, base, indices, values)
    return _scattered_in_lanes(on.builder, on.who, operator, base, indices, values)


def _scattered_in_lanes(
    builder: Builder, who: str, operator: Value, base: Staged, indices: Staged, values: Staged
) -> Value:
    """It is one scatter of all lanes' elements, unless the lanes' operators differ, or the order matters."""
    require_flattened(builder, who)
    kind, given = kind_as_array(builder, who, base), kind_as_array(builder, who, values)
    if kind.rank != 1 and isinstance(given.element, ArrayKind):
        return library.call(builder, "scatter-rows", operator, base, indices, values)
    algebra = None
    if not (isinstance(kind.element, ArrayKind) or isinstance(given.element, ArrayKind)):
        old = any_value(builder, kind.element)
        is_closed = all(isinstance(each, Closure) for each in inputs_of(builder, [operator]))
        if is_closed and is_for_one_thread(builder, operator, old, given.element):
            algebra = algebra_of(builder, who, operator, old, given.element, commutes=True)
    if not algebra or not (scattering(algebra) or algebra.replaces):
        targets = _targets(builder, base, indices, values, ZERO)
        return library.call(builder, "scatter-by-sorting", operator, base, targets, values)

    def work() -> Table:
        rows, totals = collectives.stored_rows(builder, base, kind), new_elements(algebra.state)
        targets = _targets(
            builder, base, indices, values, rows.segments.start(builder, frame_of(builder).lane)
        )
        updates = (targets, array_of(S64, given.rank)), (values, given)
        tables = [rows, *(collectives.stored_rows(builder, *each, exact=True) for each in updates)]
        native = Native(lambda builder, x, y: builder.call(operator, x, y))
        collectives.on_host(builder, partial(_scattered, native), list(map(_flat, tables)), totals)
        return RowTable(array_of(algebra.state, kind.rank), rows.segments, totals, rows.shapes)

    return collectives.shared(builder, [base, indices, values], work, base.extents)
