"""Arrays whose elements a procedure gives: in the code that reads them, stored, or in lanes of their own."""

from __future__ import annotations

from schemecu.arrays.staging import measures, views
from schemecu.arrays.staging.places import Place, Staged, product
from schemecu.arrays.staging.slicing import is_global_load
from schemecu.arrays.tracing import statements
from schemecu.arrays.tracing.collectives import mapped_in_lanes, materialised, measured, own, with_shapes
from schemecu.arrays.tracing.kinds import ArrayKind, as_data, conformed, picked
from schemecu.arrays.tracing.lanes import collectives_in, frame_of, trial, unit_of
from schemecu.arrays.tracing.tables import known_segments
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Value, Var
from schemecu.offload.types import settled
from schemecu.values.scalars import S64

# An element that costs no more than this is computed again in preference to being stored.
CHEAP = 8
# So many copies of an element's code may stand in one kernel.
_MOST_COPIES = 64
_MOST_UNROLLED = 4


def element_cost(body: ir.Body) -> int:
    """Without its loads, which reading a stored copy would take too."""
    return measures.cost(body) - measures.cost([each for each in ir.walk(body) if is_global_load(each)])


def computed(builder: Builder, array: Staged) -> Staged:
    """The array, with code for an element that one thread can run."""
    unit, size, kind = unit_of(builder), product(builder, array.extents), None
    with trial(builder) as body:
        _, kind = as_data(builder, array.read(builder, Place(None, Var(S64))))
    kind = S64 if kind is None else kind if isinstance(kind, ArrayKind) else settled(kind)
    whole, found = ArrayKind(len(array.extents), kind), {type(each) for each in collectives_in(body)}
    if isinstance(size, Const) and 0 < size.value <= _MOST_UNROLLED and statements.Call in found:
        # The calls then share their lanes' ranks, and their results need not be copied.
        places = [Place(None, Const(S64, index)) for index in range(int(size.value))]
        items = [as_data(builder, array.read(builder, place))[0] for place in places]
        return Staged(
            array.extents, lambda b, at: conformed(b, picked(b, at.flat(b, array.extents), items), kind)
        )
    if found:
        segments = measured(builder, size, exact=True)
        table = with_shapes(builder, array, whole, segments, mapped_in_lanes(builder, array, segments, kind))
        result = own(builder, table, array.extents)
    elif builder.position in unit.stored_at:
        result = materialised(builder, views.mapped(array, as_stored), whole)
    else:
        result = _watched(builder, views.mapped(array, as_stored), body)
    assert isinstance(result, Staged)
    return result


def as_stored(builder: Builder, element: Value) -> Value:
    """As it would be after being stored."""
    value, kind = as_data(builder, element)
    if isinstance(kind, ArrayKind):
        return value if isinstance(value, Staged) else conformed(builder, value, kind)
    return conformed(builder, value, settled(kind))


def _watched(builder: Builder, array: Staged, element_code: ir.Body) -> Staged:
    """The same array. It is stored in the next try if it turns out to be computed over and over."""
    unit, place, frame = unit_of(builder), builder.position, frame_of(builder)
    # A loop for each axis reads each element once.
    most_loops = builder.scope.loops + max(len(array.extents), 1)
    has_loop = any(isinstance(each, ir.Loop) for each in ir.walk(element_code))

    def element(builder: Builder, at: Place) -> Value:
        unit.reads[watched] += 1
        is_repeated = has_loop and builder.scope.loops > most_loops and not unit.trials
        if unit.reads[watched] > _MOST_COPIES or is_repeated:
            raise unit.store_from_now_on(place)
        return array.element(builder, at)

    watched = Staged(array.extents, element)
    # Arrays that are as long as stored ones take no more memory than is in use already.
    is_laid_out = (frame.lane, product(builder, array.extents)) in known_segments(builder)
    if is_laid_out and builder.scope.loops == frame.loops and element_cost(element_code) > CHEAP:
        unit.costly[watched] = place, 0
    return watched
