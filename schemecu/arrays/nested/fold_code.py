"""Thread code with long folds in it. `fission` takes them out, and each is a pass over all lanes' elements.

The lanes are not split at an `if`, and what follows the last fold runs in that fold's kernel.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from schemecu.arrays.nested import columns, element_kernels, lane_kernels, storage, thread_code
from schemecu.arrays.nested.columns import Column, Form, Segments
from schemecu.arrays.nested.element_kernels import LaneFold
from schemecu.arrays.nested.kinds import ArrayKind
from schemecu.arrays.nested.outputs import Output
from schemecu.arrays.nested.tasks import Lanes
from schemecu.arrays.nested.thread_code import ThreadCode
from schemecu.arrays.nested.values import Leaf, Lifted
from schemecu.arrays.operators.combiners import Combiner, regrouping
from schemecu.arrays.staging import fission, measures, views
from schemecu.arrays.staging.fission import Route, SharedFold
from schemecu.arrays.staging.places import ZERO, Staged, product, zero_of
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Scalar, Value
from schemecu.offload.types import settled
from schemecu.values.scalars import S64


@dataclass
class _RoutedFold(LaneFold):
    """Each use takes a route of its own. `leaves` are the values that the lane's code is given."""

    leaves: Sequence[Value]
    route: Callable[[], Route | None]
    finish: Callable[[Value], Value]

    def term(self, builder: Builder, combiner: Combiner, element: Callable[[Staged], Value]) -> Value:
        idle, route = zero_of(builder, combiner.accumulator), self.route()
        if route is None:
            return idle
        if route.source in self.leaves and not route.guards(True):
            # No check on the way has to do with reading it, and a term with no checks is faster.
            value = element(route.source)
            return route.speculated(lambda _: combiner.term(builder, route.operator, value), idle, True)
        return route.guarded(
            lambda _: combiner.term(builder, route.operator, element(route.source)), idle, True
        )

    def combine(self, builder: Builder, combiner: Combiner, left: Value, right: Value) -> Value:
        def use(route: Route) -> Value:
            total = combiner.combine(builder, route.operator, left, right)
            return builder.convert(total, combiner.accumulator, checked=False)

        return route.speculated(use, left, True) if (route := self.route()) else left

    def start(self, builder: Builder, combiner: Combiner) -> Value:
        idle, route = zero_of(builder, combiner.accumulator), self.route()
        return (
            route.speculated(lambda _: combiner.start(builder, route.initial), idle, False) if route else idle
        )

    def result(self, total: Value) -> Value:
        return self.finish(total)


class FoldCode(ThreadCode):
    """Its forms take the totals of the `folds` as their last operands."""

    def __init__(self, *arguments: Any) -> None:
        self.folds: list[SharedFold] = []
        # For each fold, the number of a leaf whose arrays have its length, if there is one.
        self._models: list[int | None] = []
        super().__init__(*arguments)
        result = self.result
        is_scalar = type(result) is Output and not isinstance(result.kind, ArrayKind)
        self._ends_in_fold = is_scalar and result.form.cost < measures.HEAVY
        self._rereads = len(self.folds) + (not is_scalar) > 1
        is_costly = any(measures.cost(fold.own) >= measures.HEAVY for fold in self.folds)
        # Taken apart, it would store the costly elements that several passes need.
        self.is_usable = bool(self.folds) and not (
            self.refusal or self.is_heavy or (self._rereads and is_costly)
        )
        self._lengths = Form(self._emit_lengths, self._inputs)
        self._folding = Form(self._emit_fold, self._inputs)

    def _tried(self, builder: Builder, leaves: Sequence[Value]) -> Value:
        # Asked first, a product of extents is the same variable in whichever branch it is needed.
        sizes = [product(builder, each.extents) if isinstance(each, Staged) else None for each in leaves]
        value, self.folds = fission.survey(builder, partial(self._call, builder, leaves))
        self._models = [sizes.index(fold.length) if fold.length in sizes else None for fold in self.folds]
        if builder.unit.pinned:
            raise builder.refusal("a length that is pinned now need not be the same next time")
        return value

    def _prepared(
        self, builder: Builder, lane: Scalar, parts: Sequence[Any]
    ) -> tuple[list[Value], list[Value]]:
        """The leaves, and the totals so far."""
        own = len(self._inputs) + len(self._widenings)
        return self._leaves_in(builder, lane, parts[:own]), [read(builder, lane) for read in parts[own:]]

    def _emit(self, builder: Builder, lane: Scalar, *parts: Any) -> Value:
        leaves, totals = self._prepared(builder, lane, parts)
        return fission.with_totals(builder, partial(self._call, builder, leaves), self.folds, totals)

    def _route(self, builder: Builder, leaves: Sequence[Value], totals: Sequence[Value]) -> Route | None:
        return fission.route_to(builder, partial(self._call, builder, leaves), self.folds, totals)

    def _emit_lengths(self, builder: Builder, lane: Scalar, *parts: Any) -> Value:
        route = self._route(builder, *self._prepared(builder, lane, parts))
        return views.iota(
            (builder.scalar(route.guarded(lambda _: route.length, ZERO, False)) if route else ZERO,)
        )

    def _emit_fold(self, builder: Builder, lane: Scalar, *parts: Any) -> Value:
        leaves, totals = self._prepared(builder, lane, parts)

        def finish(total: Value) -> Value:
            if len(totals) + 1 < len(self.folds) or not self._ends_in_fold:
                return total
            value: Value = self.result.form.emit(builder, lane, *parts, lambda *_: total)
            return value

        return _RoutedFold(leaves, partial(self._route, builder, leaves, totals), finish)

    def _segments(self, number: int, leaves: Sequence[Leaf], count: int) -> Segments:
        """An idle lane has no elements, unless its row lies among the others in memory anyway."""
        fold, model = self.folds[number], self._models[number]
        column = None if model is None else leaves[model]
        if type(column) is Column and (column.is_rows or not fold.is_guarded):
            return storage.segments_of(column)
        if isinstance(fold.length, Const) and not fold.is_guarded:
            return columns.even_segments(count, int(fold.length.value))
        lengths = thread_code.column_over(self._lengths, ArrayKind(1, S64), leaves, count)
        return lane_kernels.measure(storage.prepared(lengths, own=lengths), count)

    def run(self, given: Sequence[Leaf], lanes: Lanes) -> Lifted:
        leaves, count = list(given), lanes.count
        if not count:
            totals = [columns.empty(fold.combiner.algebra.state) for fold in self.folds]
            return super().run([*leaves, *totals], lanes)
        for leaf in leaves if self._rereads else ():
            if type(leaf) is Column:
                leaf.expect_reuse()
        for number, fold in enumerate(self.folds):
            is_end = self._ends_in_fold and fold is self.folds[-1]
            kind = self.result.kind if is_end else fold.combiner.algebra.state
            folding = thread_code.column_over(self._folding, S64, leaves, count, is_repeated=True)
            segments = self._segments(number, leaves, count)
            job = storage.prepared(folding, segments.starts, own=folding)
            vectors = element_kernels.fold_elements(job, _combiner(fold, segments), segments, settled(kind))
            total = columns.leaf(kind, count, vectors)
            if is_end:
                result = thread_code.column_over(self.result.form, kind, leaves, count)
                result.become(total)
                return result
            leaves.append(total)
        return super().run(leaves, lanes)


def _combiner(fold: SharedFold, segments: Segments) -> Combiner:
    """A sum of few enough narrow integers cannot overflow."""
    combiner = fold.combiner
    kind = regrouping(combiner.algebra, getattr(fold.initial, "value", None), segments.total)
    return combiner if kind is type(combiner) else kind(combiner.who, combiner.algebra, combiner.position)


def usable(call: Sequence[Lifted], lanes: Lanes) -> Callable[[], Lifted] | None:
    """What makes a call; None if that is better taken apart, as a fold of what all lanes share may be."""
    compiled, leaves = thread_code.compiled_call(call, lanes, kind=FoldCode)
    assert isinstance(compiled, FoldCode)
    if not compiled.is_usable or any(type(leaf) is Column and leaf.count is None for leaf in leaves):
        return None
    return partial(compiled.run, leaves, lanes)
