"""The result of a compiled procedure: computed, and made again from the vectors of a later call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import is_
from typing import Any, TypeAlias

from schemecu.arrays.array import Array, Nested, stored
from schemecu.arrays.compiled.schedule import File
from schemecu.arrays.ops.scalars import DeviceNumber
from schemecu.arrays.run.evaluation import force
from schemecu.offload.shape_finder import ShapeFinder
from schemecu.values.atoms import Char, Constant, Symbol
from schemecu.values.compounds import contents, taken_apart
from schemecu.values.data import Pair
from schemecu.values.errors import SchemeError
from schemecu.values.numbers import NUMBER_TYPES
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.records import Record

Assembly: TypeAlias = Callable[[File], object]
# The slot that will hold a vector, given whether nobody can write it; or None.
SlotOf: TypeAlias = Callable[[NumericVector, bool], int | None]


def compute(value: object) -> None:
    """Launches all that is still delayed in it. Consumers go first, since producers may be by-products."""
    leaves = list(contents(value))
    arrays = [leaf for leaf in leaves if isinstance(leaf, Array)]
    for array in arrays:
        array.uses += 1
    for leaf in (*sorted(arrays, key=lambda array: -array.weight), *leaves):
        if isinstance(leaf, Array | Nested):
            leaf.materialise()
        elif isinstance(leaf, DeviceNumber):
            leaf.vector()
        elif callable(leaf):
            raise SchemeError("array-compile: a procedure in the result may hold numbers of the device")


def fetched(value: object, done: dict[int, object]) -> object:
    """With the host's numbers in place of the device's. `done` has that for the parts so far, by identity."""
    if isinstance(value, DeviceNumber):
        return value.vector().read[0]
    if id(value) not in done and (compound := taken_apart(value)):
        parts = [fetched(part, done) for part in compound[0]]
        done[id(value)] = value if all(map(is_, parts, compound[0])) else compound[1](parts)
    return done.get(id(value), value)


def _mutable_parts(value: object) -> list[int]:
    return [id(part) for part in contents(value) if isinstance(part, Record | Pair)]


class _Census(ShapeFinder):
    """Finds the records and pairs that values reach, by their identities."""

    def __init__(self) -> None:
        super().__init__()
        self.found: set[int] = set()

    def visit(self, held: str, value: Any, name: str) -> int:
        self.found.update(_mutable_parts(value))
        return super().visit(held, value, name)


def is_new(value: object, given: Sequence[object]) -> bool:
    """Whether a copy would do for it: it has no record or pair twice, and none that the call was given."""
    parts = _mutable_parts(value)
    for each in given if parts else ():
        census = _Census()
        census.visit("v0", each, "value")
        if not census.found.isdisjoint(parts):
            return False
    return len(set(parts)) == len(parts)


def assembly(value: object, slot_of: SlotOf) -> Assembly | None:
    """None if it cannot be made again."""
    if compound := taken_apart(value):
        parts, join = [assembly(part, slot_of) for part in compound[0]], compound[1]
        known = [part for part in parts if part]
        return (lambda file: join([part(file) for part in known])) if known == parts else None
    if isinstance(value, Array):
        type_, shape = value.type, value.shape
        found = [slot_of(vector, True) for vector in force(value)]
        slots = [slot for slot in found if slot is not None]
        return (
            (lambda file: stored(type_, shape, tuple([file[at] for at in slots]))) if slots == found else None
        )
    if isinstance(value, DeviceNumber):
        at = slot_of(value.vector(), True)
        return None if at is None else lambda file: file[at].read[0]
    if isinstance(value, NumericVector):
        slot = slot_of(value, False)
        return None if slot is None else lambda file: file[slot]
    is_immutable = value is None or type(value) in NUMBER_TYPES or isinstance(value, Constant | Symbol | Char)
    return (lambda file: value) if is_immutable else None
