"""Finds each function's free variables, and boxes the assigned variables that may be copied.

Closures and continuations both copy variables, so one that is assigned and may be copied is a list:

    (let ((n 0)) (lambda () (set! n (+ n 1))))   =>   (let ((n [0])) (lambda () n[0] = n[0] + 1))
"""

from __future__ import annotations

from schemecu.scheme.compiler import ir
from schemecu.scheme.compiler.inlines import inline
from schemecu.values.atoms import symbol


def _find_free(function: ir.Function) -> None:
    used = set(function.kept)
    bound: set[ir.Var] = set()
    for node in ir.walk(function, into_functions=False):
        if isinstance(node, (ir.Ref, ir.Set)):
            used.add(node.var)
        elif type(node) is ir.Function and node is not function:
            _find_free(node)
            used.update(node.free)
        else:
            bound.update(ir.bound_by(node))
    function.free = sorted(used - bound, key=lambda var: var.serial)
    for var in function.free:
        var.boxed = var.assigned
    for var in bound:
        var.boxed |= var.checked or (var.assigned and function.suspends)


def _box(node: ir.Node) -> ir.Node:
    if type(node) is ir.Ref and node.var.boxed:
        if node.var.checked:
            return ir.Prim(
                inline("a[0]", "unbox"), [node, ir.Const(symbol(node.var.spelling))], "unbox", node.places
            )
        return ir.Prim(inline("a[0]", "unbox"), [node], "unbox")
    if type(node) is ir.Fix:
        outside = {var for kid in node.kids[:-1] for var in kid.free if not var.hoisted}  # type: ignore[attr-defined]
        for var in node.variables:
            var.hoisted = outside <= set(node.variables)
    node.kids = [_box(kid) for kid in node.kids]
    if type(node) is ir.Let and node.var.boxed:
        node.kids[0] = (
            ir.Prim(inline("[]", "box"), [])
            if node.var.checked
            else ir.Prim(inline("[a]", "box"), node.kids[:1])
        )
    elif type(node) is ir.Set and node.var.boxed:
        return ir.Prim(
            inline("a[:] = (b,)" if node.var.checked else "a[0] = b", "set-box!"),
            [ir.Ref(node.var), *node.kids],
        )
    return node


def close(program: ir.Program) -> None:
    for step in program.steps:
        _find_free(step)
        _box(step)
