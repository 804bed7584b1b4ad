"""Decides which delayed arrays share a kernel, and which are stored first.

A producer is fused unless that would compute its elements more than once. That is so if it is read
repeatedly, read at two different places, or has a consumer in another kernel; and it does not matter if the
producer is trivial. A kernel runs one skeleton, so of the folds, scans and stencils that it meets it takes
one, if that hands its elements over at the very place where they are needed.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

from schemecu.arrays.array import Array, Reach, Turn, stored_rule
from schemecu.arrays.expression import Key
from schemecu.arrays.staging.measures import LOOP, TRIVIAL
from schemecu.values.numeric_vectors import NumericVector

# Storing an array that is costly for each element pays if it is ever used again, and costs next to nothing.
_SHARE_OF_MEMORY_FOR_COSTLY = 64
# A loop may use one delayed array at every turn, and must still find its plan.
_MANY_USES = 8
_CACHE_BYTES = 32 << 20
_MOST_COPIES = 256
_STENCIL_READS = 16
_SELECTIVE = ("array-row", "array-slice", "array-gather")


def delayed_behind(root: Array) -> list[Array]:
    """The delayed arrays that one depends on, itself included, with consumers before their producers."""
    return list(reversed(_collect(root, {})))


def _collect(array: Array, found: dict[Array, None]) -> dict[Array, None]:
    # Not a local function: one that calls itself is a cycle, which would keep the arrays until a collection.
    if array.vectors is None and array not in found:
        for operand in array.operands:
            _collect(operand, found)
        found[array] = None
    return found


def to_store_first(root: Array, room: int) -> list[Array]:
    """The producers that the root's kernel cannot take in. One that it could has at most `room` bytes."""
    arrays = delayed_behind(root)
    costs: dict[Array, int] = {}
    for array in reversed(arrays):
        own = LOOP if array.rule.skeleton else array.rule.cost
        costs[array] = own + sum(costs.get(operand, 0) for operand in set(array.operands))

    top = object()
    places: dict[Array, set[object]] = {root: {top}}
    edges: Counter[Array] = Counter()
    repeated: set[Array] = set()
    apart: list[Array] = []
    anchor = None
    for array in arrays:
        if array not in places:
            continue
        rule = array.rule
        again = array is not root and (
            array in repeated or len(places[array]) > 1 or array.uses > edges[array]
        )
        if array is root:
            is_fused = True
        elif rule.skeleton:
            is_fused = not (again or anchor or rule.skeleton == "host") and places[array] == {top}
        elif anchor and (anchor, 0) in places[array] and _is_better_turned_first(array, anchor, room):
            is_fused = False
        elif again:
            # A view passes the matter on to its operands. What has no room can only be computed again.
            is_fused = costs[array] <= TRIVIAL or not rule.cost or array.nbytes > room
        else:
            is_fused = not (
                rule.cost >= LOOP and anchor and array.nbytes * _SHARE_OF_MEMORY_FOR_COSTLY <= room
            )
        if not is_fused:
            apart.append(array)
            continue
        anchor = array if rule.skeleton else anchor
        for position, (operand, reach) in enumerate(zip(array.operands, rule.reach, strict=True)):
            edges[operand] += 1
            places.setdefault(operand, set()).update(
                places[array] if reach is Reach.SAME else [(array, position)]
            )
            if again or reach is Reach.REPEATED:
                repeated.add(operand)
    return apart


def can_be_inlined(root: Array) -> bool:
    """Whether its code stays small if no producer is stored, and each read has a copy of its own."""
    copies: dict[Array, int] = {}
    for array in reversed(delayed_behind(root)):
        reads = _STENCIL_READS if array.rule.who == "array-stencil" else 1
        copies[array] = 1 + reads * sum(copies.get(operand, 0) for operand in array.operands)
    return copies.get(root, 0) <= _MOST_COPIES


def may_skip_failure(root: Array) -> bool:
    """Whether it may not need the element of a producer that failed, and can be computed without."""
    rules = [array.rule for array in delayed_behind(root)]
    return (
        any(rule.who in _SELECTIVE for rule in rules)
        and not any(rule.skeleton == "host" for rule in rules)
        and can_be_inlined(root)
    )


def part_that_fits(root: Array, limit: int) -> Array | None:
    """A producer to store first, if the root's kernel reads more than the device holds at once."""
    needs = {}
    for array in delayed_behind(root)[1:]:
        read = sum(each.nbytes for each in Outline(array).inputs if isinstance(each, NumericVector))
        if array.nbytes < read <= limit - array.nbytes:
            needs[array] = read + array.nbytes
    return min(needs, key=lambda array: abs(needs[array] - limit // 2), default=None)


def _is_better_turned_first(array: Array, anchor: Array, room: int) -> bool:
    """Whether it is a large transpose that a skeleton would read across the grain, and so slowly."""
    folds_rows = anchor.rule.skeleton == "fold" and anchor.shape != ()
    return isinstance(array.rule.details, Turn) and not folds_rows and _CACHE_BYTES < array.nbytes <= room


class Outline:
    """The delayed arrays behind one, and the stored ones that they read, with producers first.

    `signature` is all that decides how the array is computed. `inputs` are the values for its kernel.
    """

    __slots__ = ("indices", "inputs", "signature")

    def __init__(self, root: Array) -> None:
        self.indices: dict[Array, int] = {}
        self.inputs: list[Any] = []
        self.signature: list[Any] = []
        self._visit(root)

    def _visit(self, array: Array) -> None:
        indices, signature = self.indices, self.signature
        if array.vectors is None:
            for operand in array.operands:
                if operand not in indices:
                    self._visit(operand)
                signature.append(indices[operand])
            signature += array.rule, array.shape, array.uses if array.uses < _MANY_USES else _MANY_USES
            self.inputs += array.values
        else:
            signature += array.type, array.shape
            self.inputs += array.shape
            self.inputs += array.vectors
        indices[array] = len(indices)

    @property
    def key(self) -> Key:
        """The part of the signature that the code depends on."""
        return tuple(
            (stored_rule(array.type, len(array.shape)), ())
            if array.vectors is not None
            else (array.rule, tuple(self.indices[operand] for operand in array.operands))
            for array in self.indices
        )
