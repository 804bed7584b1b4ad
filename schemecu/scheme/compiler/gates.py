"""Puts gates where a frame may pass into native code: at the head of loops, and of procedures that may recur.

A gate counts how often it is reached. `schemecu.native` describes what lies behind it.
"""

from __future__ import annotations

from itertools import islice

from schemecu.scheme.compiler import ir
from schemecu.scheme.compiler.graphs import components
from schemecu.scheme.compiler.liveness import frame_liveness, variables_of
from schemecu.scheme.export_facts import CAPTURES
from schemecu.scheme.runtime.global_names import (
    EVALUATOR_HOME,
    PYTHON_HOME,
    VARIABLE,
    is_array_access,
    variable_name,
    variable_parts,
)

_APPLY = variable_name("apply", f"{EVALUATOR_HOME}runtime.control")


def _module_called(call: ir.Call) -> str | None:
    operator = call.kids[0]
    if type(operator) is not ir.GlobalRef or operator.name[0] != VARIABLE:
        return None
    home = variable_parts(operator.name)[1]
    return home if home.startswith(PYTHON_HOME) else None


def _is_foreign(call: ir.Call) -> bool:
    """Whether only Python can make it: the primitive may use a device, or capture the continuation."""
    module = _module_called(call)
    if module is None or (name := call.kids[0].name) == _APPLY or is_array_access(name):  # type: ignore[attr-defined]
        return False
    return call.effect == CAPTURES or not module.startswith(EVALUATOR_HOME)


def _completes(node: ir.Node, reached: list[ir.Node]) -> bool:
    """Whether some path through a node makes no foreign call.

    The calls and jumps on such paths are added to `reached`.
    """
    while isinstance(node, (ir.Let, ir.Seq, ir.Fix)):
        if type(node) is not ir.Fix and not _completes(node.kids[0], reached):
            return False
        node = node.kids[-1]
    if type(node) is ir.If:
        return _completes(node.kids[1], reached) | _completes(node.kids[2], reached)
    if type(node) is ir.Loop:
        return _completes(node.kids[-1], reached) or node.is_escaped
    if type(node) is ir.Call and _is_foreign(node):
        return False
    if isinstance(node, (ir.Call, ir.Jump)):
        reached.append(node)
    return True


def _first_place(function: ir.Function, owner: ir.Node) -> ir.Places:
    nodes = ir.walk(owner.kids[-1], into_functions=False)
    found = [
        *islice((node.places for node in nodes if isinstance(node, (ir.Prim, ir.Call)) and node.places), 1)
    ]
    return tuple([(function.name, *places[-1][1:]) for places in found])


def _gate(function: ir.Function, owner: ir.Node, live: list[ir.Var], bound: list[ir.Var]) -> ir.Gate:
    held = [var for var in bound if var.kind & ir.OTHER and (not var.is_shown or var in live)]
    return ir.Gate(live, held, places=_first_place(function, owner))


def _repeats(loop: ir.Loop) -> bool:
    """Whether it can make a whole turn with no foreign call."""
    reached: list[ir.Node] = []
    _completes(loop.kids[-1], reached)
    return any(type(node) is ir.Jump and node.loop is loop for node in reached)


def _gate_loops(function: ir.Function, loops: list[ir.Loop]) -> None:
    if not loops:
        return
    liveness, bound = frame_liveness(function), variables_of(function)
    for loop in loops:
        loop.gate = _gate(function, loop, liveness.members(liveness.before[loop.kids[-1]]), bound)


def arm_for_gate(branch: ir.If) -> int | None:
    """The index of an arm, if the other is a base case. Such cases are most of a tree's calls.

    A gate at the branch can go there, since a test has no effect and native code may make it again.
    """
    for arm, other in ((2, 1), (1, 2)):
        nodes = ir.walk(branch.kids[other], into_functions=False)
        if not any(isinstance(node, (ir.Call, ir.Jump, ir.Loop)) for node in nodes):
            return arm
    return None


def place_gates(program: ir.Program) -> None:
    callees: dict[object, list[object]] = {}
    pending = list(program.steps)
    while pending:
        function = pending.pop()
        nodes = list(ir.walk(function, into_functions=False))[1:]
        pending += [node for node in nodes if type(node) is ir.Function]
        _gate_loops(function, [node for node in nodes if type(node) is ir.Loop and _repeats(node)])
        if function.source and not (type(body := function.kids[0]) is ir.Loop and body.gate):
            reached: list[ir.Node] = []
            _completes(body, reached)
            calls = [node for node in reached if type(node) is ir.Call and not _module_called(node)]
            # An unknown procedure may call this one back.
            callees[function] = [call.callee or function for call in calls]
    for group in components(callees):
        for each in group:
            if isinstance(each, ir.Function) and (len(group) > 1 or each in callees.get(each, ())):
                given = ir.bound_by(each)
                each.gate = _gate(each, each, [*given, *each.captured], given)
