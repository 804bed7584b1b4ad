"""Infers which variables hold numbers, and of what kind, so that templates can drop their checks.

    (loop ((i 0)) ... (vector-ref v i) ... (jump (+ i 1)))      i is a natural number: no test of its sign

Kinds flow through bindings and jumps, out of known procedures, and into those whose every call is in sight.
"""

from __future__ import annotations

from collections import defaultdict

from schemecu.scheme.compiler import ir
from schemecu.scheme.compiler.inlines import INLINES

_STEPS = (INLINES["+", 2], INLINES["-", 2])


def _kind(node: ir.Node, read: list[ir.Var]) -> int:
    """A jump has no value, and so the empty kind. The variables consulted are added to `read`."""
    while isinstance(node, (ir.Let, ir.Seq, ir.Fix, ir.Loop)):
        if type(node) is ir.Loop and node.is_escaped:
            return ir.ANYTHING
        node = node.kids[-1]
    if type(node) is ir.Const:
        if type(node.value) is int:
            return ir.NATURAL if node.value >= 0 else ir.NEGATIVE
        return ir.FLOAT if type(node.value) is float else ir.OTHER | ir.OTHER_NUMBER
    if type(node) is ir.Prim:
        kind = node.inline.kind
        return kind if isinstance(kind, int) else kind(*[_kind(kid, read) for kid in node.kids])
    if type(node) is ir.If:
        return _kind(node.kids[1], read) | _kind(node.kids[2], read)
    if isinstance(node, (ir.Ref, ir.GlobalRef)):
        var = node.var
    elif type(node) is ir.Call and type(callee := node.callee) is ir.Function:
        var = callee.result
    else:
        return 0 if type(node) is ir.Jump else ir.ANYTHING
    if var is None:
        return ir.ANYTHING
    read.append(var)
    return var.kind


def kind_of(node: ir.Node) -> int:
    return _kind(node, []) or ir.ANYTHING


def _is_word(node: ir.Node) -> bool:
    return type(node) is ir.Const and type(node.value) is int and node.value.bit_length() <= 64


def _without_steps(node: ir.Node) -> ir.Node:
    """The `i` of `(+ i 1)`."""
    while type(node) is ir.Prim and node.inline in _STEPS and _is_word(node.kids[1]):
        node = node.kids[0]
    return node


def is_count(node: ir.Node) -> bool:
    """An integer that starts small and moves by small steps, so no run is long enough to make it huge."""
    start = _without_steps(node)
    return start.var.is_count if type(start) is ir.Ref else _is_word(start)


def may_overflow(node: ir.Node) -> bool:
    """Whether an operation may make a float of a huge integer. Python refuses; Scheme gives an infinity."""
    if type(node) is not ir.Prim:
        return False
    if node.inline.stores_float:
        return not is_count(node.kids[-1]) and kind_of(node.kids[-1]) != ir.FLOAT
    if not node.inline.mixes or any(map(is_count, node.kids)):
        return False
    kinds = kind_of(node.kids[0]) | kind_of(node.kids[1])
    return kinds != ir.FLOAT and bool(kinds & ~ir.INTEGER)


def _private_functions(nodes: list[ir.Node], is_sealed: bool) -> set[ir.Node]:
    """Those that are only ever called, and only from this unit."""
    found: set[ir.Node] = set()
    by_name: dict[str, ir.Node] = {}
    operators = set()
    for node in nodes:
        if type(node) is ir.Fix:
            found.update(node.kids[:-1])
        elif type(node) is ir.SetGlobal and is_sealed and node.var is not None:
            by_name[node.name] = node.kids[0]
        elif type(node) is ir.Call and type(callee := node.callee) is ir.Function and callee.takes(node):
            operators.add(node.kids[0])
    found.update(by_name.values())
    for node in nodes:
        if node not in operators:
            if type(node) is ir.GlobalRef:
                found.discard(by_name.get(node.name, node))
            elif type(node) is ir.Ref and node.var.function:
                found.discard(node.var.function)
    return found


def _flows(nodes: list[ir.Node], is_sealed: bool) -> list[tuple[ir.Var, ir.Node]]:
    """Each variable with each expression that gives it a value."""
    private = _private_functions(nodes, is_sealed)
    flows: list[tuple[ir.Var, ir.Node]] = []
    unknown: set[ir.Var] = set()
    for node in nodes:
        if isinstance(node, (ir.Let, ir.Set, ir.SetGlobal)):
            if node.var is not None:
                flows.append((node.var, node.kids[0]))
        elif isinstance(node, (ir.Loop, ir.Jump)):
            loop = node if isinstance(node, ir.Loop) else node.loop
            flows += zip(loop.parameters, node.kids, strict=False)
        elif type(node) is ir.Function:
            flows.append((node.result, node.kids[0]))
            if node not in private:
                unknown.update(node.parameters)
        elif type(node) is ir.Call and type(callee := node.callee) is ir.Function:
            flows += zip(callee.parameters, node.kids[1:], strict=False)
    return [flow for flow in flows if flow[0] not in unknown]


def _find_counts(flows: list[tuple[ir.Var, ir.Node]]) -> None:
    followers: dict[ir.Var, list[ir.Var]] = defaultdict(list)
    for var, value in flows:
        var.is_count = True
        if type(start := _without_steps(value)) is ir.Ref:
            followers[start.var].append(var)
    refuted = [var for var, value in flows if not is_count(value)]
    while refuted:
        var = refuted.pop()
        var.is_count = False
        refuted += followers.pop(var, ())


def infer_kinds(program: ir.Program) -> None:
    pending = _flows([node for step in program.steps for node in ir.walk(step)], program.is_sealed)[::-1]
    _find_counts(pending)
    for var, _ in pending:
        var.kind = 0
    readers: dict[ir.Var, dict[tuple[ir.Var, ir.Node], None]] = defaultdict(dict)
    while pending:
        var, value = flow = pending.pop()
        read: list[ir.Var] = []
        kind = var.kind | _kind(value, read)
        for each in read:
            readers[each][flow] = None
        if kind != var.kind:
            var.kind = kind
            pending += readers[var]
