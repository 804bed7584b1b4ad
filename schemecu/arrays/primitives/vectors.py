"""Lets the accessors of numeric vectors take inner arrays.

What `array->vector` gives is staged as an array, and so is a vector that differs from lane to lane.
"""

from __future__ import annotations

from schemecu.arrays.primitives.checks import InnerVector, element_type_of
from schemecu.arrays.staging.places import Staged
from schemecu.arrays.staging.views import checked_index
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.lowering.memory import FAMILIES
from schemecu.offload.registry import lowering

_READERS = {"bytevector-u8-ref" if name == "bytevector" else f"{name}-ref": x for name, x in FAMILIES.items()}


def _is_flat(value: Value, *_: Value) -> bool:
    return isinstance(value, Staged) and len(value.extents) == 1


@lowering(*(f"{family}-length" for family in FAMILIES), when=_is_flat)
def _length(builder: Builder, vector: Staged) -> Value:
    return vector.extents[0]


@lowering(*_READERS, named=True, when=_is_flat)
def _element(builder: Builder, who: str, vector: Staged, index: Value) -> Value:
    element = vector.at(builder, checked_index(builder, who, builder.position, index, vector.extents[0]))
    if (wanted := _READERS[who]) and builder.type_of(element) is not wanted:
        raise builder.wrong_type(who, f"a {wanted.tag}vector", vector)
    return element


@lowering(
    *(f"{name}?" for name in FAMILIES if FAMILIES[name]), named=True, when=lambda x: type(x) is InnerVector
)
def _is_vector(builder: Builder, who: str, vector: Staged) -> Value:
    return builder.constant(element_type_of(builder, vector) is FAMILIES[who.removesuffix("?")])
