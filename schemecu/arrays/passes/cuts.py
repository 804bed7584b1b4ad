"""Chooses where to cut a graph that has grown too long for one kernel."""

from __future__ import annotations

from collections.abc import Sequence

from schemecu.arrays.array import Array
from schemecu.arrays.passes import fusion

_SHORTEST_CUT = 4


def next_cut(array: Array, spares_expansions: bool) -> Array | None:
    """The array behind one that is best stored, if any is worth it."""
    behind = fusion.delayed_behind(array)
    spared, room = _expansions(behind) if spares_expansions else (), fusion.usual_room()
    fitting = (each for each in behind[1:] if each not in spared and each.nbytes <= room)
    # One that is used twice would most likely be stored in any case.
    for each in sorted(fitting, key=lambda each: each.uses < 2 or not (each.rule.cost or each.rule.skeleton)):
        if len(fusion.delayed_behind(each)) >= _SHORTEST_CUT:
            return each
    return None


def _expansions(arrays: Sequence[Array]) -> set[Array]:
    """Those that are larger than all that their kernel would read, as the terms of a matrix product are.

    They are most likely on their way to a fold, which need not store them.
    """
    largest_read: dict[Array, int] = {}
    for each in reversed(arrays):
        if each.operands and not each.rule.skeleton:
            largest_read[each] = max(largest_read.get(operand, operand.size) for operand in each.operands)
    return {each for each, size in largest_read.items() if each.size > size}
