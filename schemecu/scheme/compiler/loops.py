"""Turns tail calls of known procedures into loops.

A local procedure with one caller, and otherwise only tail calls of itself, moves to that call:

    (fix ((f (lambda (i) ... (f (+ i 1))))) (g (f 0)))   =>   (g (loop ((i 0)) ... (jump (+ i 1))))

Any other procedure that tail-calls itself gets a loop as its body. Procedures that tail-call each other
get copies of each other's bodies, as inner loops.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator

from schemecu.scheme.compiler import ir
from schemecu.scheme.compiler.graphs import components
from schemecu.scheme.compiler.inlines import IDENTICAL

# Python allows 20 nested blocks; the rest are left for the copies below, and two for a `try`.
_DEEPEST_LOOPS = 12
_DEEPEST_IFS = 150
_DEEPEST_COPIES = 5
# In nodes, for each procedure.
_COPY_BUDGET = 400
_SEARCH_BUDGET = 3000


def _tail_calls(parent: ir.Node) -> Iterator[tuple[ir.Node, int, ir.Call]]:
    for holder, index in ir.tail_slots(parent):
        if isinstance(call := holder.kids[index], ir.Call):
            yield holder, index, call


def _scan(root: ir.Node, callee: ir.Function | None) -> tuple[int, int, tuple[ir.Node, int] | None]:
    """The deepest nests of loops and of conditionals, or those around a call of `callee` and its slot."""
    pending = [(root, 0, 0)]
    most_loops = most_ifs = visited = 0
    while pending and (callee is None or visited < _SEARCH_BUDGET):
        node, loops, ifs = pending.pop()
        loops += type(node) is ir.Loop
        ifs += type(node) is ir.If
        most_loops, most_ifs, visited = max(most_loops, loops), max(most_ifs, ifs), visited + 1
        for index, kid in enumerate(node.kids):
            if callee is not None and type(kid) is ir.Call and kid.callee is callee:
                return loops, ifs, (node, index)
            if kid.kids and type(kid) is not ir.Function:
                pending.append((kid, loops, ifs))
    return most_loops, most_ifs, None


def _move_to_caller(fix: ir.Fix) -> bool:
    var, function = fix.variables[0], fix.kids[0]
    assert isinstance(function, ir.Function)
    jumps = [each for each in _tail_calls(function) if each[2].callee is function and function.takes(each[2])]
    if var.references != len(jumps) + 1:
        return False
    outer_loops, outer_ifs, slot = _scan(fix, function)
    if slot is None or not function.takes(call := slot[0].kids[slot[1]]):  # type: ignore[arg-type]
        return False
    inner_loops, inner_ifs, _ = _scan(function, None)
    if outer_loops + inner_loops >= _DEEPEST_LOOPS or outer_ifs + inner_ifs > _DEEPEST_IFS:
        return False
    loop = ir.Loop(function.parameters, [])
    for holder, index, jump in jumps:
        holder.kids[index] = ir.Jump(loop, jump.kids[1:])
    loop.kids = [*call.kids[1:], function.kids[0]]
    slot[0].kids[slot[1]] = loop if jumps else _as_lets(loop)
    return True


def _as_lets(loop: ir.Loop) -> ir.Node:
    body = loop.kids[-1]
    for var, value in zip(loop.parameters[::-1], loop.kids[-2::-1], strict=True):
        body = ir.Let(var, value, body)
    return body


def _as_escapes(receiver: ir.Node) -> ir.Node | None:
    """A continuation that is only called, and only by its receiver's own frame, is a `break`."""
    if type(receiver) is not ir.Function or len(receiver.parameters) != 1 or receiver.rest:
        return None
    var = receiver.parameters[0]
    slots = [
        (node, index)
        for node in ir.walk(receiver, into_functions=False)
        if node is receiver or type(node) is not ir.Function
        for index, kid in enumerate(node.kids)
        if type(kid) is ir.Call and len(kid.kids) == 2 and type(first := kid.kids[0]) is ir.Ref
        if first.var is var
    ]
    loops, ifs, _ = _scan(receiver, None)
    if len(slots) != var.references or loops >= _DEEPEST_LOOPS or ifs > _DEEPEST_IFS:
        return None
    loop = ir.Loop([], receiver.kids)
    for node, index in reversed(slots):
        node.kids[index] = ir.Escape(loop, node.kids[index].kids[1])
    return loop if slots else loop.kids[0]


def _contify(node: ir.Node) -> ir.Node:
    node.kids = [_contify(kid) if kid.kids else kid for kid in node.kids]
    if type(node) is ir.Fix and len(node.variables) == 1 and _move_to_caller(node):
        return node.kids[1]
    if type(node) is ir.Call and node.is_call_cc and len(node.kids) == 2:
        return _as_escapes(node.kids[1]) or node
    return node


def _copy(root: ir.Function) -> ir.Function:
    """Of a function with no loop or function inside it, with new variables."""
    nodes = list(ir.walk(root))
    copies = {node: copy.copy(node) for node in nodes}
    renamed: dict[ir.Var, ir.Var] = {}
    for var in [var for node in nodes for var in ir.bound_by(node)]:
        new = renamed[var] = ir.Var(var.spelling, var.local)
        new.assigned, new.checked, new.references = var.assigned, var.checked, var.references
    for node in copies.values():
        node.kids = [copies[kid] for kid in node.kids]
        if isinstance(node, (ir.Ref, ir.Set, ir.Let)):
            node.var = renamed.get(node.var, node.var)
    function = copies[root]
    assert isinstance(function, ir.Function)
    function.parameters = [renamed[var] for var in root.parameters]
    return function


class _Merger:
    """Rewrites the tail calls of one procedure. `originals` has unchanged copies of its partners."""

    def __init__(self, function: ir.Function, originals: dict[ir.Callee, tuple[ir.Function, int]]) -> None:
        self.function = function
        self.originals = originals
        self.budget = _COPY_BUDGET
        self.open: dict[ir.Callee, ir.Loop] = {}
        self.entered: set[ir.Loop] = set()

    def merge(self) -> None:
        function = self.function
        loop = ir.Loop(function.parameters, [*[ir.Ref(var) for var in function.parameters], *function.kids])
        self._rewrite(function, loop)
        function.kids = [loop if loop in self.entered else loop.kids[-1]]

    def _rewrite(self, owner: ir.Callee, loop: ir.Loop) -> None:
        self.open[owner] = loop
        for holder, index, call in list(_tail_calls(loop)):
            callee, operator = call.callee, call.kids[0]
            if isinstance(callee, ir.Function) and callee.takes(call):
                if replacement := self._replace(callee, call):
                    holder.kids[index] = replacement
                    if isinstance(operator, ir.Ref):
                        self.function.kept.append(operator.var)
            elif self._may_be_itself(call):
                holder.kids[index] = self._guarded_jump(call, loop)
        del self.open[owner]

    def _replace(self, callee: ir.Function, call: ir.Call) -> ir.Node | None:
        if callee in self.open:
            self.entered.add(self.open[callee])
            return ir.Jump(self.open[callee], call.kids[1:])
        original, size = self.originals.get(callee, (callee, _COPY_BUDGET + 1))
        if size > self.budget or len(self.open) > _DEEPEST_COPIES:
            return None
        self.budget -= size
        body = _copy(original)
        loop = ir.Loop(body.parameters, [*call.kids[1:], *body.kids])
        self._rewrite(callee, loop)
        return loop if loop in self.entered else _as_lets(loop)

    def _may_be_itself(self, call: ir.Call) -> bool:
        names, operator = self.function.names_itself, call.kids[0]
        is_named = names is not None and isinstance(operator, ir.GlobalRef) and operator.name == names[0]
        return is_named and self.function.takes(call) and len(self.open) == 1

    def _guarded_jump(self, call: ir.Call, loop: ir.Loop) -> ir.Node:
        """Jumps, unless the procedure's name has been given to another since."""
        assert self.function.names_itself
        self.entered.add(loop)
        variables = [ir.Var() for _ in call.kids[1:]]
        test = ir.Prim(IDENTICAL, [ir.GlobalRef(name, stable=False) for name in self.function.names_itself])
        jump = ir.Jump(loop, [ir.Ref(var) for var in variables])
        other = ir.Call([call.kids[0], *[ir.Ref(var) for var in variables]], call.places)
        return _as_lets(ir.Loop(variables, [*call.kids[1:], ir.If(test, jump, other)]))


def _copyable_size(function: ir.Function) -> int | None:
    nodes = list(ir.walk(function.kids[0]))
    if function.rest or any(isinstance(node, (ir.Loop, ir.Function)) for node in nodes):
        return None
    return len(nodes)


def find_loops(program: ir.Program) -> None:
    for step in program.steps:
        _contify(step)
    functions = [node for step in program.steps for node in ir.walk(step) if type(node) is ir.Function]
    edges: dict[ir.Callee | None, list[ir.Callee | None]] = {
        function: [call.callee for _, _, call in _tail_calls(function)] for function in functions
    }
    for group in components(edges):
        members = [each for each in group if isinstance(each, ir.Function)]
        originals: dict[ir.Callee, tuple[ir.Function, int]] = {}
        for function in members if len(members) > 1 else ():
            if size := _copyable_size(function):
                originals[function] = _copy(function), size
        for function in members:
            if function.rest is None and (
                len(members) > 1 or function in edges[function] or function.names_itself
            ):
                _Merger(function, originals).merge()
