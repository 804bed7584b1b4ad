"""Asking about an inner array, and reading it."""

from __future__ import annotations

from schemecu.arrays.inner.arguments import InnerVector, can_fail, checked_array, sample_of
from schemecu.arrays.inner.maps import computed
from schemecu.arrays.inner.mutable import element_of
from schemecu.arrays.inner.shapes import reshape
from schemecu.arrays.procedures import is_array
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ZERO, Place, Staged, product
from schemecu.arrays.staging.strided import Strided
from schemecu.arrays.tracing import collectives
from schemecu.arrays.tracing.kinds import kind_as_array
from schemecu.arrays.tracing.lanes import is_flattened
from schemecu.offload.builder import Builder
from schemecu.offload.delays import aside
from schemecu.offload.ir import Buffer, Scalar, Value
from schemecu.offload.plain_vectors import PlainBuffer
from schemecu.offload.registry import lowering
from schemecu.offload.staged import Datum, Struct
from schemecu.values.atoms import symbol
from schemecu.values.scalars import BOOL, U8


@lowering("array?")
def _is_array(builder: Builder, value: Value) -> Value:
    return builder.constant(isinstance(value, Staged) and not isinstance(value, InnerVector))


@lowering("array-shape")
def _array_shape(builder: Builder, array: Value) -> Value:
    return builder.list(checked_array(builder, "array-shape", array).extents)


@lowering("array-rank")
def _array_rank(builder: Builder, array: Value) -> Value:
    return builder.constant(len(checked_array(builder, "array-rank", array).extents))


@lowering("array-size")
def _array_size(builder: Builder, array: Value) -> Value:
    return product(builder, checked_array(builder, "array-size", array).extents)


@lowering("array-type", named=True)
def _array_type(builder: Builder, who: str, array: Value) -> Value:
    source = checked_array(builder, who, array)
    with aside(builder):
        element = source.at(builder, *source.extents)
        if is_array(element):
            return builder.primitive(who, element)
        return Datum(symbol(str(builder.type_of(element))))


@lowering("array-force", named=True)
def _force(builder: Builder, who: str, array: Value) -> Value:
    """One thread stores nothing. It computes the elements for their errors, as a fold."""
    source = checked_array(builder, who, array)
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


@lowering("array->vector", named=True)
def _to_vector(builder: Builder, who: str, array: Value) -> Value:
    source = checked_array(builder, who, array)
    flat, element = views.reshaped(source, (product(builder, source.extents),)), sample_of(builder, source)
    if element and is_array(element):
        return builder.primitive(who, builder.primitive("array-flatten", source))
    if isinstance(element, Struct):
        raise builder.refusal(
            f"{who}: an array of {builder.type_of(element)} records has no single numeric vector",
            "take one field with array-map",
        )
    if isinstance(element, Scalar) and element.type is BOOL:
        flat = views.converted(flat, U8)
    return InnerVector(flat.extents, flat.element)


@lowering("vector->array", named=True)
def _from_vector(builder: Builder, who: str, vector: Value, shape: Value | None = None) -> Value:
    if isinstance(vector, PlainBuffer):
        items = views.indexed((vector.length,), lambda b, at: b.primitive("vector-ref", vector, *at))
        source = computed(builder, who, items)
    else:
        source = checked_array(builder, who, vector)
    return source if shape is None else reshape(builder, who, source, shape)


@lowering("array-ref")
def _array_ref(builder: Builder, array: Value, *indices: Value) -> Value:
    if isinstance(array, Strided) or (isinstance(array, Buffer) and len(indices) > 1):
        return element_of(builder, "array-ref", array, indices)
    source = checked_array(builder, "array-ref", array)
    if len(indices) != len(source.extents):
        raise builder.refusal(
            f"array-ref: expected an index for each axis of {source.describe()}, got {len(indices)}"
        )
    pairs = zip(indices, source.extents, strict=True)
    return source.at(
        builder, *[views.checked_index(builder, "array-ref", builder.position, *pair) for pair in pairs]
    )
