"""Arrays from nothing, and from vectors."""

from __future__ import annotations

from schemecu.arrays.array import Array, Nested, Shape
from schemecu.arrays.mutable import MutableArray
from schemecu.arrays.ops import make, maps
from schemecu.arrays.passes.placement import FLATTENED
from schemecu.arrays.primitives.checks import checked_array, checked_element
from schemecu.arrays.primitives.elements import as_stored, computed
from schemecu.arrays.primitives.operation import Operation
from schemecu.arrays.primitives.parameters import ANY, EXTENT, PROCEDURE, SHAPE, TYPE
from schemecu.arrays.primitives.rearranging import reshaped
from schemecu.arrays.procedures import as_element, is_array
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import Extents, Staged
from schemecu.arrays.tracing.lanes import is_flattened
from schemecu.offload.builder import Builder
from schemecu.offload.capture import items_now
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.plain_vectors import PlainBuffer
from schemecu.offload.staged import Datum
from schemecu.values.atoms import symbol
from schemecu.values.data import Vector
from schemecu.values.errors import wrong_type
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import ScalarType

_generate = Operation("array-generate", SHAPE, PROCEDURE)


@_generate.on_host
def _(who: str, shape: Shape, procedure: object) -> object:
    return maps.try_generate(shape, procedure)


@_generate.lowered
def _(builder: Builder, who: str, extents: Extents, procedure: Value) -> Value:
    return computed(builder, who, views.indexed(extents, lambda b, at: b.call(procedure, *at)))


_iota = Operation("array-iota", EXTENT)


@_iota.on_host
def _(who: str, count: int) -> object:
    return make.iota(count)


@_iota.lowered
def _(builder: Builder, who: str, count: Scalar) -> Value:
    return views.iota((count,))


_fill = Operation("array-fill", SHAPE, ANY, TYPE)


@_fill.on_host
def _(who: str, shape: Shape, value: object, type_: ScalarType | None = None) -> object:
    if isinstance(value, Array | Nested | NumericVector | MutableArray):
        return FLATTENED
    return make.tagged_fill(shape, value, type_) if type_ else make.fill(shape, value)


@_fill.lowered
def _(builder: Builder, who: str, extents: Extents, value: Value, type_: ScalarType | None = None) -> Value:
    if type_ and is_flattened(builder) and is_array(value):
        value = builder.primitive("array-cast", value, Datum(symbol(type_.tag)))
    elif type_:
        value = checked_element(builder, who, as_element(builder, value), type_)
    element = as_stored(builder, value)
    return Staged(extents, lambda *_: element)


_from_vector = Operation("vector->array", ANY, SHAPE)


@_from_vector.on_host
def _(who: str, vector: object, shape: Shape | None = None) -> object:
    if isinstance(vector, NumericVector):
        return make.from_vector(vector, shape)
    if not isinstance(vector, Vector):
        raise wrong_type(who, "a numeric vector or a vector", vector)
    flat = (len(vector.items),)
    make.check_same_size(who, flat, flat if shape is None else shape)
    return make.from_items(who, None, flat if shape is None else shape, items_now(vector))


@_from_vector.lowered
def _(builder: Builder, who: str, vector: Value, extents: Extents | None = None) -> Value:
    if isinstance(vector, PlainBuffer):
        items = views.indexed((vector.length,), lambda b, at: b.primitive("vector-ref", vector, *at))
        source = computed(builder, who, items)
    else:
        source = checked_array(builder, who, vector)
    return source if extents is None else reshaped(builder, who, source, extents)
