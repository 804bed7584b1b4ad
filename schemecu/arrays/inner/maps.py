"""Inner arrays whose elements are computed."""

from __future__ import annotations

from schemecu.arrays.inner.arguments import (
    check_alike,
    checked_array,
    checked_extent,
    checked_shape,
)
from schemecu.arrays.inner.repetition import watched
from schemecu.arrays.procedures import as_element
from schemecu.arrays.staging import views
from schemecu.arrays.staging.neighbours import BOUNDARY_RULES, BOUNDARY_WANTED, stencilled
from schemecu.arrays.staging.places import Place, Staged
from schemecu.offload.builder import Builder
from schemecu.offload.delays import as_now, unchanging
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.registry import lowering
from schemecu.offload.staged import Datum, Struct
from schemecu.offload.types import settled
from schemecu.values.atoms import Symbol


def as_stored(builder: Builder, value: Value) -> Value:
    """As it would be after being stored."""
    return builder.convert(value, settled(builder.type_of(as_element(builder, value))), checked=False)


def computed(builder: Builder, who: str, array: Staged) -> Staged:
    """An array whose elements a procedure gives."""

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


@lowering("array-fill")
def _fill(builder: Builder, shape: Value, value: Value) -> Value:
    element = as_stored(builder, value)
    return Staged(checked_shape(builder, "array-fill", shape), lambda *_: element)


@lowering("array-map")
def _map(builder: Builder, procedure: Value, first: Value, *others: Value) -> Value:
    procedure, sources = (
        as_now(procedure),
        [checked_array(builder, "array-map", each) for each in (first, *others)],
    )
    for other in sources[1:]:
        check_alike(builder, "array-map", sources[0], other)

    def element(builder: Builder, place: Place) -> Value:
        return builder.call(procedure, *[source.read(builder, place) for source in sources])

    return computed(builder, "array-map", Staged(sources[0].extents, element))


@lowering("array-stencil")
def _stencil(builder: Builder, procedure: Value, boundary: Value, array: Value) -> Value:
    procedure, source = as_now(procedure), checked_array(builder, "array-stencil", array)
    if isinstance(boundary, Scalar | Struct):
        result = stencilled(procedure, boundary, source)
    elif (
        isinstance(boundary, Datum)
        and isinstance(boundary.value, Symbol)
        and boundary.value.name in BOUNDARY_RULES
    ):
        result = stencilled(procedure, boundary.value.name, source)
    else:
        raise builder.wrong_type("array-stencil", BOUNDARY_WANTED, boundary)
    return computed(builder, "array-stencil", result)
