"""Lets a kernel store the producers that others need too, if it computes them in step with its root.

    v2 = (array-map + v force)    it is wanted later, so fusion alone would give it a kernel of its own
    x2 = (array-map + x v2)       with v2 as a by-product, one kernel writes both

The kernel's root is then a record of the by-products and the array that was asked for.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from schemecu.arrays.array import Array, Reach, Rule
from schemecu.arrays.elements import storage_types
from schemecu.arrays.passes import fusion
from schemecu.arrays.staging.places import Staged
from schemecu.caches import MOST_ENTRIES
from schemecu.offload.types import StructType, Type

# With more vectors to write, a thread takes fewer neighbours, or runs out of registers.
_MOST_VECTORS = 4


@lru_cache(MOST_ENTRIES)
def _record_rule(who: str, types: tuple[Type, ...]) -> Rule:
    def stage(*fields: Staged) -> Staged:
        return Staged(fields[-1].extents, lambda b, place: b.values(*(x.read(b, place) for x in fields)))

    return Rule(who, StructType(None, types), (), (Reach.SAME,) * len(types), stage)


def together(arrays: Sequence[Array]) -> Array:
    """Its vectors are those of each array in turn. It does not count as a use of them."""
    root = arrays[-1]
    record = Array(_record_rule(root.rule.who, tuple(each.type for each in arrays)), root.shape, (), ())
    record.operands, record.weight = arrays, 1 + sum(each.weight for each in arrays)
    return record


def _in_step(root: Array) -> list[Array]:
    """The delayed arrays that it reads at its own place."""
    found = [root]
    for array in found:
        for operand, reach in zip(array.operands, array.rule.reach, strict=False):
            if reach is Reach.SAME and operand.vectors is None and operand.shape == root.shape:
                found += [operand] * (operand not in found)
    return found


def _left_out(outputs: Sequence[Array], room: int, by_rows: bool) -> list[Array]:
    """What one kernel for all the outputs cannot take in. Their other consumers will find them stored."""
    uses = [each.uses for each in outputs]
    try:
        for each in outputs:
            each.uses = 0
        return fusion.to_store_first(together(outputs), room, by_rows)
    finally:
        for each, count in zip(outputs, uses, strict=True):
            each.uses = count


def to_store_with(root: Array, room: int, by_rows: bool) -> tuple[list[Array], list[Array]]:
    """The root's by-products, and the producers that must still be stored first."""
    kept: list[Array] = []
    apart = fusion.to_store_first(root, room, by_rows)
    for array in _in_step(root)[1:]:
        trial = [array, *kept, root]
        if array in apart and sum(len(storage_types(each.type)) for each in trial) <= _MOST_VECTORS:
            rest = _left_out(trial, room, by_rows)
            if array.nbytes <= room and set(trial).isdisjoint(rest):
                kept, apart = trial[:-1], rest
    return kept, apart
