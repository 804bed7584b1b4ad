"""Keeps each function's finished tree with its unit, as data that `marshal` takes, for the native tier.

An unpacked function stands alone. Constants and procedures that are Python globals come back as `GlobalRef`,
and a function inside it as an empty `Function`, with its number, its free variables and its factory.
"""

from __future__ import annotations

import marshal
from collections.abc import Callable
from typing import Any

from schemecu.scheme.compiler import ir
from schemecu.scheme.compiler.inlines import INLINES, Inline
from schemecu.scheme.compiler.kinds import kind_of

_REF, _CONST, _GLOBAL, _PRIM, _CALL, _IF, _BLOCK, _LOOP, _JUMP, _ESCAPE, _SET, _SET_GLOBAL = range(12)
_CLOSURE, _LET, _EFFECT, _FIX = range(12, 16)
_KEYS = {inline: key for key, inline in INLINES.items()}


class _Packer:
    def __init__(self, constant_name: Callable[[Any], str | None]) -> None:
        self.constant_name = constant_name
        self.variables: dict[ir.Var, int] = {}
        self.loops: dict[ir.Loop, int] = {}
        self.names: dict[str, None] = {}
        self.closures: list[int] = []

    def var(self, var: ir.Var) -> int:
        return self.variables.setdefault(var, len(self.variables))

    def vars(self, variables: list[ir.Var]) -> list[int]:
        return [self.var(var) for var in variables if not var.hoisted]

    def gate(self, gate: ir.Gate | None) -> Any:
        return gate and (gate.name, self.vars(gate.live))

    def named(self, name: str, places: ir.Places = ()) -> Any:
        self.names[name] = None
        return _GLOBAL, name, places

    def nodes(self, nodes: list[ir.Node]) -> list[Any]:
        return [self.node(node) for node in nodes]

    def node(self, node: ir.Node) -> Any:
        if type(node) is ir.Ref:
            return self.named(node.var.name) if node.var.hoisted else (_REF, self.var(node.var))
        if type(node) is ir.Const:
            name = self.constant_name(node.value)
            return (_CONST, node.value) if name is None else self.named(name)
        if type(node) is ir.GlobalRef:
            return self.named(node.name, node.places)
        if type(node) is ir.Prim:
            return self.prim(node)
        if type(node) is ir.Call:
            flags = node.callee and node.callee.bounces, node.tail, node.deferred
            return (
                _CALL,
                self.nodes(node.kids),
                node.places,
                flags,
                self.vars(node.dead),
                self.vars(node.moved),
            )
        if type(node) is ir.If:
            return _IF, self.nodes(node.kids)
        if type(node) is ir.Loop:
            self.loops[node] = len(self.loops)
            return _LOOP, self.vars(node.parameters), self.gate(node.gate), self.nodes(node.kids)
        if type(node) is ir.Jump:
            return _JUMP, self.loops[node.loop], self.nodes(node.kids), self.vars(node.dead)
        if type(node) is ir.Escape:
            return _ESCAPE, self.loops[node.loop], self.node(node.kids[0])
        if type(node) is ir.Set:
            return _SET, self.var(node.var), self.node(node.kids[0])
        if type(node) is ir.SetGlobal:
            self.names[node.name] = None
            return _SET_GLOBAL, node.name, self.node(node.kids[0])
        if type(node) is ir.Function:
            return self.closure(node) if node.factory else self.named(node.python_name)
        return self.block(node)

    def prim(self, node: ir.Prim) -> Any:
        inline = node.inline
        if inline.name[:1] in (("variable",), ("set-variable!",)):
            assert isinstance(node.kids[1], ir.Const)
            self.names[node.kids[1].value] = None
        elif len(inline.name) == 3:
            self.names[inline.name[1]] = None
        spelled = _KEYS.get(inline) or (inline.template, kind_of(node), inline.test, inline.name)
        return _PRIM, spelled, self.nodes(node.kids), node.real, node.places

    def closure(self, function: ir.Function) -> Any:
        self.closures.append(function.number)
        return _CLOSURE, function.number, self.vars(function.free), function.factory

    def block(self, node: ir.Node) -> Any:
        """A chain of statements is a list, so that its length is no depth."""
        steps: list[Any] = []
        while isinstance(node, (ir.Let, ir.Seq, ir.Fix)):
            if isinstance(node, ir.Let):
                steps.append((_LET, self.var(node.var), self.node(node.kids[0])))
            elif isinstance(node, ir.Seq):
                steps.append((_EFFECT, None, self.node(node.kids[0])))
            elif not node.variables[0].hoisted:
                steps.append((_FIX, self.vars(node.variables), self.nodes(node.kids[:-1])))
            node = node.kids[-1]
        return _BLOCK, steps, self.node(node)


def pack(function: ir.Function, constant_name: Callable[[Any], str | None], scopes: ir.Scopes) -> Any:
    """The globals that it names, the numbers of the closures that it makes, and the tree."""
    packer = _Packer(constant_name)
    head = packer.vars(ir.bound_by(function)), bool(function.rest), packer.vars(function.free)
    gate, body = packer.gate(function.gate), packer.node(function.kids[0])
    nodes = ir.walk(function, into_functions=False) if scopes else ()
    places = [node.places for node in nodes if isinstance(node, (ir.Prim, ir.Call)) and node.places in scopes]
    shown = {each: packer.vars([var for var in scopes[each] if not var.function]) for each in places}
    variables = [
        (var.name, var.kind, var.is_count, var.is_shown and var.spelling) for var in packer.variables
    ]
    tree = function.name, function.number, function.bounces, variables, head, gate, body, shown
    return list(packer.names), packer.closures, marshal.dumps(tree)


class _Unpacker:
    def __init__(self, variables: list[Any]) -> None:
        self.variables = [ir.Var() for _ in variables]
        for var, (name, kind, is_count, shown_as) in zip(self.variables, variables, strict=True):
            var.is_shown, var.spelling = bool(shown_as), shown_as or ""
            var.name, var.kind, var.is_count = name, kind, is_count
        self.loops: list[ir.Loop] = []

    def vars(self, indices: list[int]) -> list[ir.Var]:
        return [self.variables[index] for index in indices]

    def gate(self, gate: Any) -> ir.Gate | None:
        return gate and ir.Gate(self.vars(gate[1]), [], gate[0])

    def nodes(self, nodes: list[Any]) -> list[ir.Node]:
        return [self.node(node) for node in nodes]

    def node(self, packed: Any) -> ir.Node:
        tag, first, *rest = packed
        if tag == _REF:
            return ir.Ref(self.variables[first])
        if tag == _CONST:
            return ir.Const(first)
        if tag == _GLOBAL:
            return ir.GlobalRef(first, rest[0])
        if tag == _PRIM:
            inline = (
                INLINES[first] if len(first) == 2 else Inline(first[0], first[1], first[2], name=first[3])
            )
            return ir.Prim(inline, self.nodes(rest[0]), rest[1], rest[2])
        if tag == _CALL:
            call = ir.Call(self.nodes(first), rest[0])
            (bounces, call.tail, call.deferred), call.dead = rest[1], self.vars(rest[2])
            call.known, call.moved = None if bounces is None else ir.Callee(bounces), self.vars(rest[3])
            return call
        if tag == _IF:
            return ir.If(*self.nodes(first))
        if tag == _LOOP:
            self.loops.append(loop := ir.Loop(self.vars(first), []))
            loop.gate, loop.kids = self.gate(rest[0]), self.nodes(rest[1])
            return loop
        if tag == _JUMP:
            jump = ir.Jump(self.loops[first], self.nodes(rest[0]))
            jump.dead = self.vars(rest[1])
            return jump
        if tag == _ESCAPE:
            return ir.Escape(self.loops[first], self.node(rest[0]))
        if tag == _SET:
            return ir.Set(self.variables[first], self.node(rest[0]))
        if tag == _SET_GLOBAL:
            return ir.SetGlobal(first, self.node(rest[0]))
        if tag == _CLOSURE:
            function = ir.Function("")
            function.number, function.free, function.factory = first, self.vars(rest[0]), rest[1]
            return function
        return self.block(first, rest[0])

    def block(self, packed: list[Any], last: Any) -> ir.Node:
        # Loops are numbered in the order of the text.
        values = [self.nodes(value) if tag == _FIX else [self.node(value)] for tag, _, value in packed]
        body = self.node(last)
        for (tag, bound, _), value in zip(packed[::-1], values[::-1], strict=True):
            if tag == _FIX:
                body = ir.Fix(self.vars(bound), value, body)
            else:
                body = (
                    ir.Seq([*value, body])
                    if tag == _EFFECT
                    else ir.Let(self.variables[bound], value[0], body)
                )
        return body


def unpack(tree: bytes) -> tuple[ir.Function, ir.Scopes]:
    name, number, bounces, variables, (parameters, has_rest, free), gate, body, shown = marshal.loads(tree)
    unpacker = _Unpacker(variables)
    function = ir.Function(name)
    function.number, function.bounces = number, bounces
    function.parameters, function.free = unpacker.vars(parameters), unpacker.vars(free)
    function.rest = function.parameters.pop() if has_rest else None
    function.gate, function.kids = unpacker.gate(gate), [unpacker.node(body)]
    return function, {places: tuple(unpacker.vars(indices)) for places, indices in shown.items()}
