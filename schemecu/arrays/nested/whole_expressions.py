"""Offers an expression to `thread_code` as a whole, in each of the ways that it might be one."""

from __future__ import annotations

from functools import lru_cache

from schemecu.arrays.handover import NEEDS_FLATTENING
from schemecu.arrays.nested import fold_code, storage, thread_code
from schemecu.arrays.nested.columns import Column
from schemecu.arrays.nested.host_values import name_of
from schemecu.arrays.nested.merging import unpacked
from schemecu.arrays.nested.tasks import Lanes
from schemecu.arrays.nested.thread_code import Way
from schemecu.arrays.nested.values import LaneClosure, LaneEnvironment, Lifted, Unready, taken_apart
from schemecu.arrays.nested.variables import assigned_in, thunk_of
from schemecu.arrays.staging.balance import UnevenFold
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.refusals import Refusal
from schemecu.scheme import core


@lru_cache(maxsize=1 << 16)
def _called_for_values(node: core.Node) -> list[core.Variable]:
    """The procedures whose results it binds, or passes on."""
    if isinstance(node, core.Let | core.Letrec):
        parts = [value for _, value in node.bindings]
    else:
        parts = list(node.operands) if isinstance(node, core.Call) else []
    operators = [part.operator for part in parts if isinstance(part, core.Call)]
    return [each.variable for each in operators if isinstance(each, core.Reference)]


def makes_local_vector(node: core.Node, environment: LaneEnvironment) -> bool:
    """No column can hold one, so such code cannot be taken apart."""
    return any(name_of(environment.get(each)) == "local-vector" for each in _called_for_values(node))


def _truth(builder: Builder, thunk: Value) -> Value:
    return builder.truth(builder.call(thunk))


def value_of(
    node: core.Node, environment: LaneEnvironment, lanes: Lanes, is_test: bool, is_alone: bool
) -> Lifted:
    """None if the expression is to be taken apart. Of a test, only the truth need be given.

    One that `is_alone` has to run in one thread for each lane.
    """
    call = [LaneClosure(thunk_of(node), environment)]
    try:
        compiled, leaves = thread_code.compiled_call(call, lanes)
    except Unready:
        return None
    if compiled.is_plain:
        return compiled.run(leaves, lanes)
    if is_test and (value := thread_code.call_if_plain(lanes, _truth, *call)) is not None:
        return value
    has_folds = type(compiled.refusal) is UnevenFold and not is_alone
    if has_folds and (work := fold_code.usable(call, lanes)):
        return work()
    boxes = taken_apart(call).boxes if assigned_in(node) or lanes.level.is_ordered else []
    if not (boxes or is_alone):
        return None
    compiled, leaves = thread_code.compiled_call(call, lanes, Way(assigns=bool(boxes), is_alone=is_alone))
    if is_alone and isinstance(compiled.refusal, NEEDS_FLATTENING):
        raise _not_alone(compiled.refusal, lanes)
    if not is_alone and (compiled.refusal or compiled.is_heavy):
        return None
    value = compiled.run(leaves, lanes)
    if not boxes:
        return value
    value, contents = unpacked(lanes, value)
    if type(contents) is Column:
        storage.check(contents)
    assigned = [box for box, is_assignable in zip(boxes, compiled.assignable, strict=True) if is_assignable]
    for box, content in zip(assigned, unpacked(lanes, contents), strict=True):
        box.value = content
    return value


def _not_alone(cause: Refusal, lanes: Lanes) -> Refusal:
    reason = cause.message.split(": ", 1)[-1]
    return lanes.at(cause.position or lanes.position).refusal(
        f"a local-vector belongs to one thread, which must run all the code that sees it; but {reason}",
        "fill the vector in a procedure of its own, which may return it as an array",
    )
