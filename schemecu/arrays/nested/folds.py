"""Folds and scans of all lanes' arrays, by an operator that one thread can run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from schemecu.arrays.array import stored
from schemecu.arrays.handover import NEEDS_FLATTENING
from schemecu.arrays.inner.folds import fold_left
from schemecu.arrays.nested import columns, element_kernels, frames, lane_kernels, storage, thread_code
from schemecu.arrays.nested.columns import Column, Form, Reader, Segments
from schemecu.arrays.nested.element_kernels import LaneFold
from schemecu.arrays.nested.kinds import stand_in
from schemecu.arrays.nested.tasks import Lanes
from schemecu.arrays.nested.values import Host, Lifted, Literal
from schemecu.arrays.operators import chunks
from schemecu.arrays.operators.algebra import Algebra, examine, with_law
from schemecu.arrays.operators.combiners import Combiner, InOrder, regrouping
from schemecu.arrays.ops import folds
from schemecu.arrays.procedures import as_element
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import Staged
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.staged import Datum
from schemecu.offload.types import Type
from schemecu.scheme.builtins import arithmetic
from schemecu.values.scalars import F64, S64, ScalarType

SCANS = ("array-scan", "array-prescan", "array-scan-left")


def _examined(builder: Builder, who: str, operator: Value, initial: Value, element: Type) -> Value:
    builder.what = who
    builder.type_of(as_element(builder, initial))
    algebra = examine(builder, who, operator, initial, lambda: stand_in(builder, element))
    assert algebra
    return Datum(with_law(builder, who, operator, algebra))


def algebra_of(lanes: Lanes, who: str, operator: Lifted, initial: Lifted, element: Type) -> Algebra | None:
    """None if one thread cannot run the operator."""
    trial, _ = thread_code.compiled_call((_examined, who, operator, initial, element), lanes)
    if isinstance(trial.refusal, NEEDS_FLATTENING):
        return None
    algebra: Algebra = thread_code.result_of(trial).value
    return algebra


def _chunk_step(
    builder: Builder,
    combiner: Combiner,
    each: chunks.Each,
    method: Callable[..., Value],
    operator: Value,
    initial: Value,
    *arrays: Staged,
) -> Value:
    def value(builder: Builder, at: tuple[Value, ...]) -> Value:
        return method(chunks.Row(builder, combiner, operator, initial, ()), *at, *arrays)

    if each == "row":
        return value(builder, ())
    (length,) = arrays[0].extents
    return views.indexed((chunks.staged_chunks_in(builder, length) if each == "chunk" else length,), value)


def _largest(numbers: Column, type_: ScalarType) -> Any:
    array = stored(type_, (numbers.lanes,), storage.vectors_of(numbers))
    return folds.fold_all(arithmetic.primitives["max"], 0, array)


def _longest(segments: Segments) -> int:
    return segments.width if segments.width >= 0 else int(_largest(columns.lengths(segments), S64))


@dataclass
class _GivenFold(LaneFold):
    """Its arrays are one column, and its operator and initial value another."""

    lane: Scalar
    arrays: Reader
    pairs: Reader

    def term(self, builder: Builder, combiner: Combiner, element: Callable[[Staged], Value]) -> Value:
        value = element(self.arrays(builder, self.lane))
        return combiner.term(builder, self.pairs(builder, self.lane).fields[0], value)

    def combine(self, builder: Builder, combiner: Combiner, left: Value, right: Value) -> Value:
        return combiner.combine(builder, self.pairs(builder, self.lane).fields[0], left, right)

    def start(self, builder: Builder, combiner: Combiner) -> Value:
        return combiner.start(builder, self.pairs(builder, self.lane).fields[1])


_FOLD = Form(lambda _, *parts: _GivenFold(*parts))


@dataclass
class Folding:
    """One operation, with its operator and initial value. Its arrays have rank 1, and are in all `lanes`."""

    lanes: Lanes
    who: str
    algebra: Algebra
    operator: Lifted
    initial: Lifted

    def of(self, source: Column) -> Column:
        segments, is_scan = storage.segments_of(source), self.who in SCANS
        if not segments.count or (is_scan and not segments.total):
            nothing = columns.empty(self.algebra.state)
            return columns.rows(segments, nothing) if is_scan else nothing
        if self.who.endswith("-left") or not self.algebra.is_associative:
            return self._unproved(source, segments)
        initial = self.initial.value if type(self.initial) in (Host, Literal) else None
        combiner = self._combiner(regrouping(self.algebra, initial, segments.total))
        fold = Column(_FOLD, S64, segments.count, (), (source, self._pair()))
        job = storage.prepared(fold, segments.starts, own=fold)
        if not is_scan:
            totals = element_kernels.fold_elements(job, combiner, segments, self.algebra.state)
            return columns.leaf(self.algebra.state, segments.count, totals)
        totals = element_kernels.scan_elements(job, combiner, segments, self._is_inclusive)
        rows = columns.rows(segments, columns.leaf(self.algebra.state, segments.total, totals))
        return rows if self._is_inclusive else self._call(frames.shifted, self.initial, rows)

    @property
    def _is_inclusive(self) -> bool:
        return self.who != "array-prescan"

    def _combiner(self, kind: type[Combiner]) -> Combiner:
        return kind(self.who, self.algebra, self.lanes.position)

    def _call(self, *values: Lifted) -> Column:
        return thread_code.as_column(self.lanes, thread_code.call(self.lanes, *values))

    def _pair(self) -> Column:
        pair, leaves = thread_code.compiled_call((frames.pair, self.operator, self.initial), self.lanes)
        return thread_code.column_over(
            pair.bare, self.algebra.state, leaves, self.lanes.count, is_repeated=True
        )

    def _unproved(self, source: Column, segments: Segments) -> Column:
        def goes_in_order(length: int) -> bool:
            return self.who.endswith("-left") or chunks.goes_in_order(self.algebra, segments.count, length)

        if goes_in_order(segments.total) or goes_in_order(longest := _longest(segments)):
            if self.who in SCANS:
                return self._scanned(self.algebra, source, self._is_inclusive)
            total = self._call(fold_left, self.who, self.operator, self.initial, source)
            return storage.store(self._call(frames.converted, total, self.algebra.state))
        source.expect_reuse()
        if self.who in SCANS:
            return chunks.scan(self, source, longest, self._is_inclusive)
        return chunks.fold(self, source, longest)

    def _scanned(self, algebra: Algebra, source: Column, inclusive: bool) -> Column:
        segments = storage.segments_of(source)
        job = storage.prepared(source, segments.starts, self._pair())
        states = lane_kernels.scan_by_lane(
            job, InOrder(self.who, algebra, self.lanes.position), segments, inclusive
        )
        return columns.rows(segments, columns.leaf(algebra.state, segments.total, states))

    # The steps of `chunks`.

    def computed(
        self, each: chunks.Each, method: Callable[..., Value], source: Column, *others: Column
    ) -> Column:
        step = self._combiner(Combiner), each, method, self.operator, self.initial
        return storage.store(self._call(_chunk_step, *step, source, *others))

    def scanned_in_order(self, source: Column) -> Column:
        return self._scanned(self.algebra.on_states(), source, inclusive=True)

    def largest_sum(self, numbers: Column) -> float:
        who, zero = "array-sum", Literal(0)
        algebra = algebra_of(self.lanes, who, frames.PLUS, zero, F64)
        assert algebra
        return float(_largest(Folding(self.lanes, who, algebra, frames.PLUS, zero).of(numbers), F64))
