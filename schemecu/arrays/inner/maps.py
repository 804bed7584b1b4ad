"""Inner arrays whose elements are computed."""

from __future__ import annotations

from schemecu.arrays.elements import holds, tag_name
from schemecu.arrays.inner.arguments import (
    checked_array,
    checked_element,
    checked_extent,
    checked_shape,
    checked_type,
    element_type_of,
    joined_type,
)
from schemecu.arrays.inner.axes import any_row
from schemecu.arrays.inner.broadcasting import broadcast
from schemecu.arrays.inner.repetition import watched
from schemecu.arrays.procedures import as_element, is_array
from schemecu.arrays.staging import views
from schemecu.arrays.staging.neighbours import BOUNDARY_RULES, BOUNDARY_WANTED, stencilled
from schemecu.arrays.staging.places import Place, Staged
from schemecu.arrays.tracing import collectives, library
from schemecu.arrays.tracing.lanes import is_flattened
from schemecu.offload.builder import Builder
from schemecu.offload.delays import as_now, unchanging
from schemecu.offload.ir import Const, Scalar, Value
from schemecu.offload.registry import lowering
from schemecu.offload.staged import Datum, Fraction, Struct
from schemecu.offload.types import settled


def as_stored(builder: Builder, value: Value) -> Value:
    """As it would be after being stored."""
    if is_flattened(builder):
        return collectives.as_stored(builder, value)
    return builder.convert(value, settled(builder.type_of(as_element(builder, value))), checked=False)


def computed(builder: Builder, who: str, array: Staged) -> Staged:
    """An array whose elements a procedure gives."""
    if is_flattened(builder):
        return collectives.computed(builder, Staged(array.extents, unchanging(builder, who, array.element)))

    def element(builder: Builder, place: Place) -> Value:
        return as_stored(builder, array.element(builder, place))

    return watched(builder, Staged(array.extents, unchanging(builder, who, element)))


@lowering("array-generate")
def _generate(builder: Builder, shape: Value, procedure: Value) -> Value:
    procedure, extents = as_now(procedure), checked_shape(builder, "array-generate", shape)
    return computed(builder, "array-generate", views.indexed(extents, lambda b, at: b.call(procedure, *at)))


@lowering("array-iota")
def _iota(builder: Builder, count: Value) -> Value:
    return views.iota((checked_extent(builder, "array-iota", count),))


@lowering("array-fill", named=True)
def _fill(builder: Builder, who: str, shape: Value, value: Value, tag: Value | None = None) -> Value:
    if tag is not None and is_flattened(builder) and is_array(value):
        value = builder.primitive("array-cast", value, tag)
    elif tag is not None:
        value = checked_element(builder, who, as_element(builder, value), checked_type(builder, who, tag))
    element = as_stored(builder, value)
    return Staged(checked_shape(builder, who, shape), lambda *_: element)


@lowering("array-cast", named=True)
def _cast(builder: Builder, who: str, array: Value, tag: Value) -> Value:
    if is_flattened(builder) and any_row(builder, checked_array(builder, who, array)):
        return library.call(builder, "each-cast", array, tag)
    source = views.mapped(checked_array(builder, who, array), as_element)
    return views.cast(who, source, checked_type(builder, who, tag), builder.position)


def _is_element(value: Value) -> bool:
    return isinstance(value, Scalar | Struct | Fraction)


@lowering("array-map")
def _map(builder: Builder, procedure: Value, first: Value, *others: Value) -> Value:
    who, procedure, operands = "array-map", as_now(procedure), (first, *others)
    given = [checked_array(builder, who, x) for x in operands if not _is_element(x)]
    if not given:
        return as_stored(builder, builder.call(procedure, *operands))
    extents, sources = broadcast(builder, who, given)

    def element(builder: Builder, place: Place) -> Value:
        read = (source.read(builder, place) for source in sources)
        return builder.call(procedure, *[x if _is_element(x) else next(read) for x in operands])

    return computed(builder, who, Staged(extents, element))


@lowering("array-stencil", named=True)
def _stencil(builder: Builder, who: str, procedure: Value, boundary: Value, array: Value) -> Value:
    procedure, source = as_now(procedure), checked_array(builder, who, array)
    if isinstance(boundary, Datum) and (rule := tag_name(boundary.value)) in BOUNDARY_RULES:
        return computed(builder, who, stencilled(procedure, rule, source))
    if not isinstance(boundary, Scalar | Struct):
        raise builder.wrong_type(who, BOUNDARY_WANTED, boundary)
    type_ = element_type_of(builder, source)
    if type_ and not (isinstance(boundary, Const) and holds(type_, boundary.value)):
        type_ = joined_type(builder, who, [type_, builder.type_of(boundary)])
    outside = builder.convert(boundary, type_, checked=False) if type_ else boundary
    return computed(builder, who, stencilled(procedure, outside, source, type_))
