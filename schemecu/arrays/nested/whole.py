"""Offers an expression to `stretches` as a whole, in each of the ways that it might be one."""

from __future__ import annotations

from schemecu.arrays.handover import NEEDS_FLATTENING
from schemecu.arrays.nested import storage, stretches
from schemecu.arrays.nested.columns import Column
from schemecu.arrays.nested.hosts import name_of
from schemecu.arrays.nested.merging import unpacked
from schemecu.arrays.nested.stretches import Way
from schemecu.arrays.nested.tasks import Lanes
from schemecu.arrays.nested.values import Closure, Environment, Lifted, Unready, taken_apart
from schemecu.arrays.nested.variables import assigned_in, thunk_of
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.refusals import Refusal
from schemecu.scheme import core


def makes_local_vector(node: core.Node, environment: Environment) -> bool:
    """Whether it binds one, or passes one on. No column can hold that, so its code cannot be taken apart."""
    if isinstance(node, core.Let | core.Letrec):
        parts = [value for _, value in node.bindings]
    else:
        parts = list(node.operands) if isinstance(node, core.Call) else []
    operators = [part.operator for part in parts if isinstance(part, core.Call)]
    called = [environment.get(each.variable) for each in operators if isinstance(each, core.Reference)]
    return "local-vector" in map(name_of, called)


def _truth(builder: Builder, thunk: Value) -> Value:
    return builder.truth(builder.call(thunk))


def value_of(node: core.Node, environment: Environment, lanes: Lanes, is_test: bool) -> Lifted:
    """None if the expression is to be taken apart. Of a test, only the truth need be given."""
    call = [Closure(thunk_of(node), environment)]
    if (value := stretches.call_if_plain(lanes, *call)) is not None:
        return value
    if is_test and (value := stretches.call_if_plain(lanes, _truth, *call)) is not None:
        return value
    way = Way.ALONE if makes_local_vector(node, environment) else Way.PURE
    try:
        boxes = taken_apart(call).boxes if assigned_in(node) or lanes.level.is_ordered else []
    except Unready:
        return None
    if boxes:
        way |= Way.ASSIGNS
    if not way:
        return None
    stretch, leaves = stretches.stretch_of(call, lanes, way)
    if Way.ALONE in way and isinstance(stretch.refusal, NEEDS_FLATTENING):
        raise _not_alone(stretch.refusal, lanes)
    if Way.ALONE not in way and (stretch.refusal or stretch.is_heavy):
        return None
    value = stretches.run(stretch, leaves, lanes)
    if Way.ASSIGNS not in way:
        return value
    value, contents = unpacked(lanes, value)
    if type(contents) is Column:
        storage.check(contents)
    assigned = [box for box, is_assignable in zip(boxes, stretch.assignable, strict=True) if is_assignable]
    for box, content in zip(assigned, unpacked(lanes, contents), strict=True):
        box.value = content
    return value


def _not_alone(cause: Refusal, lanes: Lanes) -> Refusal:
    reason = cause.message.split(": ", 1)[-1]
    return lanes.at(cause.position or lanes.position).refusal(
        f"a local-vector belongs to one thread, which must run all the code that sees it; but {reason}",
        "fill the vector in a procedure of its own, which may return it as an array",
    )
