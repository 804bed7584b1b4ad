"""Finds objects that only wills or weak tables keep alive, without letting Python destroy them.

Python would clear weak references, and finalise what an object holds, before giving the object back. So
a will holds its testator, and the collector's own test is made here, on what the testators reach: an
object with more references than that part of the heap accounts for is alive, and so is all it reaches.
"""

from __future__ import annotations

import gc
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, ModuleType

from schemecu.values.numeric_vectors import NumericVector


class Holder:
    """Something whose reference to its testator does not count."""

    __slots__ = ("testator",)
    testator: object


# To stop at an object is always safe: whatever it refers to then seems to be alive.
_OPAQUE = (type, ModuleType, CodeType, FrameType, BuiltinFunctionType, NumericVector, Holder)


def sole_holders(holders: Sequence[Holder]) -> list[bool]:
    """For each, whether it has the only reference. Quick, but misses cycles and shared testators."""
    alone = Holder()
    alone.testator = object()
    *counts, one = [sys.getrefcount(holder.testator) for holder in (*holders, alone)]
    return [count == one for count in counts]


def unreachable(holders: Sequence[Holder]) -> list[bool]:
    """For each, whether its testator can be reached only through holders."""
    objects, known_references = _survey(holders)
    objects[0] = object()
    counts = {key: sys.getrefcount(objects[key]) for key in objects}
    ours = counts.pop(0)
    pending = [key for key, count in counts.items() if count - ours > known_references[key]]
    alive = set(pending)
    while pending:
        for key in map(id, _referents(objects[pending.pop()])):
            if key in objects and key not in alive:
                alive.add(key)
                pending.append(key)
    return [id(holder.testator) not in alive for holder in holders]


def _survey(holders: Sequence[Holder]) -> tuple[dict[int, object], Counter[int]]:
    """What the testators reach, and how many references to each object come from there; both by `id`."""
    objects = {id(holder.testator): holder.testator for holder in holders}
    references = Counter(id(holder.testator) for holder in holders)
    pending = list(objects.values())
    while pending:
        for referent in _referents(pending.pop()):
            key = id(referent)
            if key in objects:
                references[key] += 1
            elif gc.is_tracked(referent):
                objects[key] = referent
                references[key] = 1
                pending.append(referent)
    return objects, references


def _referents(value: object) -> Iterable[object]:
    if isinstance(value, FunctionType):
        return value.__closure__, value.__defaults__
    return () if isinstance(value, _OPAQUE) else gc.get_referents(value)
