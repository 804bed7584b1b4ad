"""Where a kernel reads each of its arrays, in terms of the index that it is working on.

A kernel that works by rows follows that index through reshapes, transposes and replications. So it knows
when a total is needed only in its own row, however the program spreads it there.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from schemecu.arrays.array import Array, Reach, Shape

# The digits of an array's flat index, highest first. (base, stride) stands for `index // stride % base`.
Digits: TypeAlias = tuple[tuple[int, int], ...]


class Site(NamedTuple):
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


def _through(digits: Digits, shape: Shape, axes: Sequence[int]) -> Digits | None:
    """Those of the operand of a view of some shape, unless a digit straddles its axes."""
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
    return _merged(digit for axis in axes for digit in by_axis[axis])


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

    top = row = Site()

    def of_operand(self, array: Array, position: int, site: Site) -> Site:
        return site if array.rule.reach[position] is Reach.SAME else Site(None, (array, position))

    def of_root(self, root: Array) -> Site:
        return self.top


class RowSites(Sites):
    """For a kernel that works by rows, with its root first. `row` is the site of the row's number."""

    def __init__(self, arrays: Sequence[Array], count: int, length: int) -> None:
        self.count, self.length = count, length
        self.top, self.row = Site(_merged([(count * length, 1)])), Site(_merged([(count, length)]))
        self._from_totals: set[Array] = set()
        for array in reversed(arrays):
            if array.operands and (array.rule.skeleton or not self._from_totals.isdisjoint(array.operands)):
                self._from_totals.add(array)

    def of_operand(self, array: Array, position: int, site: Site) -> Site:
        rule, digits = array.rule, None
        if rule.reach[position] is Reach.SOURCE:
            return self.top
        if rule.skeleton:
            # A fold that was lifted out of a procedure reads the procedure's arguments once for each row.
            digits = site.digits if position < len(array.operands) - 1 else None
        elif rule.axes is not None and site.digits is not None:
            digits = _through(site.digits, array.shape, rule.axes)
        else:
            return super().of_operand(array, position, site)
        is_own = digits == self.row.digits and array.operands[position] in self._from_totals
        return self.row if is_own else Site(digits, (array, position))

    def of_root(self, root: Array) -> Site:
        return self.row if root.size == self.count else self.top
