"""Puts the tree in A-normal form: each call is a statement, and operands are simple expressions.

    (cons (car x) (f (g y)))   =>   (let* ((a (car x)) (b (g y)) (c (f b))) (cons a c))

So a frame can be resumed after any call, and the operands of a failed operation can be evaluated again.
Operands keep their order, left to right.
"""

from __future__ import annotations

from typing import TypeAlias

from schemecu.scheme.compiler import ir
from schemecu.scheme.compiler.kinds import is_count, kind_of, may_overflow
from schemecu.values.atoms import TRUE

# What must run first: a variable and its value, an effect, or a group of functions.
_Prelude: TypeAlias = list[tuple[ir.Var | None, ir.Node]]
_TALLEST_EXPRESSION = 24


def _height(node: ir.Node) -> int:
    """Of a simple expression; anything else is too tall."""
    if isinstance(node, (ir.Ref, ir.Const, ir.GlobalRef)):
        return 0
    if type(node) is ir.If or (type(node) is ir.Prim and node.inline.is_expression):
        if node.height is None:
            node.height = 1 + max([_height(kid) for kid in node.kids], default=0)
        return node.height
    return _TALLEST_EXPRESSION + 1


def _is_simple(node: ir.Node) -> bool:
    return _height(node) <= _TALLEST_EXPRESSION


def _is_fixed(node: ir.Node) -> bool:
    """Whether no statement can change its value."""
    if type(node) is ir.Ref:
        return node.var.boxed or not node.var.assigned
    return type(node) is ir.Const or (type(node) is ir.GlobalRef and node.stable)


def _named(node: ir.Node, prelude: _Prelude) -> ir.Node:
    var = ir.Var()
    var.kind, var.is_count = kind_of(node), is_count(node)
    prelude.append((var, node))
    return ir.Ref(var)


def _needs_atom(node: ir.Node, index: int, operand: ir.Node) -> bool:
    if type(node) is ir.Prim:
        return node.inline.repeated(index)
    # A statement that overflows is run again, which a call must never be.
    return type(node) is ir.Call and not node.deferred and any(map(may_overflow, ir.walk(operand)))


def _operands(node: ir.Node, count: int, prelude: _Prelude) -> None:
    done: list[ir.Node] = []
    # An operator may be read after its operands.
    settled = 1 if type(node) is ir.Call and type(node.kids[0]) is ir.GlobalRef else 0
    for index, kid in enumerate(node.kids[:count]):
        own: _Prelude = []
        value = _flatten(kid, own)
        if not _is_simple(value) or (value.kids and _needs_atom(node, index, value)):
            value = _named(value, own)
        if own:
            done[settled:] = [each if _is_fixed(each) else _named(each, prelude) for each in done[settled:]]
            settled = max(settled, len(done))
            prelude += own
        done.append(value)
    node.kids[:count] = done


def _block(node: ir.Node) -> ir.Node:
    prelude: _Prelude = []
    body = _flatten(node, prelude)
    for var, value in reversed(prelude):
        if var is not None:
            body = ir.Let(var, value, body)
        elif type(value) is ir.Fix:
            value.kids[-1] = body
            body = value
        else:
            body = ir.Seq([value, body])
    return body


def _without_or_variable(node: ir.Node, is_test: bool) -> ir.Node:
    """`or` needs no variable when its value is only tested, or is known to be #t."""
    if type(node) is not ir.Let or node.var.references != 2 or node.var.assigned:
        return node
    value, body = node.kids
    if type(body) is not ir.If or not all(
        type(kid) is ir.Ref and kid.var is node.var for kid in body.kids[:2]
    ):
        return node
    if is_test or (type(value) is ir.Prim and value.inline.test):
        return ir.If(value, ir.Const(TRUE), body.kids[2])
    return node


def _as_test(node: ir.Node) -> ir.Node:
    node = _without_or_variable(node, True)
    if type(node) is ir.If:
        node.kids[1:] = [_as_test(kid) for kid in node.kids[1:]]
    return node


def _flatten(node: ir.Node, prelude: _Prelude) -> ir.Node:
    """Moves bindings and effects to the prelude, and gives what is left."""
    while True:
        node = _without_or_variable(node, False)
        if type(node) is ir.Let:
            prelude.append((node.var, _flatten(node.kids[0], prelude)))
        elif type(node) is ir.Seq:
            for kid in node.kids[:-1]:
                prelude.append((None, _flatten(kid, prelude)))
        elif type(node) is ir.Fix:
            for function in node.kids[:-1]:
                _flatten(function, prelude)
            prelude.append((None, node))
        else:
            break
        node = node.kids[-1]

    if type(node) is ir.If:
        node.kids[0] = _as_test(node.kids[0])
        _operands(node, 1, prelude)
        node.kids[1:] = [_block(kid) for kid in node.kids[1:]]
    elif isinstance(node, (ir.Function, ir.Loop)):
        _operands(node, len(node.kids) - 1, prelude)
        node.kids[-1] = _block(node.kids[-1])
    elif type(node) is ir.SetGlobal and type(node.kids[0]) is ir.Function:
        _flatten(node.kids[0], prelude)
    elif node.kids:
        operator = node.kids[0]
        _operands(node, len(node.kids), prelude)
        if type(node) is ir.Call and type(operator) is ir.Function:
            node.kids[0].var.function = operator  # type: ignore[attr-defined]
    return node


def normalize(program: ir.Program) -> None:
    for step in program.steps:
        _flatten(step, [])
