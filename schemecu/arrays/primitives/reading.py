"""Asking about an array, and reading it."""

from __future__ import annotations

from math import prod
from typing import Any

from schemecu.arrays import speculation
from schemecu.arrays.array import Array, Nested, Shape
from schemecu.arrays.mutable import MutableArray, as_mutable
from schemecu.arrays.ops import reading, scalars, shapes
from schemecu.arrays.ops.arguments import as_array, as_integer, shape_of
from schemecu.arrays.primitives.checks import (
    InnerVector,
    any_row,
    can_fail,
    checked_array,
    require_flattened,
    sample_of,
)
from schemecu.arrays.primitives.mutable import element_of
from schemecu.arrays.primitives.operation import Operation
from schemecu.arrays.primitives.parameters import ANY, AS_GIVEN
from schemecu.arrays.procedures import is_array
from schemecu.arrays.run.evaluation import force
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ZERO, Place, Staged, product
from schemecu.arrays.staging.strided import Strided
from schemecu.arrays.tracing import collectives
from schemecu.arrays.tracing.kinds import kind_as_array
from schemecu.arrays.tracing.lanes import is_flattened
from schemecu.arrays.tracing.selection import joined_rows
from schemecu.offload.builder import Builder
from schemecu.offload.delays import aside
from schemecu.offload.ir import Buffer, Scalar, Value
from schemecu.offload.staged import Datum, Struct
from schemecu.values.atoms import boolean, symbol
from schemecu.values.data import to_list
from schemecu.values.errors import SchemeError
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import BOOL, U8


def _shape(who: str, array: object) -> Shape:
    return (array.size,) if isinstance(array, Nested) else shape_of(who, array)


_is_array = Operation("array?", ANY)


@_is_array.on_host
def _(who: str, value: object) -> object:
    return boolean(isinstance(value, Array | Nested | MutableArray))


@_is_array.lowered
def _(builder: Builder, who: str, value: Value) -> Value:
    return builder.constant(isinstance(value, Staged) and not isinstance(value, InnerVector))


_is_ragged = Operation("ragged-array?", ANY)


@_is_ragged.on_host
def _(who: str, value: object) -> object:
    return boolean(isinstance(value, Nested))


@_is_ragged.lowered
def _(builder: Builder, who: str, value: Value) -> Value:
    return builder.constant(is_array(value) and bool(any_row(builder, checked_array(builder, who, value))))


_extents = Operation("array-shape", AS_GIVEN)


@_extents.on_host
def _(who: str, array: object) -> object:
    return to_list(_shape(who, array))


@_extents.lowered
def _(builder: Builder, who: str, source: Staged) -> Value:
    return builder.list(source.extents)


_rank = Operation("array-rank", AS_GIVEN)


@_rank.on_host
def _(who: str, array: object) -> object:
    return len(_shape(who, array))


@_rank.lowered
def _(builder: Builder, who: str, source: Staged) -> Value:
    return builder.constant(len(source.extents))


_size = Operation("array-size", AS_GIVEN)


@_size.on_host
def _(who: str, array: object) -> object:
    return prod(_shape(who, array))


@_size.lowered
def _(builder: Builder, who: str, source: Staged) -> Value:
    return product(builder, source.extents)


_type = Operation("array-type", AS_GIVEN)


@_type.on_host
def _(who: str, array: object) -> object:
    if isinstance(array, Nested):
        return symbol(str(array.type))
    convert = as_mutable if isinstance(array, NumericVector | MutableArray) else as_array
    return symbol(str(convert(who, array).type))


@_type.lowered
def _(builder: Builder, who: str, source: Staged) -> Value:
    with aside(builder):
        element = source.at(builder, *source.extents)
        if is_array(element):
            return builder.primitive(who, element)
        return Datum(symbol(str(builder.type_of(element))))


def element_on_host(who: str, array: Array, indices: list[int]) -> object:
    if speculation.defers_numbers():
        return scalars.element(array, indices, who)
    return reading.element(array, indices, who)


def ragged_row(who: str, array: Nested, *indices: int) -> object:
    if len(indices) != 1:
        raise SchemeError(
            f"{who}: expected one index for a ragged array, got {len(indices)}",
            hint="take the row, and index that",
        )
    shapes.check_index(who, indices[0], 0, (array.size,))
    return array.row(indices[0])


_ref = Operation("array-ref", ANY, ANY)


@_ref.on_host
def _(who: str, array: object, *indices: object) -> object:
    if type(array) is MutableArray and not speculation.active:
        return array.element(who, indices)
    at = [as_integer(who, index) for index in indices]
    if isinstance(array, Nested):
        return ragged_row(who, array, *at)
    if isinstance(array, NumericVector) and len(at) == 1 and not array.extents:
        shapes.check_index(who, at[0], 0, (array.length,))
        return array.read[at[0]]
    if isinstance(array, NumericVector) and not speculation.active:
        return as_mutable(who, array).element(who, at)
    return element_on_host(who, as_array(who, array), at)


@_ref.lowered
def _(builder: Builder, who: str, array: Value, *indices: Value) -> Value:
    if isinstance(array, Strided) or (isinstance(array, Buffer) and len(indices) > 1):
        return element_of(builder, who, array, indices)
    source = checked_array(builder, who, array)
    if len(indices) != len(source.extents):
        raise builder.refusal(
            f"{who}: expected an index for each axis of {source.describe()}, got {len(indices)}"
        )
    pairs = zip(indices, source.extents, strict=True)
    return source.at(builder, *[views.checked_index(builder, who, builder.position, *pair) for pair in pairs])


_to_vector = Operation("array->vector", AS_GIVEN)


@_to_vector.on_host
def _(who: str, array: object) -> object:
    while isinstance(array, Nested):
        array = array.flattened()
    return reading.to_vector(as_array(who, array))


@_to_vector.lowered
def _(builder: Builder, who: str, source: Staged) -> Value:
    flat, element = views.reshaped(source, (product(builder, source.extents),)), sample_of(builder, source)
    if element and is_array(element):
        require_flattened(builder, who)
        return builder.primitive(who, joined_rows(builder, who, source))
    if isinstance(element, Struct):
        raise builder.refusal(
            f"{who}: an array of {builder.type_of(element)} records has no single numeric vector",
            "take one field with array-map",
        )
    if isinstance(element, Scalar) and element.type is BOOL:
        flat = views.converted(flat, U8)
    return InnerVector(flat.extents, flat.element)


_force = Operation("array-force", AS_GIVEN)


@_force.on_host
def _(who: str, array: Any) -> object:
    if type(array) is not Array:
        if isinstance(array, Nested):
            return array.stored()
        array = as_array(who, array)
    force(array)
    return array


@_force.lowered
def _(builder: Builder, who: str, source: Staged) -> Value:
    """One thread stores nothing. It computes the elements for their errors, as a fold."""
    if is_flattened(builder):
        return collectives.materialised(builder, source, kind_as_array(builder, who, source))

    def verdict(builder: Builder, place: Place) -> Value:
        element = source.read(builder, place)
        if is_array(element):
            builder.primitive(who, element)
        return ZERO

    verdicts = Staged(source.extents, verdict)
    if can_fail(builder, verdicts):
        builder.primitive("array-sum", views.reshaped(verdicts, (product(builder, source.extents),)))
    return source
