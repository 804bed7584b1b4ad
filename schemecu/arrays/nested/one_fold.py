"""A short cut for the commonest mapped procedure: a stretch, one fold, and a stretch that uses its total.

Interpreting it would take the host about as long as the device takes for fifty million elements. Its columns
have the same forms at every call, so they are worked out once, by compiling the whole procedure as far as its
fold. What is launched is what the interpreter would launch.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from schemecu.arrays.nested import columns, frames, kernels, storage
from schemecu.arrays.nested.columns import Column, Form
from schemecu.arrays.nested.kinds import ArrayKind, Kind
from schemecu.arrays.nested.lowerings import call_with_fold
from schemecu.arrays.nested.stretches import Output, stretch_of
from schemecu.arrays.nested.values import Host, Literal
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.staged import Datum
from schemecu.offload.types import Type
from schemecu.scheme import reflect
from schemecu.values.atoms import Symbol


@dataclass(frozen=True)
class _Plan:
    """Without a `finish`, the total is the result."""

    source: Output
    operator: Form
    type: Type
    finish: Output | None


_plans: dict[Hashable, _Plan | None] = {}
# Stands for a result that is the total itself.
_SAME = Datum(Symbol("total"))


class _Reached(Exception):
    """Its arguments are the fold's."""


def _stop(*arguments: Value) -> Value:
    raise _Reached(*arguments)


def _fold_in(builder: Builder, call: Sequence[Value]) -> Sequence[Value]:
    try:
        call_with_fold(builder, call, _stop)
    except _Reached as reached:
        return reached.args
    raise builder.refusal("the procedure makes no fold outside its branches")


def _source(builder: Builder, *call: Value) -> Value:
    return _fold_in(builder, call)[2]


def _operator(builder: Builder, *call: Value) -> Value:
    return frames.pair(builder, *_fold_in(builder, call)[:2])


def _any_total(builder: Builder, element: Type, *call: Value) -> Value:
    operator, initial, _ = _fold_in(builder, call)
    return frames.closed_value(builder, operator, initial, "array-fold", element)


def _finish(builder: Builder, total: Value, *call: Value) -> Value:
    before = len(builder.scope.body)

    def given(*_: Value) -> Value:
        nonlocal before
        before = len(builder.scope.body)
        return total

    result = call_with_fold(builder, call, given)
    return _SAME if result is total and len(builder.scope.body) == before else result


def _worked_out(procedure: Host, arguments: Sequence[Column]) -> _Plan | None:
    code = reflect.core_of(procedure.value)
    if code is None:
        return None

    def result_of(*values: Any) -> Any:
        stretch, _ = stretch_of((*values, procedure, *arguments), code.position)
        is_usable = not stretch.refusal and (stretch.is_plain or type(stretch.result) is Literal)
        return stretch.result if is_usable else None

    source = result_of(_source)
    # The code before the fold runs again wherever the operator is applied.
    if type(source) is not Output or source.form.can_fail or not isinstance(source.kind, ArrayKind):
        return None
    if isinstance(source.kind.element, ArrayKind) or not (
        total := result_of(_any_total, source.kind.element)
    ):
        return None
    finish = result_of(_finish, columns.empty(total.kind))
    if type(finish) is Literal and finish.value is _SAME.value:
        finish = None
    elif type(finish) is not Output or not frames.is_element(finish.kind):
        return None
    return _Plan(
        source, stretch_of((_operator, procedure, *arguments), code.position)[0].bare, total.kind, finish
    )


def mapped(procedure: Host, arguments: Sequence[Column], count: int) -> Column | None:
    """The procedure's results in some lanes; None if it is not of that kind."""
    shape, inputs = procedure.taken()
    kinds: list[Kind] = [argument.kind for argument in arguments]
    key = (shape, *kinds)
    plan = _plans[key] if key in _plans else _plans.setdefault(key, _worked_out(procedure, arguments))
    # A delayed row may have a constant length, which could decide a branch that the plan saw undecided.
    if (
        plan is None
        or not count
        or not all(each.is_rows or type(each.kind) is not ArrayKind for each in arguments)
    ):
        return None
    source = Column(plan.source.form, plan.source.kind, count, inputs, arguments)
    operator = Column(plan.operator, plan.type, count, inputs, arguments)
    segments = storage.segments_of(source)
    job = storage.prepared(source, segments.starts, operator)
    total = columns.leaf(plan.type, count, kernels.fold_elements(job, plan.type, segments))
    if plan.finish is None:
        return total
    return Column(plan.finish.form, plan.finish.kind, count, inputs, (total, *arguments))
