"""Infers which variables hold numbers, and of what kind, so that templates can drop their checks.

(loop ((i 0)) ... (vector-ref v i) ... (jump (+ i 1)))      i is a natural number: no test of its sign
"""

from __future__ import annotations

from schemecu.scheme.compiler import ir


def kind_of(node: ir.Node) -> int:
    """Of an expression whose variables have their kinds. A jump has no value, and so the empty kind."""
    while isinstance(node, (ir.Let, ir.Seq, ir.Fix, ir.Loop)):
        node = node.kids[-1]
    if type(node) is ir.Ref:
        return node.var.kind
    if type(node) is ir.Const:
        if type(node.value) is int:
            return ir.NATURAL if node.value >= 0 else ir.NEGATIVE
        return ir.FLOAT if type(node.value) is float else ir.OTHER | ir.OTHER_NUMBER
    if type(node) is ir.Prim:
        kind = node.inline.kind
        return kind if isinstance(kind, int) else kind(*[kind_of(kid) for kid in node.kids])
    if type(node) is ir.If:
        return kind_of(node.kids[1]) | kind_of(node.kids[2])
    return 0 if type(node) is ir.Jump else ir.ANYTHING


def infer_kinds(steps: list[ir.Function]) -> None:
    for step in steps:
        flows: list[tuple[ir.Var, ir.Node]] = []
        parameters: set[ir.Var] = set()
        for node in ir.walk(step):
            if isinstance(node, (ir.Let, ir.Set)):
                flows.append((node.var, node.kids[0]))
            elif isinstance(node, (ir.Loop, ir.Jump)):
                loop = node if isinstance(node, ir.Loop) else node.loop
                flows += zip(loop.parameters, node.kids, strict=False)
            elif type(node) is ir.Function:
                parameters.update(node.parameters)
        flows = [flow for flow in flows if flow[0] not in parameters]
        for var, _ in flows:
            var.kind = 0
        changed = True
        while changed:
            changed = False
            for var, value in flows:
                if (kind := var.kind | kind_of(value)) != var.kind:
                    var.kind, changed = kind, True
