"""Operations that pick and move elements by their values: filter, gather and sort."""

from __future__ import annotations

from collections.abc import Hashable
from functools import lru_cache, partial

from schemecu.arrays.array import Array, Reach, Rule, stored
from schemecu.arrays.contexts import A, call_site
from schemecu.arrays.kernels import compaction
from schemecu.arrays.kernels.job import Vectors
from schemecu.arrays.kernels.sorting import is_short, radix_sort, sort_short_rows
from schemecu.arrays.ops import make, maps, shapes
from schemecu.arrays.passes.placement import FLATTENED, Flattened, place
from schemecu.arrays.procedures import Native, Trial, take_procedure
from schemecu.arrays.run.evaluation import execute, force, postponed
from schemecu.arrays.staging import views
from schemecu.arrays.staging.folds import handed_over
from schemecu.arrays.staging.places import Staged
from schemecu.caches import MOST_ENTRIES, Cache
from schemecu.device import current
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.types import Type
from schemecu.values.position import Position
from schemecu.values.scalars import S64, U32, ScalarType

_GATHER_COST = 8
_rules: Cache[Hashable, Rule | Flattened] = Cache()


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
def _gathering(type_: Type, static: tuple[bool, Position | None]) -> Rule:
    is_flat, site = static
    reach = (Reach.REPEATED, Reach.SAME if is_flat else Reach.REPEATED)
    return Rule(
        "array-gather", type_, (), reach, partial(views.gathered, position=site), _GATHER_COST, selects=True
    )


def gather(array: A, indices: A, site: Position | None) -> A:
    """Each index picks an element, or for a higher rank a row. A bad one is an error at `site`."""
    shape = (*indices.shape, *array.shape[1:])
    return shapes.view(_gathering, (len(array.shape) == 1, site), shape, (), (array, indices))


def _row_of(builder: Builder, length: Scalar, index: Scalar) -> Value:
    return builder.cast(builder.emit("quotient", S64, index, length), U32)


def _column_of(builder: Builder, length: Scalar, index: Scalar) -> Value:
    return builder.emit("remainder", S64, index, length)


def _flat_order(array: Array) -> Array:
    """The flat indices that sort each row. Records are ordered by their first field, then their second."""
    size, length = array.size, array.shape[-1]
    by_blocks, order = is_short(length), None

    def refine(keys: Array) -> Array:
        (vector,) = force(keys)
        origins = sort_short_rows(vector, length, True) if by_blocks else radix_sort(vector, True)
        found = stored(S64, (size,), (origins,))
        return found if order is None else gather(order, found, call_site())

    for vector in reversed(force(array)):
        keys = stored(vector.element_type, (size,), (vector,))
        order = refine(keys if order is None else gather(keys, order, call_site()))
    if order is not None and length < size and not by_blocks:
        order = refine(maps.map_arrays(Native(_row_of, length), order))
    return order or make.iota(size)


def _sorted(array: Array) -> Vectors:
    length = array.shape[-1]
    if is_short(length) and isinstance(array.type, ScalarType):
        return (sort_short_rows(force(array)[0], length, tracked=False),)
    if length == array.size and isinstance(array.type, ScalarType):
        return (radix_sort(force(array)[0], tracked=False),)
    order = _flat_order(array)
    return force(gather(shapes.reshape(array, (array.size,)), order, call_site()))


def _sorting_indices(array: Array) -> Vectors:
    order, length = _flat_order(array), array.shape[-1]
    return force(order if length == array.size else maps.map_arrays(Native(_column_of, length), order))


def sort(array: Array) -> Array:
    """Along the last axis, ascending and stable, with NaNs last."""
    return postponed("array-sort", array.type, array.shape, _sorted, (), array)


def sort_indices(array: Array, who: str = "array-sort-indices") -> Array:
    return postponed(who, S64, array.shape, _sorting_indices, (), array)
