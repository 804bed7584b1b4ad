"""A staged array is a function from a place to the code for the element there."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, TypeAlias

from schemecu.offload.builder import Builder, Operand
from schemecu.offload.ir import Buffer, Const, Scalar, Value, Var
from schemecu.offload.lowering.numbers import compute
from schemecu.offload.plain_vectors import PlainBuffer
from schemecu.offload.types import Type, leaf_types
from schemecu.values.scalars import BOOL, S64

Extents: TypeAlias = tuple[Scalar, ...]
# An extent or an index, as an operation's definition sees it: an integer wherever it is known.
Extent: TypeAlias = int | Scalar
ZERO = Const(S64, 0)
ONE = Const(S64, 1)


def as_extent(number: Scalar) -> Extent:
    return int(number.value) if isinstance(number, Const) and number.type is S64 else number


def as_scalar(extent: Extent) -> Scalar:
    return Const(S64, extent) if isinstance(extent, int) else extent


def calculate(builder: Builder, name: str, *operands: Operand) -> Scalar:
    return builder.scalar(builder.primitive(name, *operands))


def moved(builder: Builder, op: Literal["add", "sub"], index: Scalar, distance: Scalar) -> Scalar:
    """An index that is in range by construction. It has no overflow check, for which the host might wait."""
    if distance == ZERO or (isinstance(index, Const) and isinstance(distance, Const)):
        return compute(builder, op, op, index, distance)
    return builder.emit(op, S64, index, distance)


def product(builder: Builder, extents: Sequence[Scalar]) -> Scalar:
    return calculate(builder, "*", *extents)


def reciprocal_of(divisor: str) -> tuple[str, str]:
    """Python for what `skeleton::divided` takes: a reciprocal and a shift."""
    shift = f"({divisor} - 1).bit_length()"
    return f"(1 << 31 + {shift}) // ({divisor}) + 1", shift


def _by_reciprocals(builder: Builder, flat: Scalar, extents: Extents, spelled: Sequence[str]) -> Extents:
    """A division by a number that the compiler does not know takes ten times as long."""
    above: list[Scalar] = []
    for axis in range(1, len(extents)):
        parts = (
            builder.unit.known_at_launch("by", each) for each in reciprocal_of(" * ".join(spelled[axis:]))
        )
        above.append(builder.emit("skeleton::divided", S64, flat, *parts))
    found: list[Scalar] = []
    for outer, own, extent in zip([None, *above], [*above, flat], extents, strict=True):
        found.append(builder.emit("sub", S64, own, builder.emit("mul", S64, outer, extent)) if outer else own)
        builder.assume(builder.emit("below", BOOL, found[-1], extent))
    return tuple(found)


@dataclass
class Place:
    """An element's position, as coordinates, as a flat index or as both.

    `known` has the elements already emitted for this position, so that an array used twice is computed once.
    One that `is_small` is in an array of the host's, which has under 2^31 elements but not none.
    """

    given_coordinates: Extents | None = None
    given_flat: Scalar | None = None
    known: dict[Staged, Value] = field(default_factory=dict)
    is_small: bool = False

    def flat(self, builder: Builder, extents: Extents) -> Scalar:
        if self.given_flat is not None:
            return self.given_flat
        index, *others = self.given_coordinates or (ZERO,)
        for coordinate, extent in zip(others, extents[1:], strict=True):
            index = calculate(builder, "+", calculate(builder, "*", index, extent), coordinate)
        return index

    def coordinates(self, builder: Builder, extents: Extents) -> Extents:
        if self.given_coordinates is not None:
            return self.given_coordinates
        rest = self.flat(builder, extents)
        spelled = [
            builder.unit.spelled[x] for x in extents if isinstance(x, Var) and x in builder.unit.spelled
        ]
        if self.is_small and len(spelled) == len(extents) > 1:
            return _by_reciprocals(builder, rest, extents, spelled)
        inner = []
        for extent in reversed(extents[1:]):
            # An array that has an element has no extent of 0, so this needs no check.
            above = builder.emit("quotient", S64, rest, extent)
            inner.append(calculate(builder, "-", rest, calculate(builder, "*", above, extent)))
            rest = above
        return (rest, *reversed(inner))[: len(extents)]


@dataclass(eq=False)
class Staged(Value):
    """`element` is given only places inside the extents."""

    extents: Extents
    element: Callable[[Builder, Place], Value]
    is_code = True

    @property
    def shape(self) -> tuple[Extent, ...]:
        return tuple(map(as_extent, self.extents))

    def describe(self) -> str:
        return f"an array of rank {len(self.extents)}"

    def read(self, builder: Builder, place: Place) -> Value:
        if self not in place.known:
            place.known[self] = self.element(builder, place)
        return place.known[self]

    def at(self, builder: Builder, *coordinates: Scalar) -> Value:
        return self.read(builder, Place(coordinates))


@contextmanager
def standing_for(values: Mapping[Staged, Value]) -> Iterator[None]:
    """Within, each array gives its value wherever it is read. It must be read at one place only."""
    elements = {array: array.element for array in values}
    try:
        for array, value in values.items():
            array.element = partial(_given, value)
        yield
    finally:
        for array, element in elements.items():
            array.element = element


def _given(value: Value, builder: Builder, place: Place) -> Value:
    return value


def zero_of(builder: Builder, type_: Type) -> Value:
    return builder.assemble(type_, [Const(leaf, 0) for leaf in leaf_types(type_)])


def from_storage(builder: Builder, type_: Type, stored_leaves: Sequence[Value]) -> Value:
    """An element, from what its vectors hold: a boolean is kept as a byte."""
    pairs = zip(stored_leaves, leaf_types(type_), strict=True)
    return builder.assemble(type_, [builder.cast(builder.scalar(leaf), kind) for leaf, kind in pairs])


def stored(type_: Type, extents: Extents, buffers: Sequence[Buffer]) -> Staged:
    """An array in memory, with a vector for each leaf of its type."""

    def element(builder: Builder, place: Place) -> Value:
        index = place.flat(builder, extents)
        return from_storage(builder, type_, [builder.load(buffer, index) for buffer in buffers])

    return Staged(extents, element)


def as_staged(value: Value) -> Staged | None:
    if isinstance(value, Buffer) and not isinstance(value, PlainBuffer):
        return stored(value.element, value.extents or (value.length,), (value,))
    return value if isinstance(value, Staged) else None
