"""A short cut for the commonest mapped procedure: a stretch, one fold, and a stretch that uses its total.

Interpreting it would take the host about as long as the device takes for fifty million elements. Its columns
have the same forms at every call, so they are worked out once, by compiling the whole procedure as far as its
fold. What is launched is what the interpreter would launch.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from schemecu.arrays.nested import columns, element_kernels, frames, storage
from schemecu.arrays.nested.columns import Column, Form
from schemecu.arrays.nested.kinds import ArrayKind
from schemecu.arrays.nested.launching import ColumnJob
from schemecu.arrays.nested.outputs import Output
from schemecu.arrays.nested.tasks import Lanes, Level
from schemecu.arrays.nested.thread_code import compiled_call
from schemecu.arrays.nested.values import Host, Literal
from schemecu.arrays.nested.verdicts import verdict_for
from schemecu.arrays.operators.combiners import Combiner
from schemecu.arrays.staging import views
from schemecu.arrays.staging.folds import InnerFold, NotLiftable, call_with_totals, next_fold
from schemecu.caches import Cache
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.staged import Datum
from schemecu.scheme import reflect
from schemecu.values.atoms import Symbol


@dataclass(frozen=True)
class _Plan:
    """Without a `finish`, the total is the result."""

    source: Output
    operator: Form
    combiner: Combiner
    finish: Output | None


_plans: Cache[Hashable, _Plan | None] = Cache()
# Stands for a result that is the total itself.
_SAME = Datum(Symbol("total"))


def _fold_in(builder: Builder, call: Sequence[Value]) -> InnerFold:
    with suppress(NotLiftable):
        if len((fold := next_fold(builder, call[0], call[1:], ())).extents) == 1:
            return fold
    raise builder.refusal("the procedure makes no fold of one axis outside its branches")


def _source(builder: Builder, *call: Value) -> Value:
    fold = _fold_in(builder, call)
    return views.indexed(fold.extents, lambda _, at: fold.element(at[0]))


def _operator(builder: Builder, *call: Value) -> Value:
    fold = _fold_in(builder, call)
    return frames.pair(builder, fold.operator, fold.initial)


def _combiner(builder: Builder, *call: Value) -> Value:
    return Datum(_fold_in(builder, call).combiner(builder))


def _finish(builder: Builder, total: Value, *call: Value) -> Value:
    """The code before the fold cannot fail, so any check comes after it."""
    result = call_with_totals(builder, call[0], call[1:], (total,))
    is_checked = any(isinstance(each, ir.Check) for each in ir.walk(builder.scope.body))
    return _SAME if result is total and not is_checked else result


def _worked_out(procedure: Host, arguments: Sequence[Column]) -> _Plan | None:
    code = reflect.core_of(procedure.value)
    if code is None:
        return None
    lanes = Lanes(0, code.position, Level(0), None if code.name else "lambda")

    def result_of(*values: Any) -> Any:
        stretch, _ = compiled_call((*values, procedure, *arguments), lanes)
        return stretch.result if stretch.is_plain else None

    source = result_of(_source)
    # The code before the fold runs again wherever the operator is applied.
    if type(source) is not Output or source.form.can_fail or not isinstance(source.kind, ArrayKind):
        return None
    if isinstance(source.kind.element, ArrayKind) or not (found := result_of(_combiner)):
        return None
    combiner: Combiner | None = found.value
    if combiner is None or not combiner.algebra.is_associative:
        return None
    finish = result_of(_finish, columns.empty(combiner.algebra.state))
    if type(finish) is Literal and finish.value is _SAME.value:
        finish = None
    elif type(finish) is not Output or not frames.is_element(finish.kind):
        return None
    return _Plan(source, compiled_call((_operator, procedure, *arguments), lanes)[0].bare, combiner, finish)


class Fold:
    """One call, ready to run. It `is_safe` if it is known not to fail, and then nothing waits for it."""

    __slots__ = ("_arguments", "_case", "_inputs", "_job", "_plan", "_source", "_verdict", "is_safe")

    def __init__(self, plan: _Plan, inputs: Sequence[Any], arguments: Sequence[Column], count: int) -> None:
        self._plan, self._inputs, self._arguments = plan, inputs, arguments
        self._source = Column(plan.source.form, plan.source.kind, count, inputs, arguments)
        self._job: ColumnJob | None = None
        self.is_safe = False
        # Only then does preparing it launch nothing.
        if plan.source.form.like is not None and all(each.is_stored for each in arguments):
            self._prepare()

    def _prepare(self) -> ColumnJob:
        plan, segments = self._plan, storage.segments_of(self._source)
        operator = Column(
            plan.operator, plan.combiner.algebra.state, segments.count, self._inputs, self._arguments
        )
        job = self._job = storage.prepared(self._source, segments.starts, operator)
        self._verdict = job.once(verdict_for, plan.combiner)
        self._case = self._verdict.case_of(job, segments)
        self.is_safe = self._case == self._verdict.passed
        return job

    def run(self) -> Column:
        plan, job, segments = self._plan, self._job or self._prepare(), storage.segments_of(self._source)
        vectors = element_kernels.fold_elements(job, plan.combiner, segments, may_fail=not self.is_safe)
        self._verdict.passed = self._case
        total = columns.leaf(plan.combiner.algebra.state, segments.count, vectors)
        if plan.finish is None:
            return total
        return Column(
            plan.finish.form, plan.finish.kind, total.count, self._inputs, (total, *self._arguments)
        )


def planned(procedure: Host, arguments: Sequence[Column], count: int) -> Fold | None:
    """None if the procedure is not of that kind."""
    shape, inputs = procedure.taken()
    key: tuple[Hashable, ...] = (shape,)
    for argument in arguments:
        # A delayed row may have a constant length, which could decide a branch that the plan saw undecided.
        if type(argument.kind) is ArrayKind and not argument.is_rows:
            return None
        key += (argument.kind,)
    plan = _plans.get(key)
    if plan is None and key not in _plans:
        plan = _plans[key] = _worked_out(procedure, arguments)
    return Fold(plan, inputs, arguments, count) if plan and count else None
