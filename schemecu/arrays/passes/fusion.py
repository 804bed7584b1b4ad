"""Decides which delayed arrays share a kernel, and which are stored first.

A producer is fused unless that would compute its elements more than once. That is so if it is read
repeatedly, read at two different sites, or has a consumer in another kernel; and it does not matter if
computing it again costs no more than reading it would. A kernel runs one skeleton, so of the folds, scans and
stencils that it meets it takes one, if that hands its elements over at the very site where they are needed.
It may take several stencils of one shape, and a fold may compute the elements of small ones as it goes.

A kernel may instead work by rows. It then takes several folds and scans along the last axis, if each total is
needed only in its own row, as when it is replicated along that row again.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from schemecu.arrays.array import Array, Reach, Turn, stored_rule
from schemecu.arrays.kernels import windows
from schemecu.arrays.kernels.expression import Key
from schemecu.arrays.kernels.sites import ReadSite, RowSites, Sites, WindowSites, row_count, row_length
from schemecu.arrays.operators.combiners import InOrder
from schemecu.arrays.staging.measures import HEAVY, LOOP, TRIVIAL, WORK_A_BYTE
from schemecu.device import current
from schemecu.traversal import breadth_first
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import ScalarType

# Storing an array that is costly for each element pays if it is ever used again, and costs next to nothing.
_SHARE_OF_MEMORY_FOR_COSTLY = 64
# A loop may use one delayed array at every turn, and must still find its plan.
MANY_USES = 8
_CACHE_BYTES = 32 << 20
# Below this, an array's bytes take less time than a launch does.
_LAUNCH_BYTES = 1 << 20
_MOST_COPIES = 256
_MOST_PASSES = 6
_MOST_FOLDED_NEIGHBOURS = 7
# Stencils share a kernel if a thread can still take so many neighbouring elements.
_NARROWEST_WINDOW = 2
# A block has one row, in its registers or else in the cache. Long ones must be enough to go round.
_LONGEST_SCANNED_ROW = 1 << 13
_LONGEST_ROW = 1 << 14
_LONGEST_OF_MANY_ROWS = 1 << 17
_MANY_ROWS = 128


def usual_room() -> int:
    """The most bytes that an array may take if nobody asked for it to be stored."""
    return current.runtime().memory.pool.limit // 2


def delayed_behind(root: Array) -> list[Array]:
    """The delayed arrays that one depends on, itself included, with consumers before their producers."""
    return list(reversed(_collect(root, {}))) if root.vectors is None else []


def _collect(array: Array, found: dict[Array, None]) -> dict[Array, None]:
    # Not a local function: one that calls itself is a cycle, which would keep the arrays until a collection.
    for operand in array.operands:
        if operand.vectors is None and operand not in found:
            _collect(operand, found)
    found[array] = None
    return found


def to_store_first(root: Array, room: int, by_rows: bool) -> list[Array]:
    """The producers that the root's kernel cannot take in. One that it could has at most `room` bytes."""
    arrays = delayed_behind(root)
    if by_rows and (whole := _row_kernel(arrays, room)):
        return whole.apart
    kernel = _Kernel(arrays, room, Sites())
    if any(array.rule.skeleton == "stencil" for array in kernel.apart):
        several = _StencilKernel(arrays, room, WindowSites())
        if len(several.skeletons) > 1:
            return several.apart
    if by_rows and any(map(runs_along_rows, kernel.apart)):
        # What brings the totals of several folds together is small, and lets them share a pass.
        for array in kernel.fused[1:]:
            inner = _row_kernel(delayed_behind(array), room)
            if inner and inner.is_per_row and array.nbytes <= room:
                return [array]
    return kernel.apart


def runs_along_rows(array: Array) -> bool:
    """Whether it folds or scans rows that a team of threads can share."""
    rule = array.rule
    if rule.skeleton not in ("fold", "scan") or isinstance(rule.details.combiner, InOrder) or not array.shape:
        return False
    length = row_length(array)
    if rule.skeleton == "scan":
        return len(array.shape) > 1 and 1 < length <= _LONGEST_SCANNED_ROW
    return length <= (_LONGEST_OF_MANY_ROWS if array.size >= _MANY_ROWS else _LONGEST_ROW)


def _row_kernel(arrays: list[Array], room: int) -> _RowKernel | None:
    """All passes of the kernel have rows of one length, and the root cannot be left out."""
    root = arrays[0]
    passes = filter(runs_along_rows, [root] if root.rule.skeleton else arrays)
    for count, length in dict.fromkeys((row_count(each), row_length(each)) for each in passes):
        if root.size in (count, count * length):
            kernel = _RowKernel(arrays, room, RowSites(arrays, count, length))
            if kernel.gains():
                return kernel
    return None


class _Price(NamedTuple):
    """Of computing an array: the work for an element, and the arrays and vectors that are read.

    It `is_shared` if other consumers need some producer that is part of that work.
    """

    work: int
    reads: frozenset[Array | NumericVector]
    is_shared: bool


def _prices(arrays: list[Array]) -> dict[Array, _Price]:
    prices: dict[Array, _Price] = {}
    for array in reversed(arrays):
        work, is_shared = LOOP if array.rule.skeleton else array.rule.cost, False
        reads: set[Array | NumericVector] = {each for each in array.values if isinstance(each, NumericVector)}
        repeated = [
            x for x, reach in zip(array.operands, array.rule.reach, strict=False) if reach is Reach.REPEATED
        ]
        for operand in set(array.operands):
            price = prices.get(operand)
            if price is None or (operand in repeated and price.work > TRIVIAL):
                reads.add(operand)
            else:
                work += price.work
                reads |= price.reads
                is_shared |= price.is_shared or (
                    price.work > 0 and operand.uses > array.operands.count(operand)
                )
        prices[array] = _Price(work, frozenset(reads), is_shared)
    return prices


class _Kernel:
    """Sorts some arrays, with the root first, into those that are `fused` and those that stay `apart`."""

    def __init__(self, arrays: list[Array], room: int, sites: Sites) -> None:
        self._root = root = arrays[0]
        self._room = room
        self._sites = sites
        self._prices = _prices(arrays)
        self._read_at: dict[Array, set[ReadSite]] = {root: {sites.of_root(root)}}
        self.skeletons: list[Array] = []
        self.fused: list[Array] = []
        self.apart: list[Array] = []
        edges: Counter[Array] = Counter()
        # Those whose elements this kernel would compute more than once, and those that another needs too.
        repeated: set[Array] = set()
        shared: set[Array] = set()
        # The site of an operand that is not read counts only if it has no other.
        unread_at: dict[Array, set[ReadSite]] = {}
        for array in arrays:
            if array not in self._read_at and array not in unread_at:
                continue
            self._read_at.setdefault(array, unread_at.get(array, set()))
            is_repeated = array in repeated or len(self._read_at[array]) > 1
            is_shared = array is not root and (array in shared or array.uses > edges[array])
            if array is not root and not self._takes(array, is_repeated, is_shared):
                self.apart.append(array)
                continue
            self.fused.append(array)
            is_folded_stencil = self._is_folded_stencil(array)
            self.skeletons += [array] if array.rule.skeleton and not is_folded_stencil else []
            shared.update(array.operands if is_shared else ())
            for position, (operand, reach) in enumerate(zip(array.operands, array.rule.reach, strict=True)):
                found = {sites.of_operand(array, position, site) for site in self._read_at[array]}
                edges[operand] += 1
                (unread_at if reach is Reach.UNREAD else self._read_at).setdefault(operand, set()).update(
                    found
                )
                if is_folded_stencil or sites.repeats(reach, found, is_repeated):
                    repeated.add(operand)

    def _takes(self, array: Array, is_repeated: bool, is_shared: bool) -> bool:
        rule, anchor, room = array.rule, self.skeletons[-1] if self.skeletons else None, self._room
        if rule.skeleton:
            is_needed_once = not (is_repeated or is_shared)
            return is_needed_once and (self._takes_skeleton(array) or self._is_folded_stencil(array))
        is_source = anchor and ReadSite(None, (anchor, 0)) in self._read_at[array]
        if anchor and is_source and _is_better_turned_first(array, anchor, room):
            return False
        if is_repeated or is_shared:
            # A view passes the matter on to its operands. What has no room can only be computed again.
            price = self._prices[array]
            is_free = price.work <= TRIVIAL or (not is_repeated and _costs_a_read(array, price))
            is_free &= not (is_repeated and _is_lighter_stored(array))
            return is_free or not rule.cost or array.nbytes > room
        return not (rule.cost >= LOOP and anchor and array.nbytes * _SHARE_OF_MEMORY_FOR_COSTLY <= room)

    def _is_folded_stencil(self, array: Array) -> bool:
        return (
            array.rule.skeleton == "stencil"
            and len(array.rule.details.offsets) <= _MOST_FOLDED_NEIGHBOURS
            and any(
                each.rule.skeleton == "fold" and self._read_at[array] == {ReadSite(None, (each, 0))}
                for each in self.skeletons
            )
        )

    def _takes_skeleton(self, array: Array) -> bool:
        is_in_step = self._read_at[array] == {self._sites.top}
        return is_in_step and array.rule.skeleton != "host" and not self.skeletons


class _StencilKernel(_Kernel):
    def _takes_skeleton(self, array: Array) -> bool:
        stencils = [*self.skeletons, array]
        return (
            self._read_at[array] == {self._sites.top}
            and all(each.rule.skeleton == "stencil" and each.shape == array.shape for each in stencils)
            and windows.fits(windows.reads_of(stencils), _NARROWEST_WINDOW)
        )


def _is_lighter_stored(array: Array) -> bool:
    """Halves are computed from wider numbers, and reach the tensor cores fastest straight from memory."""
    return isinstance(array.type, ScalarType) and array.type.is_half and array.nbytes >= _LAUNCH_BYTES


def _costs_a_read(array: Array, price: _Price) -> bool:
    """Whether computing it moves about as many bytes as it has, which hide its work.

    Every second one of a chain is stored, or a loop would compile a kernel for each length of chain. So is
    one with many uses, which soon pays for its write.
    """
    return (
        array.nbytes >= _LAUNCH_BYTES
        and not price.is_shared
        and array.uses < MANY_USES
        and 4 * sum(each.nbytes for each in price.reads) <= 5 * array.nbytes
        and price.work * array.size <= min(WORK_A_BYTE * array.nbytes, HEAVY * array.size)
    )


class _RowKernel(_Kernel):
    _sites: RowSites

    @property
    def is_per_row(self) -> bool:
        return self._root.size == self._sites.count

    def _takes_skeleton(self, array: Array) -> bool:
        sites = self._sites
        return (
            runs_along_rows(array)
            and (row_count(array), row_length(array)) == (sites.count, sites.length)
            and self._read_at[array] == {sites.of_root(array)}
        )

    def gains(self) -> bool:
        """Whether it saves a pass over memory, its code stays small, and no fold's layout is spoilt."""
        skeletons = self.skeletons
        spreads = not self.is_per_row and any(array.rule.skeleton == "fold" for array in skeletons)
        return (
            1 < len(skeletons) + spreads <= _MOST_PASSES
            and sum(array.rule.cost for array in self.fused) < HEAVY
            and not any(array.rule.turns and self._reads_in_full(array) for array in self.fused)
            and not any(map(self._is_contraction, skeletons))
        )

    def _behind(self, array: Array) -> list[Array | NumericVector]:
        """What the kernel reads for its elements or terms, apart from totals."""
        inner = {array, *(each for each in self.fused if not each.rule.skeleton)}
        reached = breadth_first([array], lambda each: each.operands if each in inner else ())
        vectors = [
            x for each in reached if each in inner for x in each.values if isinstance(x, NumericVector)
        ]
        return [*vectors, *(each for each in reached if each not in self.fused)]

    def _reads_in_full(self, array: Array) -> bool:
        return any(_size(each) >= self._sites.count * self._sites.length for each in self._behind(array))

    def _is_contraction(self, fold: Array) -> bool:
        """Whether its terms come from smaller arrays, whose elements many rows have in common."""
        return len(fold.shape) > 1 and len(self._behind(fold)) > 1 and not self._reads_in_full(fold)


def _size(data: Array | NumericVector) -> int:
    return data.size if isinstance(data, Array) else data.length


def can_be_inlined(root: Array) -> bool:
    """Whether its code stays small if no producer is stored, and each read has a copy of its own."""
    copies: dict[Array, int] = {}
    for array in reversed(delayed_behind(root)):
        copies[array] = 1 + array.rule.reads * sum(copies.get(operand, 0) for operand in array.operands)
    return copies.get(root, 0) <= _MOST_COPIES


def may_skip_failure(root: Array) -> bool:
    """Whether it may not need the element of a producer that failed, and can be computed without."""
    rules = [array.rule for array in delayed_behind(root)]
    return (
        any(rule.selects for rule in rules)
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
            signature += array.rule, array.shape, array.uses if array.uses < MANY_USES else MANY_USES
            self.inputs += array.values
        else:
            signature += array.type, array.shape
            self.inputs += array.shape
            self.inputs += array.vectors
        indices[array] = len(indices)

    @property
    def key(self) -> Key:
        """The part of the signature that the code depends on."""
        key, index_of = [], self.indices.__getitem__
        for array in self.indices:
            rule = array.rule if array.vectors is None else stored_rule(array.type, len(array.shape))
            key.append((rule, tuple(map(index_of, array.operands))))
        return tuple(key)


def key_and_inputs(array: Array) -> tuple[Key, Sequence[Any]]:
    """Those of its outline."""
    if array.vectors is not None:
        return ((stored_rule(array.type, len(array.shape)), ()),), array.shape + array.vectors
    outline = Outline(array)
    return outline.key, outline.inputs
