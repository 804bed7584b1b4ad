"""Asking about an array, and reading it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from schemecu.arrays import speculation
from schemecu.arrays.array import NO_VECTOR, NO_VECTOR_HINT, Array, Nested
from schemecu.arrays.contexts import Context, Sizes, described, sample_of
from schemecu.arrays.mutable import MutableArray, as_mutable
from schemecu.arrays.ops import reading, scalars
from schemecu.arrays.ops.arguments import as_array
from schemecu.arrays.primitives.checks import InnerVector, can_fail, require_flattened
from schemecu.arrays.primitives.mutable import element_of
from schemecu.arrays.primitives.operation import Operation
from schemecu.arrays.primitives.parameters import ANY, ARRAY, AS_GIVEN, SHAPE_OF
from schemecu.arrays.procedures import is_array
from schemecu.arrays.run.evaluation import force
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ZERO, Extent, Place, Staged, as_scalar, product
from schemecu.arrays.staging.strided import Strided
from schemecu.arrays.tracing import collectives
from schemecu.arrays.tracing.kinds import kind_as_array
from schemecu.arrays.tracing.lanes import is_flattened
from schemecu.arrays.tracing.selection import joined_rows
from schemecu.offload.builder import Builder
from schemecu.offload.delays import aside
from schemecu.offload.ir import Buffer, Value, is_boolean
from schemecu.offload.staged import Datum, Struct
from schemecu.values.atoms import symbol
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import U8


@Operation("array?", ANY)
def _is_array(on: Context, value: object) -> object:
    return on.boolean(
        isinstance(value, (Array, Nested, MutableArray, Staged)) and type(value) is not InnerVector
    )


@Operation("ragged-array?", ANY)
def _is_ragged(on: Context, value: object) -> object:
    return on.boolean(isinstance(value, (Nested, Staged)) and len(on.ranks(value)) > 1)


@Operation("array-shape", SHAPE_OF)
def _shape(on: Context, shape: Sizes) -> object:
    return on.listed(shape)


@Operation("array-rank", SHAPE_OF)
def _rank(on: Context, shape: Sizes) -> int:
    return len(shape)


@Operation("array-size", SHAPE_OF)
def _size(on: Context, shape: Sizes) -> Extent:
    return on.product(shape)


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


def element_at(on: Context, array: Any, indices: Sequence[object]) -> object:
    """Of an array of any kind."""
    shape = (array.size,) if isinstance(array, Nested) else array.shape
    if len(indices) != len(shape):
        if isinstance(array, Nested):
            raise on.error(
                f"expected one index for a ragged array, got {len(indices)}", "take the row, and index that"
            )
        message = f"expected an index for each axis of {described(shape)}, got {len(indices)}"
        raise on.error(message, "array-row takes a whole row")
    if isinstance(array, Staged):
        return array.at(on.builder, *[as_scalar(on.index(x, shape, axis)) for axis, x in enumerate(indices)])
    flat: Any = 0
    for axis, index in enumerate(indices):
        flat = flat * shape[axis] + on.index(index, shape, axis)
    if type(array) is Array:
        return scalars.element(array, flat) if speculation.defers_numbers() else reading.element(array, flat)
    return array.row(flat) if isinstance(array, Nested) else array.read[flat]


@Operation("array-ref", ANY, ANY)
def _ref(on: Context, array: object, *indices: Any) -> object:
    """What may be written is read in place."""
    if type(array) is MutableArray and not speculation.active:
        return array.element(on.who, indices)
    if type(array) is Array:
        return element_at(on, array, indices)
    if isinstance(array, NumericVector) and len(indices) == 1 and not array.extents:
        return array.read[on.index(indices[0], (array.length,), 0)]
    if isinstance(array, Nested) or (isinstance(array, NumericVector) and not speculation.active):
        return element_at(on, array, indices)
    if isinstance(array, Strided) or (isinstance(array, Buffer) and len(indices) > 1):
        return element_of(on.builder, on.who, array, indices)
    return element_at(on, ARRAY.of(on, array), indices)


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
        raise builder.refusal(f"{who}: {NO_VECTOR.format(builder.type_of(element))}", NO_VECTOR_HINT)
    if is_boolean(element):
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
