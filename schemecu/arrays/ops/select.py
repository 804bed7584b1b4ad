"""Operations that pick and move elements by their values: filter, gather and sort."""

from __future__ import annotations

from collections.abc import Hashable
from functools import lru_cache
from math import prod

from schemecu.arrays.array import Array, Reach, Rule, spelled, stored
from schemecu.arrays.elements import describe
from schemecu.arrays.kernels import compaction
from schemecu.arrays.kernels.job import Vectors
from schemecu.arrays.kernels.sorting import LONGEST_SHORT_ROW, radix_sort, sort_short_rows
from schemecu.arrays.ops import make, maps, shapes
from schemecu.arrays.ops.arguments import call_site
from schemecu.arrays.passes.placement import FLATTENED, Flattened, place
from schemecu.arrays.procedures import Native, Trial, take_procedure
from schemecu.arrays.run.evaluation import check_size, delayed, execute, force, postponed
from schemecu.arrays.staging import views
from schemecu.arrays.staging.folds import handed_over
from schemecu.arrays.staging.places import Staged
from schemecu.caches import MOST_ENTRIES, Cache
from schemecu.device import current
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.types import Type, leaf_types
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position
from schemecu.values.scalars import S64, U32, ScalarType

_GATHER_COST = 8
_rules: Cache[Hashable, Rule | Flattened] = Cache()


def require_indices(who: str, indices: Array) -> None:
    if not (isinstance(indices.type, ScalarType) and indices.type.is_integer):
        raise SchemeError(
            f"{who}: expected integers as indices, got {describe(indices.type)}",
            hint="convert them with array-cast",
        )


def filter_array(test: object, array: Array) -> Array | Flattened:
    """The elements that pass, in row-major order. The shape depends on them, so this is not delayed."""
    who = "array-filter"
    captured, values = take_procedure(who, test)
    key = (who, captured, array.type)
    if key not in _rules:
        trial = Trial(who, captured, values)
        trial.run((array.type,), lambda builder, x: builder.truth(builder.call(trial.procedure, x)))

        def stage(test: Value, source: Staged) -> Staged:
            return compaction.Selection(source.extents, handed_over, test)

        made = Rule(who, array.type, (captured,), (Reach.SOURCE,), stage, trial.cost, "filter")
        _rules[key] = FLATTENED if place(trial) is FLATTENED else made
    if (rule := _rules[key]) is FLATTENED:
        return rule
    if not array.size:
        return shapes.reshape(array, (0,))
    current.runtime().refuse_while_recording(who)
    kept, vectors = execute(Array(rule, array.shape, values, (array,)), compaction.run)
    return stored(array.type, (kept,), vectors)


@lru_cache(MOST_ENTRIES)
def _gather_rule(type_: Type, is_flat: bool, site: Position) -> Rule:
    def stage(source: Staged, indices: Staged) -> Staged:
        return views.gathered(source, indices, site)

    reach = (Reach.REPEATED, Reach.SAME if is_flat else Reach.REPEATED)
    return Rule("array-gather", type_, (), reach, stage, _GATHER_COST, selects=True)


def gather(array: Array, indices: Array) -> Array:
    """Each index picks an element, or for a higher rank a row."""
    who = "array-gather"
    shapes.require_axis(who, array)
    require_indices(who, indices)
    shape = (*indices.shape, *array.shape[1:])
    check_size(who, shape)
    return delayed(_gather_rule(array.type, len(array.shape) == 1, call_site()), shape, (), (array, indices))


def _row_of(builder: Builder, length: Scalar, index: Scalar) -> Value:
    return builder.cast(builder.emit("quotient", S64, index, length), U32)


def _column_of(builder: Builder, length: Scalar, index: Scalar) -> Value:
    return builder.emit("remainder", S64, index, length)


def _flat_order(array: Array) -> Array:
    """The flat indices that sort each row. Records are ordered by their first field, then their second."""
    size, length = array.size, array.shape[-1]
    is_short, order = length <= LONGEST_SHORT_ROW, None

    def refine(keys: Array) -> Array:
        (vector,) = force(keys)
        origins = sort_short_rows(vector, length, True) if is_short else radix_sort(vector, True)
        found = stored(S64, (size,), (origins,))
        return found if order is None else gather(order, found)

    for vector in reversed(force(array)):
        keys = stored(vector.element_type, (size,), (vector,))
        order = refine(keys if order is None else gather(keys, order))
    if order is not None and length < size and not is_short:
        order = refine(maps.map_arrays(Native(_row_of, length), order))
    return order or make.iota(size)


def _sorted(array: Array) -> Vectors:
    length = array.shape[-1]
    if length <= LONGEST_SHORT_ROW and isinstance(array.type, ScalarType):
        return (sort_short_rows(force(array)[0], length, tracked=False),)
    if length == array.size and isinstance(array.type, ScalarType):
        return (radix_sort(force(array)[0], tracked=False),)
    order = _flat_order(array)
    return force(gather(shapes.reshape(array, (array.size,)), order))


def _sorting_indices(array: Array) -> Vectors:
    order, length = _flat_order(array), array.shape[-1]
    return force(order if length == array.size else maps.map_arrays(Native(_column_of, length), order))


def _check_sortable(who: str, array: Array) -> None:
    shapes.require_axis(who, array)
    if any(leaf.kind == "complex" for leaf in leaf_types(array.type)):
        raise SchemeError(
            f"{who}: complex numbers have no order", hint="sort by their magnitude or real-part"
        )
    if prod(array.shape[:-1]) > U32.high:
        raise SchemeError(
            f"{who}: the shape {spelled(array.shape)} has too many rows", hint="sort them in parts"
        )


def sort(array: Array) -> Array:
    """Along the last axis, ascending and stable, with NaNs last."""
    _check_sortable("array-sort", array)
    return postponed("array-sort", array.type, array.shape, _sorted, (), array)


def sort_indices(array: Array, who: str = "array-sort-indices") -> Array:
    _check_sortable(who, array)
    return postponed(who, S64, array.shape, _sorting_indices, (), array)
