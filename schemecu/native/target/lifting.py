"""A function's tree as core code for the specialiser.

A loop is a `letrec` again, and each operation is a call of a `Lowering` that knows its node. To enter at a
gate is to call what is left of the function from there:

    (loop outer ((i 0)) (loop inner ((j 0)) GATE ...) (jump outer (+ i 1)))
    =>  (lambda (i j) (letrec ((outer ...)) (outer (begin (letrec ((inner ...)) (inner j)) (+ i 1)))))

An escape from the middle of an expression is a record, which each statement around it passes on.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

from schemecu.native.sources import Source, spelled
from schemecu.native.target import calls, control, expressions, variables
from schemecu.native.target.builder import Lowering
from schemecu.native.target.hints import Hints, binary_name, product_parts
from schemecu.offload.ir import Value
from schemecu.scheme import core
from schemecu.scheme.compiler import ir as tree
from schemecu.values.position import Position
from schemecu.values.records import RecordType

if TYPE_CHECKING:
    from schemecu.native.target.program import Program
    from schemecu.native.types import FunctionKey

# The function and the loops that have a node in their tail position.
_Tails: TypeAlias = frozenset[tree.Node]
_Bindings: TypeAlias = list[tuple[core.Local, core.Node]]
_NOWHERE = Position("", 0, 0)


def _lowered(emit: Callable[..., Value], *given: Any, of: Sequence[core.Node] = ()) -> core.Node:
    return core.Call(_NOWHERE, core.Constant(_NOWHERE, Lowering(emit, given)), tuple(of))


def _reference(variable: core.Local) -> core.Node:
    return core.Reference(_NOWHERE, variable)


def _record_type(count: int) -> RecordType:
    fields = tuple(f"value{index}" for index in range(count))
    return RecordType("escape", fields, fields)


def _negated(test: tree.Node) -> tree.Node | None:
    """The operand of `not`."""
    match test:
        case tree.If(kids=[operand, tree.Const(value=None), tree.GlobalRef(name="TRUE")]):
            return operand
    return None


class Lifter:
    """`statements` has the statement of the tree that starts at each of some nodes of the core code."""

    def __init__(self, program: Program, source: Source) -> None:
        self._program, self.source = program, source
        self.hints = Hints(source)
        self.statements: dict[core.Node, tree.Node] = {}
        self.loops: dict[core.Node, tree.Loop] = {}
        self._locals: dict[tree.Var | tree.Loop, core.Local] = {}
        # The statements that finish the one before them, so that Python cannot go on from between the two.
        self._joined: set[tree.Node | None] = set()
        # For each loop of which the rest of a turn is being lifted: the record that stands for a jump to it.
        self._jumps: dict[tree.Loop, RecordType] = {}
        self._repeated = {node.loop for node in source.indices if type(node) is tree.Jump}
        self._escapes = {node.loop: _record_type(1) for node in source.indices if type(node) is tree.Escape}

    def local(self, name: tree.Var | tree.Loop) -> core.Local:
        if name not in self._locals:
            self._locals[name] = core.Local("", name in self.source.assigned)
        return self._locals[name]

    def cure(self, node: tree.Node, guess: bool = False) -> tuple[FunctionKey, int]:
        """What a request says has missed: an operation, or the guess that its operands are integers."""
        index = self.source.indices[node]
        return self.source.key, ~index if guess else index

    def has_missed(self, node: tree.Node, guess: bool = False) -> bool:
        return self._program.has_missed(*self.cure(node, guess))

    @cached_property
    def whole(self) -> core.Lambda:
        """It takes the closure, and then the arguments."""
        function, closure = self.source.function, core.Local("")
        captured = list(enumerate(self.source.captured))
        bindings = [
            (self.local(var), _lowered(calls.cell, index, of=[_reference(closure)]))
            for index, var in captured
        ]
        bindings.append((core.Local(""), self._starting(function.kids[0], _lowered(control.start))))
        bindings += [
            (self.local(var), _lowered(calls.admit, var, of=[_reference(closure), self._read(var)]))
            for _, var in captured
        ]
        body = core.Let(_NOWHERE, tuple(bindings), self._statement(function.kids[0], frozenset([function])))
        return core.Lambda(_NOWHERE, None, (closure, *map(self.local, tree.bound_by(function))), None, body)

    def from_gate(self, gate: tree.Gate, statement: tree.Node) -> core.Lambda:
        """It takes the gate's variables, in the place of the arguments."""
        function, *path = self.source.path_to(statement)
        body = self._statement(path[0], frozenset([function]), path[1:])
        return core.Lambda(_NOWHERE, None, (core.Local(""), *map(self.local, gate.live)), None, body)

    # Statements

    def _starting(self, statement: tree.Node, lifted: core.Node) -> core.Node:
        if statement not in self._joined:
            self.statements[lifted] = statement
        return lifted

    def _statement(self, node: tree.Node, tails: _Tails, path: Sequence[tree.Node] = ()) -> core.Node:
        """With a `path`, only what follows the nodes down which that leads."""
        bindings: _Bindings = []
        while isinstance(node, tree.Let | tree.Seq | tree.Fix):
            if path and path[0] is node.kids[-1]:
                node, path = node.kids[-1], path[1:]
                continue
            if isinstance(node, tree.Fix):
                bindings += self._closures(node)
            else:
                variable = self.local(node.var) if isinstance(node, tree.Let) else core.Local("")
                value = self._statement(node.kids[0], frozenset(), path[1:])
                if loops := self._escaped_by(node.kids[0]):
                    rest = self._after_escapes(value, loops, variable, node.kids[1], tails)
                    return core.Let(_NOWHERE, tuple(bindings), rest)
                bindings.append((variable, value))
            node, path = node.kids[-1], ()
        last = self._last(node, tails, path)
        return core.Let(_NOWHERE, tuple(bindings), last) if bindings else last

    def _last(self, node: tree.Node, tails: _Tails, path: Sequence[tree.Node]) -> core.Node:
        if type(node) is tree.If:
            if path:
                return self._statement(path[0], tails, path[1:])
            return self._starting(node, self._if(node, lambda arm: self._statement(arm, tails)))
        if type(node) is tree.Loop:
            return self._loop(node, tails | {node}, path)
        if type(node) is tree.Jump:
            values = [*map(self._expression, node.kids)]
            kind = self._jumps.get(node.loop)
            jump = _lowered(control.escape, kind, of=values) if kind else self._turn(node.loop, values)
            return self._starting(node, jump)
        if type(node) is not tree.Escape:
            return self._delivered(self._starting(node, self._value(node)), tails)
        value = self._starting(node, self._value(node.kids[0]))
        if node.loop in tails:
            return self._delivered(value, tails)
        return _lowered(control.escape, self._escapes[node.loop], of=[value])

    def _delivered(self, value: core.Node, tails: _Tails) -> core.Node:
        return _lowered(control.deliver, of=[value]) if self.source.function in tails else value

    def _if(self, node: tree.If, lift: Callable[[tree.Node], core.Node]) -> core.Node:
        test, then, otherwise = node.kids
        while operand := _negated(test):
            test, then, otherwise = operand, otherwise, then
        return core.If(_NOWHERE, self._test(test), lift(then), lift(otherwise))

    def _test(self, node: tree.Node) -> core.Node:
        if type(node) is tree.If:
            return self._if(node, self._test)
        return _lowered(control.truth, of=[self._expression(node)])

    def _loop(self, loop: tree.Loop, tails: _Tails, path: Sequence[tree.Node]) -> core.Node:
        body = self._statement(loop.kids[-1], tails)
        if loop in self._repeated:
            body = core.Sequence(_NOWHERE, (self._starting(loop.kids[-1], _lowered(control.head)), body))
        code = core.Lambda(_NOWHERE, None, tuple(map(self.local, loop.parameters)), None, body)
        self.loops[code] = loop
        if len(path) > 1:
            start = self._rest_of_turn(loop, tails, path)
        elif path:
            live = self.source.needed(path[0], False)
            unset = _lowered(variables.constant, None)
            start = self._turn(loop, [self._read(var) if var in live else unset for var in loop.parameters])
        else:
            values = [
                self._first_value(loop, *pair) for pair in zip(loop.parameters, loop.kids, strict=False)
            ]
            start = self._starting(loop, self._turn(loop, values))
        return core.Letrec(_NOWHERE, ((self.local(loop), code),), start)

    def _rest_of_turn(self, loop: tree.Loop, tails: _Tails, path: Sequence[tree.Node]) -> core.Node:
        """Its jumps come together, or each would start a copy of the loop."""
        kind = self._jumps[loop] = _record_type(len(loop.parameters))
        rest = self._statement(path[0], tails, path[1:])
        del self._jumps[loop]
        outcome = [_reference(either := core.Local(""))]
        values = [_lowered(control.field, kind, index, of=outcome) for index in range(len(loop.parameters))]
        other = _lowered(control.other_than, [kind], of=outcome)
        choice = core.If(
            _NOWHERE, _lowered(control.is_escape, kind, of=outcome), self._turn(loop, values), other
        )
        return core.Let(_NOWHERE, ((either, rest),), choice)

    def _first_value(self, loop: tree.Loop, var: tree.Var, node: tree.Node) -> core.Node:
        value = self._expression(node)
        if var not in self.hints.steps or self.has_missed(loop, guess=True):
            return value
        return _lowered(control.counter, loop, of=[value, self._expression(self.hints.steps[var])])

    def _turn(self, loop: tree.Loop, values: list[core.Node]) -> core.Node:
        return core.Call(_NOWHERE, _reference(self.local(loop)), tuple(values))

    def _escaped_by(self, statement: tree.Node) -> list[tree.Loop]:
        nodes = list(tree.walk(statement)) if self._escapes else []
        loops = dict.fromkeys([node.loop for node in nodes if type(node) is tree.Escape])
        return [loop for loop in loops if loop not in nodes]

    def _after_escapes(
        self, value: core.Node, loops: list[tree.Loop], variable: core.Local, rest: tree.Node, tails: _Tails
    ) -> core.Node:
        outcome = [_reference(either := core.Local(""))]
        usual = (
            (variable, _lowered(control.other_than, [self._escapes[each] for each in loops], of=outcome)),
        )
        lifted: core.Node = core.Let(_NOWHERE, usual, self._statement(rest, tails))
        for loop in loops:
            kind = self._escapes[loop]
            given = _lowered(control.field, kind, 0, of=outcome)
            given = (
                self._delivered(given, tails) if loop in tails else _lowered(control.escape, kind, of=[given])
            )
            lifted = core.If(_NOWHERE, _lowered(control.is_escape, kind, of=outcome), given, lifted)
        return core.Let(_NOWHERE, ((either, value),), lifted)

    def _closures(self, node: tree.Fix) -> _Bindings:
        pairs = [(var, each) for var, each in zip(node.variables, node.kids, strict=False)]
        made = [(self.local(var), _lowered(calls.closure, function)) for var, function in pairs]
        return made + [(core.Local(""), self._filled(function, self._read(var))) for var, function in pairs]

    def _filled(self, function: tree.Node, closure: core.Node) -> core.Node:
        assert isinstance(function, tree.Function)
        return _lowered(calls.fill_cells, function, of=[closure, *map(self._read, function.captured)])

    # Expressions

    def _read(self, var: tree.Var) -> core.Node:
        return _reference(self.local(var))

    def _value(self, node: tree.Node) -> core.Node:
        match node:
            case tree.Call(kids=[tree.GlobalRef(name="spread"), *operands]):
                return _lowered(calls.spread, node, of=[*map(self._expression, operands)])
            case tree.Call():
                return _lowered(calls.call, node, of=[*map(self._expression, node.kids)])
            case tree.Function():
                return self._filled(node, _lowered(calls.closure, node))
            case tree.Set():
                assignment = core.Assignment(_NOWHERE, self.local(node.var), self._value(node.kids[0]))
                return core.Sequence(
                    _NOWHERE, (assignment, _lowered(variables.read_global, node, "UNSPECIFIED"))
                )
            case tree.SetGlobal():
                return _lowered(variables.write_global, node.name, of=[self._value(node.kids[0])])
        return self._expression(node)

    def _expression(self, node: tree.Node) -> core.Node:
        match node:
            case tree.Ref():
                return self._read(node.var)
            case tree.Const():
                return _lowered(variables.constant, node.value)
            case tree.GlobalRef():
                return _lowered(variables.read_global, node, node.name)
            case tree.If():
                return self._if(node, self._expression)
        assert type(node) is tree.Prim
        return self._primitive(node)

    def _primitive(self, node: tree.Prim) -> core.Node:
        name, *details = node.inline.name or (spelled(node.real),)
        match name, node.kids:
            case "variable", [_, tree.Const(value=key)]:
                return _lowered(variables.read_global, node, key)
            case "set-variable!", [_, tree.Const(value=key), value]:
                return _lowered(variables.write_global, key, of=[self._expression(value)])
        division, parts = self.hints.dividends.get(node), product_parts(node)
        if division and parts and any(map(self.has_missed, parts[1])) and not self.has_missed(division):
            self._joined.add(self.hints.followers.get(node))
            return _lowered(expressions.unevaluated, node, of=[*map(self._expression, parts[0])])
        # A quotient of integers that meets a flonum is rounded at once, so it need not be made a ratio.
        if node in self.hints.rounded:
            self._joined.add(self.hints.followers.get(node))
            name = "inexact-quotient"
        rounded = node.kids[-1:] if node.inline.stores_float else node.kids * node.inline.mixes
        operands = [
            _lowered(expressions.unevaluated, kid, of=[*map(self._expression, kid.kids)])
            if kid in rounded and binary_name(kid) == "/"
            else self._expression(kid)
            for kid in node.kids[: -1 if name == "record" else None]
        ]
        return _lowered(expressions.primitive, node, name, details, of=operands)
