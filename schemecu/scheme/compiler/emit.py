"""Makes the Python syntax tree.

Every function is defined at module level. One that captures variables is defined inside a factory that
takes them, so each closure has cells of its own and the frame that makes it has none:

    def factory(n):                 while True:
        def add(x):                     if i < n:
            return x + n                    total, i = total + i, i + 1
        return add                          continue
                                        return total
"""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable
from typing import Any

from schemecu.scheme.compiler import ir
from schemecu.scheme.compiler.expressions import LOAD, STORE, Expressions
from schemecu.scheme.compiler.gates import arm_for_gate
from schemecu.scheme.runtime import faults
from schemecu.scheme.runtime.global_names import DOOR, GATE
from schemecu.values.atoms import UNSPECIFIED

# Where a value goes, if not to a variable.
_RETURN, _DISCARD = "<return>", "<discard>"
_SCRATCH, _TEST, _STATE = ".result", ".test", ".state"
_NO_TYPE_PARAMETERS: dict[str, Any] = {"type_params": []} if sys.version_info >= (3, 12) else {}


class _OpenLoop:
    """`exits` are its breaks: the block and index of each, and what it goes on to do to which loop."""

    def __init__(self, loop: ir.Loop, target: str, leave: ir.Loop | None) -> None:
        self.loop = loop
        self.target = target
        self.leave = leave
        self.exits: list[tuple[list[ast.stmt], int, tuple[Any, ir.Loop]]] = []


def _captured(names: list[str], functions: list[ir.Function]) -> list[str]:
    free = [var.name for function in functions for var in function.free if not var.hoisted]
    return [name for name in dict.fromkeys(free) if name not in names]


class Emitter(Expressions):
    def __init__(self, prefix: str, file: str, constants: dict[str, Any], scopes: ir.Scopes) -> None:
        super().__init__(prefix, constants, scopes)
        self.file = file
        # For each gate, the number of its function, whether it is in a loop, and its places.
        self.gates: list[tuple[int, bool, ir.Places]] = []
        self.module: list[ast.stmt] = []
        # By their numbers, which are their lines.
        self.functions: dict[int, ir.Function] = {}
        self.loops: list[_OpenLoop] = []
        self.assigned_globals: dict[str, None] = {}

    def _assign(self, name: str, value: ast.expr) -> Any:
        return self.make(ast.Assign, [self.make(ast.Name, name, STORE)], value)

    def _define(self, name: str, parameters: list[str], rest: str | None, body: list[ast.stmt]) -> Any:
        arguments = [self.make(ast.arg, each) for each in parameters]
        signature = ast.arguments([], arguments, rest and self.make(ast.arg, rest), [], [], None, [])  # type: ignore[arg-type]
        return ast.FunctionDef(
            name, signature, body, [], lineno=self.line, col_offset=0, **_NO_TYPE_PARAMETERS
        )

    # Functions

    def _number(self, function: ir.Function) -> int:
        function.number = len(self.functions) + 2
        self.functions[function.number] = function
        return function.number

    def _function(self, function: ir.Function, name: str) -> Any:
        outer = self.line, self.loops, self.assigned_globals
        self.line, self.loops, self.assigned_globals = self._number(function), [], {}
        body: list[ast.stmt] = []
        self.emit(function.kids[0], _RETURN, None, body, function.gate)
        if self.assigned_globals:
            body.insert(0, self.make(ast.Global, list(self.assigned_globals)))
        # None of the rest runs. It gives the closure its cells, and a resumed frame a slot for its state.
        body += [self.make(ast.Expr, self.name(var.name)) for var in function.free if not var.hoisted]
        if function.suspends and not function.parameters:
            body.append(self._assign(_SCRATCH, self.literal(None)))
        # Code objects compare by content, so this keeps those of different units apart.
        body.insert(0, self.make(ast.Expr, self.literal(self.prefix)))
        parameters = [var.name for var in function.parameters]
        definition = self._define(name, parameters, function.rest and function.rest.name, body)  # type: ignore[arg-type]
        self.line, self.loops, self.assigned_globals = outer
        return definition

    def hoist(self, function: ir.Function, name: str = "") -> str:
        name = function.python_name = name or f"{self.prefix}function{len(self.functions)}"
        self.module.append(self._function(function, name))
        return name

    def _closures(self, names: list[str], functions: list[Any]) -> ast.expr:
        """An expression that makes a group of closures; several come as a tuple."""
        factory = f"{self.prefix}factory{len(self.functions)}"
        for function in functions:
            function.factory = factory
        line, self.line = self.line, self._number(ir.Function("factory"))
        body = [self._function(function, name) for name, function in zip(names, functions, strict=True)]
        made = [self.name(name) for name in names]
        body.append(self.make(ast.Return, made[0] if len(made) == 1 else self.make(ast.Tuple, made, LOAD)))
        self.module.append(self._define(factory, _captured(names, functions), None, body))
        self.line = line
        return self._from_factory(names, functions)

    def _from_factory(self, names: list[str], functions: list[Any]) -> ast.expr:
        captured = [self.name(name) for name in _captured(names, functions)]
        return self.call(self.name(functions[0].factory), captured)

    def _closure(self, function: ir.Function) -> ast.expr:
        if all(var.hoisted for var in function.free):
            return self.name(self.hoist(function, function.names_itself[1] if function.names_itself else ""))
        return self._closures([".closure"], [function])

    def _fix(self, node: ir.Fix, out: list[ast.stmt]) -> None:
        if node.variables[0].hoisted:
            for index, var in enumerate(node.variables):
                var.name = f"{self.prefix}local{len(self.functions)}.{index}"
            for var, function in zip(node.variables, node.kids, strict=False):
                self.hoist(function, var.name)  # type: ignore[arg-type]
            return
        names = [var.name for var in node.variables]
        targets = [self.make(ast.Name, name, STORE) for name in names]
        target = targets[0] if len(names) == 1 else self.make(ast.Tuple, targets, STORE)
        out.append(self.make(ast.Assign, [target], self._closures(names, node.kids[:-1])))

    # Gates

    def _is_due(self, gate: ir.Gate) -> list[ast.expr]:
        """A gate's global is None while it is closed, and otherwise an iterator that counts down."""
        is_open = self.make(ast.Compare, self.name(GATE + gate.name), [ast.IsNot()], [self.literal(None)])
        return [is_open, self.call(self.name("next"), [self.name(GATE + gate.name), self.literal(True)])]

    def _gate(self, gate: ir.Gate, out: list[ast.stmt]) -> None:
        """The door gives the function's result, or else the list that it was given.

        if gate is not None and next(gate, True):
            state = [i, v]; v = None
            state = door(state)
            if type(state) is not list: return state
            i, v = state
        """
        gate.name = f"{len(self.gates)} {self.file}"
        self.gates.append((self.line, bool(self.loops), gate.places))
        state = self.name(_STATE)
        body = [self._assign(_STATE, self.make(ast.List, [self.name(var.name) for var in gate.live], LOAD))]
        if gate.held:
            held = [self.make(ast.Name, var.name, STORE) for var in gate.held]
            body.append(self.make(ast.Assign, held, self.literal(None)))
        body.append(self._assign(_STATE, self.call(self.name(DOOR + gate.name), [state])))
        is_done = self.make(
            ast.Compare, self.call(self.name("type"), [state]), [ast.IsNot()], [self.name("list")]
        )
        body.append(self.make(ast.If, is_done, [self.make(ast.Return, state)], []))
        names = [var.name if var in gate.held else _STATE for var in gate.live]
        restored = [self.make(ast.Name, name, STORE) for name in names]
        body.append(self.make(ast.Assign, [self.make(ast.Tuple, restored, STORE)], state))
        body.append(self._assign(_STATE, self.literal(None)))
        out.append(self.make(ast.If, self.make(ast.BoolOp, ast.And(), self._is_due(gate)), body, []))

    # Statements

    def _retried(self, make: Callable[[], list[ast.stmt]]) -> list[ast.stmt]:
        """Statements that call nothing. If their arithmetic overflows, they run again with the primitives.

        A `try` costs nothing until it fails:

            try: x = a + b
            except OVERFLOWS: x = add(a, b)
        """
        self.met_overflow = False
        statements = make()
        if not self.met_overflow:
            return statements
        self.avoids_overflow = True
        handler = self.make(ast.ExceptHandler, self.name("OVERFLOWS"), None, make())
        self.avoids_overflow = False
        return [self.make(ast.Try, statements, [handler], [], [])]

    def _compute(self, node: ir.Node, target: str) -> list[ast.stmt]:
        return self._retried(lambda: [self._delivery(self.value(node), target)])

    def emit(
        self,
        node: ir.Node,
        target: str,
        leave: ir.Loop | None,
        out: list[ast.stmt],
        gate: ir.Gate | None = None,
    ) -> None:
        """Sends a node's value to the target, and then breaks out of `leave`, if it is given."""
        if gate and type(node) is ir.If and (arm := arm_for_gate(node)):
            self._if(node, target, leave, out, {arm: gate})
            return
        if gate:
            self._gate(gate, out)
        while isinstance(node, (ir.Let, ir.Seq, ir.Fix)):
            if isinstance(node, ir.Fix):
                self._fix(node, out)
            else:
                self.emit(node.kids[0], node.var.name if isinstance(node, ir.Let) else _DISCARD, None, out)
            node = node.kids[-1]
        if type(node) is ir.If:
            self._if(node, target, leave, out, {})
        elif type(node) is ir.Loop:
            self._loop(node, target, leave, out)
        elif type(node) is ir.Escape:
            self._escape(node, out)
        elif type(node) is ir.Jump:
            self._assign_all(node.loop.parameters, node.kids, out)
            out += self._cleared(node.dead)
            self._go(ast.Continue, node.loop, out)
        else:
            out += self._operation(node, target)
            if leave is not None:
                self._go(ast.Break, leave, out)

    def _if(
        self, node: ir.If, target: str, leave: ir.Loop | None, out: list[ast.stmt], gates: dict[int, ir.Gate]
    ) -> None:
        self.met_overflow = False
        test = self.test(node.kids[0])
        if self.met_overflow:
            out += self._retried(lambda: [self._assign(_TEST, self.test(node.kids[0]))])
            test = self.name(_TEST)
        branches: list[list[ast.stmt]] = [[], []]
        self.emit(node.kids[1], target, leave, branches[0], gates.get(1))
        self.emit(node.kids[2], target, leave, branches[1], gates.get(2))
        out.append(self.make(ast.If, test, branches[0] or [self.make(ast.Pass)], branches[1]))

    def _delivery(self, value: ast.expr, target: str) -> Any:
        if target in (_RETURN, _DISCARD):
            return self.make(ast.Return if target == _RETURN else ast.Expr, value)
        return self._assign(target, value)

    def _tuple(self, literals: list[Any], nodes: list[ir.Node]) -> Any:
        return self.make(ast.Tuple, [*map(self.literal, literals), *map(self.value, nodes)], LOAD)

    def _operation(self, node: ir.Node, target: str) -> list[ast.stmt]:
        if type(node) is ir.Call:
            return self._deferred_call(node, target) if node.deferred else self._call(node, target)
        if type(node) is ir.Function:
            return [self._delivery(self._closure(node), target)]
        if isinstance(node, (ir.Set, ir.SetGlobal)):
            if isinstance(node, ir.SetGlobal):
                self.assigned_globals[node.name] = None
            effect = self._operation(node.kids[0], node.var.name if isinstance(node, ir.Set) else node.name)
        elif type(node) is ir.Prim and not node.inline.is_expression:
            result = _SCRATCH if target in (_RETURN, _DISCARD) else target
            effect = self._retried(lambda: self.instantiate(node, result))
            if node.inline.template.startswith("r ="):
                return [*effect, self._delivery(self.name(result), target)] if target == _RETURN else effect
        elif target == _DISCARD and isinstance(node, (ir.Const, ir.Ref)):
            return []
        else:
            return self._compute(node, target)
        return effect + self._operation(ir.Const(UNSPECIFIED), target)

    def _remains(self, var: ir.Var) -> Any:
        """What a dead variable goes on holding: nothing, unless a backtrace may show it."""
        if not var.is_shown:
            return self.literal(None)
        kind = self.call(self.name("type"), [self.name(var.name)])
        is_plain = self.make(ast.Compare, kind, [ast.In()], [self.name("PLAIN_TYPES")])
        released = self.call(self.name("released"), [self.name(var.name)])
        return self.make(ast.IfExp, is_plain, self.name(var.name), released)

    def _clear(self, var: ir.Var) -> Any:
        assignment = self._assign(var.name, self._remains(var))
        if not var.is_shown:
            return assignment
        # It may belong to a branch that was not taken.
        unbound = [self._assign(var.name, self.literal(None))]
        handler = self.make(ast.ExceptHandler, self.name("NameError"), None, unbound)
        return self.make(ast.Try, [assignment], [handler], [], [])

    def _cleared(self, variables: list[ir.Var]) -> list[ast.stmt]:
        return [self._clear(var) for var in variables]

    def _passed(self, node: ir.Node, moved: list[ir.Var]) -> Any:
        """A variable that is given up is `(x, x := None)[0]`."""
        if type(node) is not ir.Ref or node.var not in moved:
            return self.value(node)
        clear = self.make(ast.NamedExpr, self.make(ast.Name, node.var.name, STORE), self._remains(node.var))
        both = self.make(ast.Tuple, [self.value(node), clear], LOAD)
        return self.make(ast.Subscript, both, self.literal(0), LOAD)

    def _deferred_call(self, node: ir.Call, target: str) -> list[ast.stmt]:
        head = [len(node.kids) - 1, node.places]
        return self._retried(lambda: [self._delivery(self._tuple(head, node.kids), target)])

    def _call(self, node: ir.Call, target: str) -> list[ast.stmt]:
        operator, *arguments = [self._passed(kid, node.moved) for kid in node.kids]
        site = self.site(node.places, (faults.CALL, self.describe(node.kids[0]), len(arguments)))
        call, out = self.call(operator, arguments, site), self._cleared(node.dead)
        if node.tail or (node.callee is not None and not node.callee.bounces):
            return [*out, self._delivery(call, target)]
        result = _SCRATCH if target == _DISCARD else target
        kind = self.call(self.name("type"), [self.name(result)])
        is_deferred = self.make(ast.Compare, kind, [ast.Is()], [self.name("tuple")])
        finish = self._assign(result, self.call(self.name("bounce"), [self.name(result)], site))
        out += [self._assign(result, call), self.make(ast.If, is_deferred, [finish], [])]
        if target == _DISCARD:
            out.append(self._assign(result, self.literal(None)))
        return out

    # Loops

    def _assign_all(self, variables: list[ir.Var], values: list[ir.Node], out: list[ast.stmt]) -> None:
        """In parallel, but one at a time as far as no value needs a variable that has been assigned."""
        pending = {
            var: (value, {node.var for node in ir.walk(value) if type(node) is ir.Ref} - {var})
            for var, value in zip(variables, values, strict=False)
            if not (type(value) is ir.Ref and value.var is var)
        }
        while ready := [var for var in pending if not any(var in reads for _, reads in pending.values())]:
            if len(pending) > 1 and any(var.is_shown for var in pending):
                break  # A backtrace would show some variables of this turn and some of the next.
            for var in ready:
                out += self._compute(pending.pop(var)[0], var.name)
        if pending:
            targets = self.make(ast.Tuple, [self.make(ast.Name, var.name, STORE) for var in pending], STORE)
            rest = [value for value, _ in pending.values()]
            out += self._retried(lambda: [self.make(ast.Assign, [targets], self._tuple([], rest))])

    def _go(self, statement: Any, loop: ir.Loop, out: list[ast.stmt]) -> None:
        """Continues or breaks a loop. Python can do that only for the innermost one."""
        innermost = self.loops[-1]
        if innermost.loop is not loop or statement is ast.Break:
            innermost.exits.append((out, len(out), (statement, loop)))
            statement = ast.Break
        out.append(self.make(statement))

    def _escape(self, node: ir.Escape, out: list[ast.stmt]) -> None:
        opened = next(each for each in self.loops if each.loop is node.loop)
        self.emit(node.kids[0], opened.target, opened.leave, out)

    def _loop(self, node: ir.Loop, target: str, leave: ir.Loop | None, out: list[ast.stmt]) -> None:
        self._assign_all(node.parameters, node.kids[:-1], out)
        body: list[ast.stmt] = []
        opened = _OpenLoop(node, target, None if target == _RETURN else leave or node)
        self.loops.append(opened)
        self.emit(node.kids[-1], target, opened.leave, body, node.gate)
        self.loops.pop()
        out.append(self.make(ast.While, self.literal(True), body, []))

        actions = list(dict.fromkeys([action for _, _, action in opened.exits]))
        flag = f".exit{len(self.loops)}"
        for block, index, action in reversed(opened.exits) if len(actions) > 1 else ():
            block.insert(index, self._assign(flag, self.literal(actions.index(action))))
        for index, action in enumerate(actions):
            if action[1] is node:
                continue
            if index == len(actions) - 1 and (ast.Break, node) not in actions:
                self._go(*action, out)
            else:
                taken: list[ast.stmt] = []
                self._go(*action, taken)
                test = self.make(ast.Compare, self.name(flag), [ast.Eq()], [self.literal(index)])
                out.append(self.make(ast.If, test, taken, []))
