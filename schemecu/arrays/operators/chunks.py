"""Folds and scans by an operator that could not be proved associative.

A short row goes from left to right. A long one is cut into chunks, whose totals are scanned, in this same
way, for the state at the end of each. Then each chunk is run from left to right, from the state before it,
and must arrive at the state after it. If all do, the result is the left-to-right one, by induction. The
states that are tested are the true ones, so an operator need be associative only on the data given.

Floats need only arrive near. If what they miss by adds up to more than rounding, the rows go in order.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, Literal, TypeAlias, TypeVar

from schemecu.arrays.operators import comparison
from schemecu.arrays.operators.algebra import Algebra, labelled_loop
from schemecu.arrays.operators.combiners import Combiner, in_f64
from schemecu.arrays.operators.proofs import Law
from schemecu.arrays.staging.places import ONE, ZERO, Extents, Staged, calculate
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Scalar, Value
from schemecu.offload.lowering.numbers import all_of
from schemecu.offload.staged import Struct
from schemecu.offload.types import Type, leaf_types
from schemecu.values.scalars import BOOL, F64, S64

A = TypeVar("A")

CHUNK = 16
# One thread takes about 0.1 ms for a row this long. And this many rows fill a device, however long they are.
LONGEST_IN_ORDER = 4096
_ROWS_TO_FILL = 1 << 14
# Below this, an operator that a NaN would upset goes in order too.
_LONGEST_TINY = 32


def goes_in_order(algebra: Algebra, rows: int, length: int) -> bool:
    """Whether rows that are at most so long are best left to a thread each."""
    if algebra.is_associative:
        return algebra.law is Law.ASSOCIATIVE_IF_ORDERED and rows * length <= _LONGEST_TINY
    return algebra.has_one_grouping or length <= LONGEST_IN_ORDER or rows >= _ROWS_TO_FILL


def chunks_in(length: int) -> int:
    """How many come before the last one, which need not be whole and has no total."""
    return max(length - 1, 0) // CHUNK


def chunk_of(builder: Builder, index: Scalar) -> Scalar:
    return builder.emit("quotient", S64, index, Const(S64, CHUNK))


def staged_chunks_in(builder: Builder, length: Scalar) -> Scalar:
    return chunk_of(builder, builder.emit("sub", S64, length, ONE))


@dataclass
class Row:
    """One row of some arrays, at the coordinates `outer`. The first has the elements."""

    builder: Builder
    combiner: Combiner
    operator: Value
    initial: Value
    outer: Extents

    def total(self, chunk: Scalar, source: Staged) -> Value:
        first = self._first(chunk)
        start = self.combiner.term(self.builder, self.operator, self._at(source, first))
        return self._run(source, self._after(first, 1), self._after(first, CHUNK), start)

    def running(self, index: Scalar, source: Staged, ends: Staged) -> Value:
        return self._before(chunk_of(self.builder, index), self._after(index, 1), source, ends)

    def preceding(self, index: Scalar, source: Staged, ends: Staged) -> Value:
        return self._before(chunk_of(self.builder, index), index, source, ends)

    def last(self, source: Staged, ends: Staged) -> Value:
        return self._before(ends.extents[-1], source.extents[-1], source, ends)

    def drift(self, chunk: Scalar, source: Staged, totals: Staged, ends: Staged) -> Value:
        """It is an error if the chunk plainly misses its end. See `comparison` for the value."""
        builder, algebra, start = self.builder, self.combiner.algebra, self._start(chunk, ends)
        outcome = self._both_ways(chunk, source, start, self._at(totals, chunk))
        self._require_same(*outcome)
        # A difference that hides in the rounding of an f32 would still add up over many chunks.
        if (state := in_f64(algebra.state)) != algebra.state:
            wide = replace(self, combiner=replace(self.combiner, algebra=replace(algebra, state=state)))
            outcome = wide._both_ways(
                chunk, source, wide.combiner.start(builder, start), wide.total(chunk, source)
            )
        drifts = []
        for x, y, size, type_ in zip(*map(builder.leaves, outcome), leaf_types(algebra.state), strict=True):
            rounding = calculate(builder, "*", size, comparison.ROUNDING)
            part = comparison.drift(builder, x, y, size, rounding)
            drifts.append(calculate(builder, "*", part, 1 / comparison.most_drift([type_])))
        return comparison.largest(builder, drifts)

    def end(self, chunk: Scalar, source: Staged, states: Staged) -> Value:
        return self._at(states, self._after(self._first(chunk), CHUNK - 1))

    def _both_ways(
        self, chunk: Scalar, source: Staged, start: Value, total: Value
    ) -> tuple[Value, Value, Value]:
        """The state after a chunk in order, the same regrouped, and the largest that each field has been."""
        builder = self.builder

        def step(index: Scalar, carried: Value) -> Value:
            assert isinstance(carried, Struct)
            state = self._step(carried.fields[0], self._at(source, index))
            return Struct(None, (state, _largest(builder, carried.fields[1], state)))

        first, sizes = self._first(chunk), _largest(builder, _sizes(builder, start), total)
        carried = self._loop(first, self._after(first, CHUNK), Struct(None, (start, sizes)), step)
        assert isinstance(carried, Struct)
        return carried.fields[0], self._step(start, total), carried.fields[1]

    def _require_same(self, in_order: Value, regrouped: Value, sizes: Value) -> None:
        builder, tests = self.builder, []
        overall = comparison.largest(builder, builder.leaves(sizes))
        for x, y, size in zip(*map(builder.leaves, (in_order, regrouped, sizes)), strict=True):
            # What is known to differ gets no benefit of the doubt: slight differences would add up.
            is_refuted = self.combiner.algebra.law is Law.REFUTED
            own, other = (0.0, 0.0) if is_refuted else comparison.tolerances(x.type)
            slack = builder.primitive(
                "+", builder.primitive("*", own, size), builder.primitive("*", other, overall)
            )
            tests.append(builder.truth(builder.primitive("<=", comparison.gap(builder, x, y), slack)))
        with builder.at(self.combiner.position):
            comparison.require_same(builder, self.combiner.who, all_of(builder, tests), in_order, regrouped)

    def _at(self, array: Staged, index: Scalar) -> Value:
        return array.at(self.builder, *self.outer, index)

    def _first(self, chunk: Scalar) -> Scalar:
        return self.builder.emit("mul", S64, chunk, Const(S64, CHUNK))

    def _after(self, index: Scalar, distance: int) -> Scalar:
        return self.builder.emit("add", S64, index, Const(S64, distance))

    def _step(self, state: Value, element: Value) -> Value:
        builder, combiner = self.builder, self.combiner
        term = combiner.term(builder, self.operator, element)
        return combiner.finish(builder, combiner.combine(builder, self.operator, state, term))

    def _run(self, source: Staged, start: Scalar, end: Scalar, state: Value) -> Value:
        return self._loop(start, end, state, lambda k, x: self._step(x, self._at(source, k)))

    def _loop(
        self, start: Scalar, end: Scalar, state: Value, step: Callable[[Scalar, Value], Value]
    ) -> Value:
        return labelled_loop(self.builder, self.builder.type_of(state), start, end, state, step)

    def _start(self, chunk: Scalar, ends: Staged) -> Value:
        return self.builder.branch(
            self.builder.emit("lt", BOOL, ZERO, chunk),
            lambda: self._at(ends, self._after(chunk, -1)),
            lambda: self.combiner.start(self.builder, self.initial),
        )

    def _before(self, chunk: Scalar, end: Scalar, source: Staged, ends: Staged) -> Value:
        return self._run(source, self._first(chunk), end, self._start(chunk, ends))


def _sizes(builder: Builder, state: Value) -> Value:
    return Struct(None, tuple(comparison.size_of(builder, leaf) for leaf in builder.leaves(state)))


def _largest(builder: Builder, sizes: Value, state: Value) -> Value:
    pairs = zip(builder.leaves(sizes), builder.leaves(_sizes(builder, state)), strict=True)
    return Struct(None, tuple(builder.emit("max", F64, x, y) for x, y in pairs))


# What there is a value for, in each row. The method of `Row` that gives it takes its index, if it has one.
Each: TypeAlias = Literal["chunk", "element", "row"]


def type_given_by(method: Callable[..., Value], algebra: Algebra) -> Type:
    return F64 if method is Row.drift else algebra.state


class Chunked(ABC, Generic[A]):
    """The order of the steps. The host's arrays and those of flattened code each say how to take one."""

    @abstractmethod
    def computed(self, each: Each, method: Callable[..., Value], source: A, *others: A) -> A:
        """All its values are computed, so that their errors are raised."""

    @abstractmethod
    def in_order(self, source: A) -> A:
        """The inclusive scan, by a thread for each row."""

    @abstractmethod
    def scanned_totals(self, totals: A) -> A:
        """In order if the rows are short, and otherwise by chunks again."""

    @abstractmethod
    def if_near(self, drifts: A, ends: A, otherwise: Callable[[], A]) -> A:
        """The `ends`, if no row's drifts add up to more than 1."""

    def ends(self, source: A) -> A:
        """The state after each chunk."""
        totals = self.computed("chunk", Row.total, source)
        ends = self.scanned_totals(totals)
        drifts = self.computed("chunk", Row.drift, source, totals, ends)
        return self.if_near(
            drifts, ends, lambda: self.computed("chunk", Row.end, source, self.in_order(source))
        )

    def scanned(self, source: A, inclusive: bool = True) -> A:
        return self.computed(
            "element", Row.running if inclusive else Row.preceding, source, self.ends(source)
        )
