"""Where a kernel reads each of its arrays, in terms of the index that it is working on.

A kernel that works by rows follows that index through reshapes, transposes and replications. So it knows
when a total is needed only in its own row, however the program spreads it there.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from schemecu.arrays.array import Array, Axes, Reach, Shape

# The digits of an array's flat index, highest first. (base, stride) stands for `index // stride % base`.
Digits: TypeAlias = tuple[tuple[int, int], ...]


class ReadSite(NamedTuple):
    """`via` is the consumer that last changed the index, with the operand's position."""

    digits: Digits | None = None
    via: tuple[Array, int] | None = None


def _merged(digits: Iterable[tuple[int, int]]) -> Digits:
    found: list[tuple[int, int]] = []
    for base, stride in digits:
        if found and found[-1][1] == base * stride:
            found[-1] = found[-1][0] * base, stride
        elif base > 1:
            found.append((base, stride))
    return tuple(found)


def _through(digits: Digits, shape: Shape, axes: Axes, operand: Shape, size: int) -> Digits | None:
    """Those of an operand, unless a digit straddles the reader's axes. The index is below `size`."""
    if any(axis is not None and shape[axis] != extent for axis, extent in zip(axes, operand, strict=True)):
        return None
    rest, by_axis = list(digits), [list[tuple[int, int]]() for _ in shape]
    for own, extent in zip(reversed(by_axis), reversed(shape), strict=True):
        while extent > 1:
            base, stride = rest.pop()
            taken = min(base, extent)
            if base % taken or extent % taken:
                return None
            own.insert(0, (taken, stride))
            rest += [(base // taken, stride * taken)] * (base > taken)
            extent //= taken
    picked = ([(n, size)] if axis is None else by_axis[axis] for axis, n in zip(axes, operand, strict=True))
    return _merged(digit for own in picked for digit in own)


def row_length(array: Array) -> int:
    """Of the rows that a fold or a scan runs along."""
    if array.rule.skeleton == "scan":
        return array.shape[-1]
    source = array.operands[-1]
    return source.size if array.rule.details.lifted else source.size // array.size


def row_count(array: Array) -> int:
    return array.size // array.shape[-1] if array.rule.skeleton == "scan" else array.size


class Sites:
    """For a kernel that works element by element. `top` is the site of its own index."""

    top = ReadSite()

    def of_operand(self, array: Array, position: int, site: ReadSite) -> ReadSite:
        return site if array.rule.reach[position] is Reach.SAME else ReadSite(None, (array, position))

    def repeats(self, reach: Reach, sites: set[ReadSite], is_repeated: bool) -> bool:
        """Whether an operand's elements are needed more than once, given whether its consumer's are."""
        return is_repeated or reach is Reach.REPEATED

    def of_root(self, root: Array) -> ReadSite:
        return self.top


class WindowSites(Sites):
    """For a kernel of several stencils, whose threads read all their neighbours for themselves."""

    def repeats(self, reach: Reach, sites: set[ReadSite], is_repeated: bool) -> bool:
        return reach is Reach.SOURCE or super().repeats(reach, sites, is_repeated)


class RowSites(Sites):
    """For a kernel that works by rows, with its root first. `row` is the site of the row's number."""

    def __init__(self, arrays: Sequence[Array], count: int, length: int) -> None:
        self.count, self.length = count, length
        self.top, self.row = ReadSite(_merged([(count * length, 1)])), ReadSite(_merged([(count, length)]))
        self._from_totals: set[Array] = set()
        for array in reversed(arrays):
            if array.operands and (array.rule.skeleton or not self._from_totals.isdisjoint(array.operands)):
                self._from_totals.add(array)

    def of_operand(self, array: Array, position: int, site: ReadSite) -> ReadSite:
        rule, operand, shape = array.rule, array.operands[position], array.shape
        if rule.reach[position] is Reach.SOURCE:
            return self.top
        if rule.reach[position] is Reach.UNREAD and operand.size in (self.count, self.count * self.length):
            return self.of_root(operand)
        axes = rule.axes[position] if rule.axes else None
        if rule.reach[position] is Reach.SAME or axes is None or site.digits is None:
            return super().of_operand(array, position, site)
        if rule.skeleton:
            site, shape = self.top, (*shape, *array.operands[-1].shape)
        digits = _through(site.digits or (), shape, axes, operand.shape, self.count * self.length)
        if digits == self.row.digits and operand in self._from_totals:
            return self.row
        # Each pass has code of its own anyway.
        return (
            self.top if rule.skeleton and digits == self.top.digits else ReadSite(digits, (array, position))
        )

    def repeats(self, reach: Reach, sites: set[ReadSite], is_repeated: bool) -> bool:
        if reach is not Reach.SAME and sites == {self.row}:
            return False
        return super().repeats(reach, sites, is_repeated)

    def of_root(self, root: Array) -> ReadSite:
        return self.row if root.size == self.count else self.top
