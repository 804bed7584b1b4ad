"""Lets a kernel store the producers that others need too, if it computes them in step with its root.

    v2 = (array-map + v force)    it is wanted later, so fusion alone would give it a kernel of its own
    x2 = (array-map + x v2)       with v2 as a by-product, one kernel writes both

So may other arrays of its shape that are wanted next, if they read something that it does, as the fields of a
simulation do. The kernel's root is then a record of the by-products and the array that was asked for.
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
from schemecu.traversal import breadth_first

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

    def operands(array: Array) -> list[Array]:
        return [x for x in array.rule.in_step(array.operands) if x.vectors is None and x.shape == root.shape]

    return breadth_first([root], operands)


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


def _inputs(array: Array, apart: Sequence[Array]) -> set[Array]:
    """What its kernel reads, once some producers are stored."""
    fused = breadth_first([array], lambda each: () if each in apart else each.operands)
    return {each for each in fused if each in apart or each.vectors is not None}


def to_store_with(
    root: Array, room: int, by_rows: bool, others: Sequence[Array]
) -> tuple[list[Array], list[Array]]:
    """The root's by-products, and the producers that must be stored first. The `others` are wanted next."""
    kept: list[Array] = []
    apart = fusion.to_store_first(root, room, by_rows)

    def rest_with(array: Array) -> list[Array] | None:
        trial = [array, *kept, root]
        if array.nbytes > room or sum(len(storage_types(each.type)) for each in trial) > _MOST_VECTORS:
            return None
        rest = _left_out(trial, room, by_rows)
        return rest if all(set(trial).isdisjoint(fusion.delayed_behind(each)) for each in rest) else None

    for array in others:
        has_kernel = array.vectors is None and array.rule.skeleton != "host"
        if has_kernel and array.shape == root.shape and array not in (*kept, root):
            own = fusion.to_store_first(array, room, by_rows)
            rest = None if _inputs(array, own).isdisjoint(_inputs(root, apart)) else rest_with(array)
            if rest is not None and {*rest} <= {*apart, *own}:
                kept, apart = [array, *kept], rest
    for array in _in_step(root)[1:]:
        if array in apart and (rest := rest_with(array)) is not None:
            kept, apart = [array, *kept], rest
    return kept, apart
