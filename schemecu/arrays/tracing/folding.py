"""Emits the folds and scans of all lanes' arrays, by an operator that one thread can run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from schemecu.arrays.operators import chunks
from schemecu.arrays.operators.algebra import Algebra, any_value, examine, with_law
from schemecu.arrays.operators.combiners import Combiner, InOrder, regrouping
from schemecu.arrays.operators.serial import SerialFold
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ONE, ZERO, Place, Staged, calculate
from schemecu.arrays.tracing import collectives, statements
from schemecu.arrays.tracing.collectives import measured, own, shared
from schemecu.arrays.tracing.kinds import array_of
from schemecu.arrays.tracing.lanes import (
    emit,
    frame_of,
    region,
    require_settled_types,
)
from schemecu.arrays.tracing.tables import Cuts, ElementTable, RowTable, Segments, Table, new_elements
from schemecu.arrays.tracing.uniformity import are_uniform
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Region, Scalar, Value, Var
from schemecu.offload.staged import Primitive
from schemecu.offload.types import Type
from schemecu.values.scalars import BOOL, F64, S64

SCANS = ("array-scan", "array-prescan", "array-scan-left")
# The totals of chunks are cut into chunks in turn, this many times at most.
_DEEPEST = 2

# The host's part: the length of the longest row, and the largest of some numbers.
Extremes = tuple[Callable[[Cuts], int], Callable[[Any], float]]


def algebra_of(
    builder: Builder, who: str, operator: Value, initial: Value, element: Type, commutes: bool = False
) -> Algebra:
    require_settled_types(builder)
    algebra = examine(builder, who, operator, initial, partial(any_value, builder, element))
    require_settled_types(builder)
    assert algebra
    return with_law(builder, who, operator, algebra, commutes)


def _staged(value: Value) -> Staged:
    assert isinstance(value, Staged)
    return value


@dataclass
class Folding:
    """One operation, on arrays of rank 1."""

    builder: Builder
    who: str
    algebra: Algebra
    operator: Value
    initial: Value
    extremes: Extremes

    def value(self, source: Staged) -> Value:
        builder, is_scan = self.builder, self.who in SCANS
        is_regrouped = self.algebra.is_associative and not self.who.endswith("-left")
        algebra = self.algebra
        is_monoid = (
            algebra.is_separable and algebra.is_direct and not (algebra.can_overflow or algebra.minds_nan)
        )
        if is_monoid and is_regrouped and not is_scan and not are_uniform(builder, [self.initial]):
            # From the identity, the fold may be the same in all lanes, or at least start in the same way.
            total = replace(self, initial=algebra.identity(builder)).value(source)
            initial = builder.convert(self.initial, algebra.state, checked=False)
            return builder.convert(builder.call(self.operator, initial, total), algebra.state, checked=False)
        work = partial(self.regrouped if is_regrouped else self._unproved, source)
        result = shared(
            builder, [self.operator, self.initial, source], work, source.extents if is_scan else None
        )
        return self._shifted(_staged(result)) if is_regrouped and self.who == "array-prescan" else result

    def _combiner(self, kind: type[Combiner], algebra: Algebra | None = None) -> Combiner:
        return kind(self.who, algebra or self.algebra, self.builder.position)

    def _rows(self, segments: Segments, states: ElementTable) -> RowTable:
        return RowTable(array_of(states.kind), segments, states)

    def regrouped(self, source: Staged) -> Table:
        builder, initial = self.builder, self.initial.value if isinstance(self.initial, Const) else None
        segments, table = measured(builder, source.extents[0]), new_elements(self.algebra.state)
        kinds = dict.fromkeys([regrouping(self.algebra, initial), regrouping(self.algebra)])
        combiners, regions = list(map(self._combiner, kinds)), dict[str, Region]()
        for nth, combiner in enumerate(combiners):
            regions |= {f"{name} {nth}": x for name, x in self._regions(combiner, source, segments).items()}
        parts: dict[str, Any] = {
            "segments": segments,
            "table": table,
            "combiners": combiners,
            "initial": initial,
        }
        parts |= {
            "operands": segments.variables,
            "results": table.buffers,
            "regions": regions,
            "length": source.extents[0],
        }
        if self.who not in SCANS:
            emit(builder, statements.Fold(builder.position, **parts))
            return table
        emit(builder, statements.Scan(builder.position, **parts, to_end=self.who != "array-prescan"))
        return self._rows(segments, table)

    def _regions(self, combiner: Combiner, source: Staged, segments: Segments) -> dict[str, Region]:
        builder, operator, type_ = self.builder, self.operator, combiner.accumulator
        left, right = any_value(builder, type_), any_value(builder, type_)
        parameters = [x for each in (left, right) for x in builder.leaves(each) if isinstance(x, Var)]

        def accumulator(value: Value) -> Value:
            return builder.convert(value, type_, checked=False)

        return {
            "element": collectives.element_region(
                builder, source, segments, lambda x: accumulator(combiner.term(builder, operator, x))
            ),
            "combine": region(
                builder, parameters, lambda: accumulator(combiner.combine(builder, operator, left, right))
            ),
            "initial": region(builder, (), lambda: accumulator(combiner.start(builder, self.initial))),
        }

    def _shifted(self, scanned: Staged) -> Staged:
        """An exclusive scan, from the inclusive one."""

        def element(builder: Builder, place: Place) -> Value:
            index = place.flat(builder, scanned.extents)
            return builder.branch(
                calculate(builder, "=", index, ZERO),
                lambda: builder.convert(self.initial, self.algebra.state, checked=False),
                lambda: scanned.at(builder, builder.emit("sub", S64, index, ONE)),
            )

        return Staged(scanned.extents, element)

    def scanned_in_order(self, source: Staged, algebra: Algebra, inclusive: bool = True) -> RowTable:
        """By a thread for each lane."""
        builder, combiner, (length,) = self.builder, self._combiner(InOrder, algebra), source.extents
        segments, table = measured(builder, length), new_elements(algebra.state)
        start = segments.start(builder, frame_of(builder).lane)

        def step(index: Scalar, state: Value) -> Value:
            def following() -> Value:
                return combiner.combine(builder, self.operator, state, source.at(builder, index))

            if inclusive:
                kept = after = following()
            else:
                is_last = builder.emit("eq", BOOL, builder.emit("add", S64, index, ONE), length)
                kept, after = state, builder.branch(is_last, lambda: state, following)
            collectives.store(builder, table, builder.emit("add", S64, start, index), kept)
            return after

        collectives.written(
            builder,
            table,
            segments.total,
            lambda: builder.loop(0, length, combiner.start(builder, self.initial), step),
        )
        return self._rows(segments, table)

    # An operator that is not known to be associative, as `chunks` describes. The host takes each decision.

    def _unproved(self, source: Staged) -> Table:
        builder, inclusive, state = self.builder, self.who != "array-prescan", self.algebra.state
        if self.who.endswith("-left") or self.algebra.has_one_grouping:
            return self.scanned_in_order(source, self.algebra, inclusive)
        longest, segments = Var(S64, "longest"), measured(builder, source.extents[0])

        def find_longest(cuts: Cuts) -> list[int]:
            return [
                0 if chunks.goes_in_order(self.algebra, cuts.count, cuts.total) else self.extremes[0](cuts)
            ]

        collectives.on_host(builder, find_longest, [segments], longest)
        is_short = self.decided(lambda length: chunks.goes_in_order(self.algebra, 1, length), longest)
        if self.who in SCANS:
            states = self.either(
                is_short,
                source,
                lambda: own(builder, self.scanned_in_order(source, self.algebra, inclusive), source.extents),
                lambda: _Chunked(self, longest).scanned(source, inclusive),
            )
            return collectives.stored_rows(builder, states, array_of(state))
        serial = SerialFold(
            self.who, self.operator, self.initial, source.extents, lambda at: source.at(builder, *at)
        )
        total = builder.branch(
            is_short,
            lambda: builder.convert(serial.in_order(builder), state, checked=False),
            lambda: self.row(builder).last(source, _Chunked(self, longest).ends(source)),
        )
        return collectives.saved(builder, total, state)

    def decided(self, test: Callable[[Any], bool], argument: Any) -> Var:
        verdict = Var(BOOL, "verdict")
        collectives.on_host(self.builder, lambda value: [test(value)], [argument], verdict)
        return verdict

    def either(self, test: Var, like: Staged, *ways: Callable[[], Value]) -> Staged:
        """One of two arrays that have the extents of a third."""
        made: list[Staged] = []
        self.builder.branch(test, *(partial(lambda way: made.append(_staged(way())), way) for way in ways))
        first, last = made[0], made[-1]

        def element(builder: Builder, at: Place) -> Value:
            index = at.flat(builder, like.extents)
            return builder.branch(test, lambda: first.at(builder, index), lambda: last.at(builder, index))

        return Staged(like.extents, element)

    def row(self, builder: Builder) -> chunks.Row:
        return chunks.Row(builder, self._combiner(Combiner), self.operator, self.initial, ())


@dataclass
class _Chunked(chunks.Chunked[Staged]):
    """No row is over `longest` long. They are the totals of chunks, to some `depth`."""

    folding: Folding
    longest: Var
    depth: int = 0

    def computed(
        self, each: chunks.Each, method: Callable[..., Value], source: Staged, *others: Staged
    ) -> Staged:
        folding, builder, (length,) = self.folding, self.folding.builder, source.extents
        length = chunks.staged_chunks_in(builder, length) if each == "chunk" else length
        array = views.indexed((length,), lambda b, at: method(folding.row(b), *at, source, *others))
        kind = array_of(chunks.type_given_by(method, folding.algebra))
        return _staged(own(builder, collectives.stored_rows(builder, array, kind), (length,)))

    def in_order(self, source: Staged) -> Staged:
        folding = self.folding
        return _staged(
            own(
                folding.builder, folding.scanned_in_order(source, folding.algebra.on_states()), source.extents
            )
        )

    def scanned_totals(self, totals: Staged) -> Staged:
        if self.depth == _DEEPEST:
            return self.in_order(totals)
        folding, fewer = self.folding, Var(S64, "longest")
        collectives.on_host(folding.builder, lambda length: [chunks.chunks_in(length)], [self.longest], fewer)
        is_short = folding.decided(partial(chunks.goes_in_order, folding.algebra.on_states(), 1), fewer)
        deeper = _Chunked(folding, fewer, self.depth + 1)
        return folding.either(is_short, totals, lambda: self.in_order(totals), lambda: deeper.scanned(totals))

    def if_near(self, drifts: Staged, ends: Staged, otherwise: Callable[[], Staged]) -> Staged:
        folding, builder, plus, zero = self.folding, self.folding.builder, Primitive("+"), Const(F64, 0.0)
        adding = algebra_of(builder, "array-sum", plus, zero, F64)
        sums = Folding(builder, "array-sum", adding, plus, zero, folding.extremes).regrouped(drifts)
        is_near = folding.decided(lambda x: folding.extremes[1](x) <= 1, (sums, frame_of(builder).count))
        return folding.either(is_near, ends, lambda: ends, otherwise)
