"""Arrays in memory with strides: what a mutable array is on the device."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from schemecu.arrays.staging.places import ONE, ZERO, Extents, Place, Staged, calculate, from_storage
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Buffer, Scalar, Value
from schemecu.offload.lowering import memory, numbers
from schemecu.offload.staged import Struct
from schemecu.offload.types import StructType, Type
from schemecu.values.scalars import BOOL


@dataclass(frozen=True)
class Strides:
    """Without `strides` it is row-major."""

    extents: Extents
    offset: Scalar = ZERO
    strides: Extents | None = None

    def index(self, builder: Builder, place: Place) -> Scalar:
        if self.strides is None:
            return calculate(builder, "+", self.offset, place.flat(builder, self.extents))
        pairs = zip(place.coordinates(builder, self.extents), self.strides, strict=True)
        return calculate(builder, "+", self.offset, *(calculate(builder, "*", *pair) for pair in pairs))

    def sliced(self, builder: Builder, axis: int, start: Scalar, count: Scalar, step: Scalar) -> Strides:
        extents = list(self.extents)
        dense = [calculate(builder, "*", *extents[k + 1 :]) for k in range(len(extents))]
        strides = list(self.strides or dense)
        offset = calculate(builder, "+", self.offset, calculate(builder, "*", start, strides[axis]))
        extents[axis], strides[axis] = count, calculate(builder, "*", strides[axis], step)
        is_dense = self.strides is None and axis == 0 and step == ONE
        return Strides(tuple(extents), offset, None if is_dense else tuple(strides))


class Strided(Staged, memory.InMemory):
    """Its element is what the buffers hold when the code for it runs."""

    is_code = False

    def __init__(self, name: str, type_: Type, layout: Strides, buffers: Sequence[Buffer]) -> None:
        super().__init__(layout.extents, self._load)
        self.name = name
        self.type = type_
        self.layout = layout
        self.buffers = buffers

    def describe(self) -> str:
        return f"the mutable array {self.name}".rstrip()

    def _load(self, builder: Builder, place: Place) -> Value:
        index = self.layout.index(builder, place)
        return from_storage(builder, self.type, [builder.load(buffer, index) for buffer in self.buffers])

    def store(self, builder: Builder, who: str, place: Place, value: Value) -> None:
        index = self.layout.index(builder, place)
        for buffer, leaf in zip(self.buffers, _to_storage(builder, who, self.type, value), strict=True):
            memory.store(builder, who, buffer, index, builder.cast(leaf, buffer.element), checked=False)

    def place(self, builder: Builder, who: str, indices: Sequence[Value]) -> Place:
        """Checks each axis by itself: a column past the end is no element of the next row."""
        if len(indices) != len(self.extents):
            wanted = f"an index for each of the {len(self.extents)} axes of {self.describe()}"
            raise builder.refusal(f"{who}: expected {wanted}, got {len(indices)}")
        for axis, (index, extent) in enumerate(zip(indices, self.extents, strict=True)):
            if builder.unit.checked:
                builder.check_index(who, index, extent, f"axis {axis} of {self.name or 'the array'}")
        return Place(tuple(builder.integer(who, index) for index in indices))


def _to_storage(builder: Builder, who: str, type_: Type, value: Value) -> list[Scalar]:
    """Each field is taken as a numeric vector of its type would take it."""
    if isinstance(type_, StructType):
        if not isinstance(value, Struct) or value.record_type is not type_.record_type:
            raise builder.wrong_type(who, f"a {type_} record", value)
        pairs = zip(type_.fields, value.fields, strict=True)
        return [leaf for pair in pairs for leaf in _to_storage(builder, who, *pair)]
    if type_ is not BOOL:
        return [numbers.fit(builder, who, value, type_, checked=True)]
    if not isinstance(value, Scalar) or value.type is not BOOL:
        raise builder.wrong_type(who, BOOL.wanted, value)
    return [value]
