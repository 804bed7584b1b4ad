"""Numeric vectors as arrays, and arrays as numeric vectors, inside a procedure that runs on the device."""

from __future__ import annotations

from dataclasses import replace

from schemecu.arrays.staging.places import Place, Staged, stored
from schemecu.arrays.staging.views import checked_index
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Buffer, Value
from schemecu.offload.lowering.memory import FAMILIES
from schemecu.offload.registry import LOWERINGS
from schemecu.values.scalars import BOOL, U8, ScalarType


def unchanging(builder: Builder, who: str, array: Staged) -> Staged:
    """The same array. A thread cannot copy the vectors that it reads, so they must not be written first."""
    writes = builder.writes.copy()

    def element(builder: Builder, place: Place) -> Value:
        written, body = builder.writes - writes, builder.scope.body
        start = len(body)
        value = array.element(builder, place)
        for each in ir.walk(body[start:] if written else []):
            if isinstance(each, ir.Let) and each.op == "load" and each.buffer and each.buffer in written:
                raise builder.refusal(
                    f"{each.buffer.describe()} has been written since {who} made an array that reads it",
                    "read the array before the write, or write to another vector",
                )
        return value

    return Staged(array.extents, element)


def array_over(builder: Builder, who: str, vector: Buffer) -> Staged:
    array = stored(vector.element, (vector.length,), (vector,))
    return unchanging(builder, who, array) if vector.writable else array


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
        if wanted is U8 and builder.type_of(element) is BOOL:
            return builder.cast(builder.scalar(element), U8)
        if wanted and builder.type_of(element) is not wanted:
            raise builder.wrong_type(who, f"a {wanted.tag}vector", vector)
        return element

    LOWERINGS[who] = replace(original, emit=emit)


for _family, _element in FAMILIES.items():
    _extend(f"{_family}-length", _element)
    _extend("bytevector-u8-ref" if _family == "bytevector" else f"{_family}-ref", _element)
