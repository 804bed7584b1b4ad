"""Asking about an inner array, and reading it."""

from __future__ import annotations

from contextlib import suppress

from schemecu.arrays.handover import Irregular
from schemecu.arrays.inner.arguments import (
    checked_array,
)
from schemecu.arrays.inner.shapes import reshape
from schemecu.arrays.procedures import is_array
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import Staged, aside, product
from schemecu.offload.builder import Builder
from schemecu.offload.emitter import DeadEnd
from schemecu.offload.ir import Value, Var
from schemecu.offload.registry import lowering
from schemecu.offload.staged import Datum
from schemecu.values.atoms import symbol
from schemecu.values.scalars import S64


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


@lowering("array-type", named=True)
def _array_type(builder: Builder, who: str, array: Value) -> Value:
    source = checked_array(builder, who, array)
    with aside(builder):
        element = source.at(builder, *source.extents)
        if is_array(element):
            return builder.primitive(who, element)
        return Datum(symbol(str(builder.type_of(element))))


def _is_ragged(builder: Builder, array: Staged) -> bool:
    with aside(builder), suppress(DeadEnd):
        return is_array(array.at(builder, *(Var(S64) for _ in array.extents)))
    return False


@lowering("array-force", "array->vector", "vector->array", named=True)
def _as_it_is(builder: Builder, who: str, array: Value, shape: Value | None = None) -> Value:
    source = checked_array(builder, who, array)
    if who == "array->vector":
        if _is_ragged(builder, source):
            raise builder.refusal(f"{who} of a ragged array is not work for one thread", kind=Irregular)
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
