"""Operations that give an element for each of an array's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from schemecu.arrays.array import Array, Nested
from schemecu.arrays.contexts import Context, Inside, any_row
from schemecu.arrays.elements import holds, tag_name
from schemecu.arrays.ops import maps, stencils
from schemecu.arrays.ops.broadcasting import broadcast, is_element, with_elements_bound
from schemecu.arrays.ops.cast import cast
from schemecu.arrays.passes.placement import FLATTENED
from schemecu.arrays.primitives.checks import joined_type
from schemecu.arrays.primitives.elements import as_stored, computed, meeting
from schemecu.arrays.primitives.operation import Operation
from schemecu.arrays.primitives.parameters import ANY, ARRAY, PROCEDURE, TYPE
from schemecu.arrays.primitives.reading import element_at
from schemecu.arrays.procedures import as_element
from schemecu.arrays.staging import views
from schemecu.arrays.staging.neighbours import BOUNDARY_RULES, BOUNDARY_WANTED, stencilled
from schemecu.arrays.staging.places import Place, Staged, as_scalar
from schemecu.arrays.tracing import library
from schemecu.arrays.tracing.lanes import is_flattened
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Value
from schemecu.offload.staged import Datum
from schemecu.values.atoms import symbol
from schemecu.values.scalars import ScalarType


@Operation("array-map", PROCEDURE, ANY)
def _map(on: Context, procedure: Any, first: Any, *others: Any) -> object:
    """If all operands are elements, so is the result."""
    operands = first, *others
    for each in operands:
        if type(each) is not Array or each.shape != first.shape:
            break
    else:
        return maps.try_map(procedure, operands)
    given: list[Any] = []
    for each in operands:
        if isinstance(each, Nested):
            return FLATTENED
        if type(each) is Array or not is_element(each):
            given.append(each if type(each) is Array else ARRAY.of(on, each))
    shape, sources = broadcast(on, given) if given else ((), [])
    if type(on) is Inside:
        return _mapped_inside(on, procedure, operands, shape, sources)
    bound = procedure if len(sources) == len(operands) else with_elements_bound(on.who, procedure, operands)
    made = maps.try_map(bound, sources) if sources else maps.try_generate((), bound)
    return made if sources or made is FLATTENED else element_at(on, made, [])


def _mapped_inside(
    on: Inside, procedure: Value, operands: Sequence[Value], shape: Any, sources: Sequence[Staged]
) -> Value:
    def element(builder: Builder, place: Place) -> Value:
        read = (source.read(builder, place) for source in sources)
        return builder.call(procedure, *[x if is_element(x) else next(read) for x in operands])

    if not sources:
        return as_stored(on.builder, element(on.builder, Place()))
    return computed(on.builder, on.who, Staged(tuple(map(as_scalar, shape)), element))


@Operation("array-cast", ARRAY, TYPE)
def _cast(on: Context, source: Array | Staged, type_: ScalarType) -> object:
    if isinstance(source, Array):
        return cast(on, source, type_)
    if is_flattened(on.builder) and any_row(on.builder, source):
        return library.call(on.builder, "each-cast", source, Datum(symbol(type_.tag)))
    return cast(on, views.mapped(source, as_element), type_)


@Operation("array-stencil", PROCEDURE, ANY, ARRAY)
def _stencil(on: Context, procedure: Any, boundary: Any, source: Array | Staged) -> object:
    if (rule := tag_name(boundary.value if isinstance(boundary, Datum) else boundary)) in BOUNDARY_RULES:
        boundary = rule
    elif not is_element(boundary := meeting(on, boundary, source)):
        raise on.wrong_type(BOUNDARY_WANTED, boundary)
    if isinstance(source, Array):
        return stencils.stencil(procedure, boundary, source)
    builder, type_ = on.builder, None if isinstance(boundary, str) else on.element_type(source)
    if type_ and not (isinstance(boundary, Const) and holds(type_, boundary.value)):
        type_ = joined_type(on, [type_, builder.type_of(boundary)])
    outside = builder.convert(boundary, type_, checked=False) if type_ else boundary
    return computed(builder, on.who, stencilled(procedure, outside, source, type_))
