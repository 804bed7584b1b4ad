"""Compiles what is left of a function, from one of its statements, as a Python function of its own.

The statements that lead to that one are dropped. Those inside a loop are needed in later turns, so they stay,
and are skipped while the flag `resuming` is set:

    (loop ((i 0)) (let ((x (f i))) HERE))
    =>   (loop ((i i)) (let ((x (if resuming x (f i)))) resuming = #f; HERE))
"""

from __future__ import annotations

import ast
from typing import Any

from schemecu.native.sources import Source
from schemecu.scheme.compiler import ir
from schemecu.scheme.compiler.emit import Emitter
from schemecu.scheme.compiler.expressions import LOAD
from schemecu.scheme.compiler.inlines import inline
from schemecu.scheme.compiler.liveness import variables_of
from schemecu.scheme.compiler.packing import unpack
from schemecu.scheme.compiler.pipeline import module_code
from schemecu.scheme.runtime.global_names import DOOR
from schemecu.values.atoms import TRUE


class _Emitter(Emitter):
    """Its closures are made by the original's factories, and its gates lead back to `resuming.finish`."""

    def __init__(self, file: str, scopes: ir.Scopes, flag: ir.Var) -> None:
        super().__init__(file, file, {}, scopes)
        self.flag = flag

    def _closures(self, names: list[str], functions: list[Any]) -> ast.expr:
        return self._from_factory(names, functions)

    def _gate(self, gate: ir.Gate, out: list[ast.stmt]) -> None:
        tests = [self._negated(self.test(ir.Ref(self.flag))), *self._is_due(gate)]
        state = [self.name(DOOR + gate.name), *[self.name(var.name) for var in gate.live]]
        leave = self.make(ast.Return, self.make(ast.List, state, LOAD))
        out.append(self.make(ast.If, self.make(ast.BoolOp, ast.And(), tests), [leave], []))


def _lets(pairs: list[tuple[ir.Var, ir.Node]], body: ir.Node) -> ir.Node:
    for var, value in reversed(pairs):
        body = ir.Let(var, value, body)
    return body


def _from(path: list[ir.Node], rest: ir.Node, flag: ir.Var) -> ir.Node:
    """The body of `path[0]`, given what stands for the last of the path."""

    def unless_resuming(node: ir.Node, instead: ir.Node) -> ir.Node:
        return ir.If(ir.Ref(flag), instead, node)

    first_loop = next((depth for depth, node in enumerate(path[:-1]) if type(node) is ir.Loop), len(path))
    for depth in range(len(path) - 2, 0, -1):
        node = path[depth]
        index = node.kids.index(path[depth + 1])
        if depth < first_loop and index > 0:
            continue
        node.kids[index], rest = rest, node
        if type(node) is ir.Loop:
            kept: list[ir.Node] = [ir.Ref(var) for var in node.parameters]
            node.kids[:-1] = kept if depth == first_loop else map(unless_resuming, node.kids[:-1], kept)
        elif type(node) is ir.If:
            node.kids[0] = unless_resuming(node.kids[0], ir.Const(TRUE if index == 1 else None))
        elif type(node) is ir.Fix:
            made = ir.Fix(node.variables, node.kids[:-1], ir.Const(None))
            rest = ir.Seq([unless_resuming(made, ir.Const(None)), node.kids[-1]])
        elif index > 0:
            node.kids[0] = unless_resuming(
                node.kids[0], ir.Ref(node.var) if type(node) is ir.Let else ir.Const(None)
            )
    return rest


def compile_remainder(tree: bytes, file: str, where: int | str, is_calling: bool) -> tuple[Any, Any]:
    """The code of a function, and its sites. It empties its list of values, a callee and an argument.

    `where` is a gate, or a statement's index. If that `is_calling`, its call is made to `callee` instead.
    """
    function, scopes = unpack(tree)
    source = Source(("", file, function.number), function)
    if isinstance(where, str):
        gate, statement = source.gate(where)
        needed = gate.live
    else:
        statement = list(source.indices)[where]
        needed = source.needed(statement, is_calling)
    path, others = source.path_to(statement), [var for var in variables_of(function) if var not in needed]
    flag, values, callee, argument = [ir.Var() for _ in range(4)]
    for var, name in ((flag, ".resuming"), (values, ".values"), (callee, ".callee"), (argument, ".argument")):
        var.name = name
    emitter = _Emitter(file, scopes, flag)

    arrived = ir.Set(flag, ir.Const(None))
    rest: ir.Node = ir.Seq([arrived, statement])
    if isinstance(statement, ir.Call) and is_calling:
        call = ir.Call([ir.Ref(callee), ir.Ref(argument)], statement.places)
        call.known, call.tail, call.moved = statement.known, statement.tail, [argument]
        rest = ir.If(ir.Ref(flag), ir.Seq([arrived, call]), statement)
    taken = [
        (var, ir.Prim(inline("r = a.pop()"), [ir.Ref(values)]))
        for var in (argument, callee, *reversed(needed))
    ]
    # A backtrace leaves out a variable that holds an empty box.
    unset = [(var, ir.Prim(inline("[]", "box"), []) if var.is_shown else ir.Const(None)) for var in others]
    start: list[tuple[ir.Var, ir.Node]] = [*taken, *unset, (flag, ir.Const(TRUE))]

    remainder = ir.Function(function.name)
    remainder.parameters, remainder.kids = [values], [_lets(start, _from(path, rest, flag))]
    emitter.hoist(remainder, "remainder")
    (code,) = [each for each in module_code(emitter).co_consts if hasattr(each, "co_code")]
    return code, emitter.sites
