"""Decides how each call is made, and what each function may do.

A tail call of a known procedure is an ordinary Python call, unless it closes a cycle of tail calls: so
the stack grows by a bounded amount. Other tail calls are deferred. The result of a call is checked for a
deferred one only if its callee may return one.
"""

from __future__ import annotations

from schemecu.scheme.compiler import ir
from schemecu.scheme.compiler.graphs import components
from schemecu.scheme.export_facts import CAPTURES


def _mark_tail_calls(functions: list[ir.Function]) -> None:
    tails = {
        function: [call for holder, at in ir.tail_slots(function) if type(call := holder.kids[at]) is ir.Call]
        for function in functions
    }
    edges: dict[object, list[object]] = {
        each: [call.callee for call in calls] for each, calls in tails.items()
    }
    for group in components(edges):
        order = {function: index for index, function in enumerate(group)}
        for function, index in order.items():
            assert isinstance(function, ir.Function)
            for call in tails[function]:
                call.tail = True
                # Every cycle has an edge that does not go forward in this order.
                call.deferred = call.callee is None or order.get(call.callee, index + 1) <= index


def _update(function: ir.Function, calls: list[ir.Call]) -> bool:
    before = function.bounces, function.effect
    for call in calls:
        callee = call.callee
        function.effect = max(function.effect, call.effect)
        if not call.tail:
            function.suspends |= call.effect == CAPTURES
        elif call.deferred or callee is None or callee.bounces:
            function.bounces = True
    return before != (function.bounces, function.effect)


def find_effects(program: ir.Program) -> None:
    calls: dict[ir.Function, list[ir.Call]] = {}
    pending = list(program.steps)
    while pending:
        function = pending.pop()
        nodes = list(ir.walk(function, into_functions=False))[1:]
        calls[function] = [node for node in nodes if type(node) is ir.Call]
        pending += [node for node in nodes if type(node) is ir.Function]
    _mark_tail_calls(list(calls))
    edges: dict[object, list[object]] = {each: [call.callee for call in made] for each, made in calls.items()}
    for group in components(edges):
        members = [each for each in group if isinstance(each, ir.Function)]
        while sum(_update(function, calls[function]) for function in members):
            pass
