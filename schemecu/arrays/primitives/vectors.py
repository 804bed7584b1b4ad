"""Lets the accessors of numeric vectors take inner arrays."""

from __future__ import annotations

from dataclasses import replace

from schemecu.arrays.primitives.checks import InnerVector, element_type_of
from schemecu.arrays.staging.places import Staged
from schemecu.arrays.staging.views import checked_index
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.lowering.memory import FAMILIES
from schemecu.offload.registry import LOWERINGS
from schemecu.values.scalars import ScalarType


def _extend(who: str, wanted: ScalarType | None) -> None:
    """What `array->vector` gives is staged as an array, and so is a vector that differs from lane to lane."""
    original = LOWERINGS[who]

    def emit(builder: Builder, vector: Value, *indices: Value) -> Value:
        if not isinstance(vector, Staged) or len(vector.extents) != 1:
            return original.emit(builder, vector, *indices)
        (length,) = vector.extents
        if not indices:
            return length
        element = vector.at(builder, checked_index(builder, who, builder.position, indices[0], length))
        if wanted and builder.type_of(element) is not wanted:
            raise builder.wrong_type(who, f"a {wanted.tag}vector", vector)
        return element

    LOWERINGS[who] = replace(original, emit=emit)


def _extend_predicate(who: str, wanted: ScalarType) -> None:
    original = LOWERINGS[who]

    def emit(builder: Builder, value: Value) -> Value:
        if isinstance(value, InnerVector):
            return builder.constant(element_type_of(builder, value) is wanted)
        return original.emit(builder, value)

    LOWERINGS[who] = replace(original, emit=emit)


for _family, _element in FAMILIES.items():
    _extend(f"{_family}-length", _element)
    _extend("bytevector-u8-ref" if _family == "bytevector" else f"{_family}-ref", _element)
    if _element:
        _extend_predicate(f"{_family}?", _element)
