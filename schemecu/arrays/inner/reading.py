"""Asking about an inner array, and reading it."""

from __future__ import annotations

from schemecu.arrays.inner.arguments import (
    checked_array,
)
from schemecu.arrays.inner.shapes import reshape
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import Staged, aside, product
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.registry import lowering
from schemecu.offload.staged import Datum
from schemecu.values.atoms import symbol


@lowering("array?")
def _is_array(builder: Builder, value: Value) -> Value:
    return builder.constant(isinstance(value, Staged))


@lowering("array-shape")
def _array_shape(builder: Builder, array: Value) -> Value:
    return builder.list(checked_array(builder, "array-shape", array).extents)


@lowering("array-rank")
def _array_rank(builder: Builder, array: Value) -> Value:
    return builder.constant(len(checked_array(builder, "array-rank", array).extents))


@lowering("array-size")
def _array_size(builder: Builder, array: Value) -> Value:
    return product(builder, checked_array(builder, "array-size", array).extents)


@lowering("array-type")
def _array_type(builder: Builder, array: Value) -> Value:
    source = checked_array(builder, "array-type", array)
    with aside(builder):
        return Datum(symbol(str(builder.type_of(source.at(builder, *source.extents)))))


@lowering("array-force", "array->vector", "vector->array", named=True)
def _as_it_is(builder: Builder, who: str, array: Value, shape: Value | None = None) -> Value:
    source = checked_array(builder, who, array)
    if who == "array->vector":
        return views.reshaped(source, (product(builder, source.extents),))
    return source if shape is None else reshape(builder, source, shape)


@lowering("array-ref")
def _array_ref(builder: Builder, array: Value, *indices: Value) -> Value:
    source = checked_array(builder, "array-ref", array)
    if len(indices) != len(source.extents):
        raise builder.refusal(
            f"array-ref: expected an index for each axis of {source.describe()}, got {len(indices)}"
        )
    pairs = zip(indices, source.extents, strict=True)
    return source.at(
        builder, *[views.checked_index(builder, "array-ref", builder.position, *pair) for pair in pairs]
    )
