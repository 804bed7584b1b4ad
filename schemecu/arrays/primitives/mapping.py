"""Operations that give an element for each of an array's."""

from __future__ import annotations

from typing import Any

from schemecu.arrays.array import Array, Nested
from schemecu.arrays.elements import holds, meeting, tag_name
from schemecu.arrays.ops import cast, maps, stencils
from schemecu.arrays.ops.arguments import as_array
from schemecu.arrays.ops.broadcasting import is_element, with_elements_bound
from schemecu.arrays.passes.placement import FLATTENED
from schemecu.arrays.primitives.broadcasting import broadcast
from schemecu.arrays.primitives.checks import any_row, checked_array, element_type_of, joined_type
from schemecu.arrays.primitives.elements import as_stored, computed, meeting_elements
from schemecu.arrays.primitives.operation import Operation
from schemecu.arrays.primitives.parameters import ANY, ARRAY, PROCEDURE, TYPE
from schemecu.arrays.primitives.reading import element_on_host
from schemecu.arrays.procedures import as_element
from schemecu.arrays.staging import views
from schemecu.arrays.staging.neighbours import BOUNDARY_RULES, BOUNDARY_WANTED, stencilled
from schemecu.arrays.staging.places import Place, Staged
from schemecu.arrays.tracing import library
from schemecu.arrays.tracing.lanes import is_flattened
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Scalar, Value
from schemecu.offload.staged import Datum, Fraction, Struct
from schemecu.offload.types import type_of_host
from schemecu.values.atoms import Symbol, symbol
from schemecu.values.errors import wrong_type
from schemecu.values.scalars import ScalarType


def _is_element(value: Value) -> bool:
    return isinstance(value, Scalar | Struct | Fraction)


_map = Operation("array-map", PROCEDURE, ANY)


@_map.on_host
def _(who: str, procedure: object, first: Any, *others: Any) -> object:
    """If all operands are elements, so is the result."""
    are_arrays = type(first) is Array
    for each in others:
        are_arrays &= type(each) is Array
    if are_arrays:
        return maps.try_map(procedure, first, *others)
    if any(isinstance(each, Nested) for each in (first, *others)):
        return FLATTENED
    arrays = [as_array(who, each) for each in (first, *others) if not is_element(each)]
    bound = with_elements_bound(who, procedure, (first, *others))
    made = maps.try_map(bound, *arrays) if arrays else maps.try_generate((), bound)
    return made if arrays or made is FLATTENED else element_on_host(who, made, [])


@_map.lowered
def _(builder: Builder, who: str, procedure: Value, *operands: Value) -> Value:
    given = [checked_array(builder, who, x) for x in operands if not _is_element(x)]
    if not given:
        return as_stored(builder, builder.call(procedure, *operands))
    extents, sources = broadcast(builder, who, given)

    def element(builder: Builder, place: Place) -> Value:
        read = (source.read(builder, place) for source in sources)
        return builder.call(procedure, *[x if _is_element(x) else next(read) for x in operands])

    return computed(builder, who, Staged(extents, element))


_cast = Operation("array-cast", ARRAY, TYPE)


@_cast.on_host
def _(who: str, source: Array, type_: ScalarType) -> object:
    return cast.cast(source, type_)


@_cast.lowered
def _(builder: Builder, who: str, source: Staged, type_: ScalarType) -> Value:
    if is_flattened(builder) and any_row(builder, source):
        return library.call(builder, "each-cast", source, Datum(symbol(type_.tag)))
    return views.cast(who, views.mapped(source, as_element), type_, builder.position)


_stencil = Operation("array-stencil", PROCEDURE, ANY, ARRAY)


@_stencil.on_host
def _(who: str, procedure: object, boundary: object, source: Array) -> object:
    boundary = meeting(boundary, source.type)
    if isinstance(boundary, Symbol) and boundary.name in BOUNDARY_RULES:
        boundary = boundary.name
    elif type_of_host(boundary) is None:
        raise wrong_type(who, BOUNDARY_WANTED, boundary)
    return stencils.stencil(procedure, boundary, source)


@_stencil.lowered
def _(builder: Builder, who: str, procedure: Value, boundary: Value, source: Staged) -> Value:
    if isinstance(boundary, Datum) and (rule := tag_name(boundary.value)) in BOUNDARY_RULES:
        return computed(builder, who, stencilled(procedure, rule, source))
    boundary = meeting_elements(builder, boundary, source)
    if not isinstance(boundary, Scalar | Struct):
        raise builder.wrong_type(who, BOUNDARY_WANTED, boundary)
    type_ = element_type_of(builder, source)
    if type_ and not (isinstance(boundary, Const) and holds(type_, boundary.value)):
        type_ = joined_type(builder, who, [type_, builder.type_of(boundary)])
    outside = builder.convert(boundary, type_, checked=False) if type_ else boundary
    return computed(builder, who, stencilled(procedure, outside, source, type_))
