"""Arrays from nothing, and from vectors."""

from __future__ import annotations

from typing import Any

from schemecu.arrays.array import Array, Nested
from schemecu.arrays.contexts import Context, Host, Inside, Sizes
from schemecu.arrays.mutable import MutableArray
from schemecu.arrays.ops import make, maps
from schemecu.arrays.passes.placement import FLATTENED
from schemecu.arrays.primitives.checks import checked_element
from schemecu.arrays.primitives.elements import as_stored, computed
from schemecu.arrays.primitives.operation import Operation
from schemecu.arrays.primitives.parameters import ANY, ARRAY, EXTENT, PROCEDURE, SHAPE, TYPE
from schemecu.arrays.primitives.rearranging import reshaped
from schemecu.arrays.procedures import as_element, is_array
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import Staged, as_scalar
from schemecu.arrays.tracing.lanes import is_flattened
from schemecu.offload.capture import items_now
from schemecu.offload.plain_vectors import PlainBuffer
from schemecu.offload.staged import Datum
from schemecu.values.atoms import symbol
from schemecu.values.data import Vector
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import ScalarType


@Operation("array-generate", SHAPE, PROCEDURE)
def _generate(on: Context, shape: Any, procedure: Any) -> object:
    if type(on) is Host:
        return maps.try_generate(shape, procedure)
    array = views.indexed(tuple(map(as_scalar, shape)), lambda builder, at: builder.call(procedure, *at))
    return computed(on.builder, on.who, array)


@Operation("array-iota", EXTENT)
def _iota(on: Context, count: Any) -> object:
    on.check_size((count,))
    return make.iota(count) if type(on) is Host else views.iota((as_scalar(count),))


@Operation("array-fill", SHAPE, ANY, TYPE)
def _fill(on: Context, shape: Any, value: Any, type_: ScalarType | None = None) -> object:
    if type(on) is Host:
        if isinstance(value, (Array, Nested, NumericVector, MutableArray)):
            return FLATTENED
        return make.tagged_fill(shape, value, type_) if type_ else make.fill(shape, value)
    builder = on.builder
    if type_ and is_flattened(builder) and is_array(value):
        value = builder.primitive("array-cast", value, Datum(symbol(type_.tag)))
    elif type_:
        value = checked_element(builder, on.who, as_element(builder, value), type_)
    element = as_stored(builder, value)
    return Staged(tuple(map(as_scalar, shape)), lambda *_: element)


@Operation("vector->array", ANY, SHAPE)
def _from_vector(on: Context, vector: object, shape: Sizes | None = None) -> object:
    source: Any
    if isinstance(vector, Vector):
        source = make.from_items(on.who, None, (len(vector.items),), items_now(vector))
    elif isinstance(vector, PlainBuffer):
        items = views.indexed((vector.length,), lambda b, at: b.primitive("vector-ref", vector, *at))
        source = computed(on.builder, on.who, items)
    elif isinstance(vector, NumericVector) or type(on) is Inside:
        source = ARRAY.of(on, vector)
    else:
        raise on.wrong_type("a numeric vector or a vector", vector)
    return source if shape is None else reshaped(on, source, shape)
