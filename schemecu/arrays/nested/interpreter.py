"""Runs core code once for all lanes.

Each expression is first offered to `stretches` as a whole, and taken apart only if that refuses it. An
environment belongs to the expression that is given it, and holds only what that uses. So a column dies with
its last use, and a deep recursion keeps no more of each level than the way back needs.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from schemecu.arrays.handover import NEEDS_FLATTENING
from schemecu.arrays.nested import branches, operations, storage, stretches
from schemecu.arrays.nested.columns import Column
from schemecu.arrays.nested.hosts import UNBOUND, Hosts
from schemecu.arrays.nested.plans import WHO
from schemecu.arrays.nested.recursion import Recursion, deferred
from schemecu.arrays.nested.tasks import Lanes, Level, Task, together, when_ready
from schemecu.arrays.nested.values import (
    EITHER,
    LIST,
    UNSPECIFIED,
    VALUES,
    Box,
    Bundle,
    Closure,
    Environment,
    Future,
    Host,
    Lifted,
    Literal,
    Unready,
)
from schemecu.arrays.nested.variables import scope_of, thunk_of, uses
from schemecu.offload.free_variables import is_shipped
from schemecu.offload.refusals import Refusal
from schemecu.scheme import core
from schemecu.values.data import from_list
from schemecu.values.position import Position
from schemecu.values.primitives import primitive_name
from schemecu.values.records import record_role


@lru_cache(maxsize=1 << 16)
def _literal(node: core.Constant) -> Literal:
    return Literal(node.value)


def _part(environment: Environment, node: core.Node) -> Environment:
    return {name: environment[name] for name in uses(node)}


def _refusal(lanes: Lanes, message: str, hint: str | None = None) -> Refusal:
    return Refusal(f"{WHO}: {message}", hint=hint, position=lanes.position)


class Interpreter:
    """Serves one operation of the host's, during which nothing of the host's changes."""

    def __init__(self) -> None:
        self.hosts = Hosts()

    def run(self, call: list[Lifted], count: int, position: Position) -> Lifted:
        """Calls a procedure on arguments, in so many lanes."""
        lanes = Lanes(count, position, Level(0))
        return Recursion(self._enter).finish(self.apply(call, lanes), lanes)

    # Expressions.

    def _evaluate(self, node: core.Node, environment: Environment, lanes: Lanes) -> Task:
        if type(node) is core.Reference:
            value = environment.pop(node.variable)
            while type(value) is Future:
                while value.value is None:
                    yield
                value = value.value
            if value is UNBOUND:
                raise _refusal(lanes._replace(position=node.position), f"{node.variable.name} is unbound")
            return value.value if type(value) is Box else value
        if type(node) is core.Constant:
            return environment.get(node) or _literal(node)
        if isinstance(node, core.Lambda | core.CaseLambda):
            return Closure(node, environment)
        if not is_shipped(node):
            lanes = Lanes(lanes.count, node.position, lanes.level, lanes.active)
        whole = self._as_stretch(node, environment, lanes)
        if whole is not None:
            environment.clear()
            return whole
        return (yield from _STEPS[type(node)](self, node, environment, lanes))

    def _as_stretch(self, node: core.Node, environment: Environment, lanes: Lanes) -> Lifted:
        try:
            stretch, leaves = stretches.stretch_of((Closure(thunk_of(node), environment),), lanes.position)
        except Unready:
            return None
        return None if stretch.refusal or not stretch.is_plain else stretches.run(stretch, leaves, lanes)

    def _call(self, node: core.Call, environment: Environment, lanes: Lanes) -> Task:
        tasks = [
            self._evaluate(each, _part(environment, each), lanes) for each in (node.operator, *node.operands)
        ]
        environment.clear()
        return (yield from self.apply((yield from together(tasks, lanes.level)), lanes))

    def _if(self, node: core.If, environment: Environment, lanes: Lanes) -> Task:
        ways = [[Closure(thunk_of(way), _part(environment, way))] for way in (node.then, node.otherwise)]
        test = self._evaluate(node.test, _part(environment, node.test), lanes)
        environment.clear()
        return (yield from branches.branch((yield from test), ways, lanes, self.apply))

    def _sequence(self, node: core.Sequence, environment: Environment, lanes: Lanes) -> Task:
        *steps, last = [self._evaluate(each, _part(environment, each), lanes) for each in node.nodes]
        environment.clear()
        for step in steps:
            _check((yield from step))
        return (yield from last)

    def _let(self, node: core.Let | core.Letrec, environment: Environment, lanes: Lanes) -> Task:
        """The body starts without waiting for the variables, and goes as far as it can without them."""
        environment.update((variable, Future()) for variable, _ in node.bindings)
        times = uses(scope_of(node))
        tasks = [
            _define(
                variable,
                times[variable],
                environment[variable],
                self._evaluate(value, _part(environment, value), lanes),
                lanes,
            )
            for variable, value in node.bindings
        ]
        tasks.append(self._evaluate(node.body, _part(environment, node.body), lanes))
        environment.clear()
        return (yield from together(tasks, lanes.level))[-1]

    def _assignment(self, node: core.Assignment, environment: Environment, lanes: Lanes) -> Task:
        box = environment[node.variable]
        box = box.value if type(box) is Future else box
        if type(box) is not Box:
            raise _refusal(
                lanes,
                f"set! of the outer variable {node.variable.name} cannot run on the device: "
                "threads would race for it",
                "return a value instead, and combine the values with array-fold",
            )
        task = self._evaluate(node.value, _part(environment, node.value), lanes)
        environment.clear()
        box.value = _bound((yield from task), 2, lanes)
        return UNSPECIFIED

    # Calls.

    def apply(self, call: list[Lifted], lanes: Lanes) -> Task:
        """Calls the first value on the others. It empties the list, so that the callee can let go of them."""
        procedure = call[0]
        if type(procedure) is Bundle and procedure.tag == EITHER:
            return self._distributed(call, 0, lanes)
        code = procedure.code if type(procedure) is Closure else self.hosts.code_of(procedure)
        if code is None:
            return self._primitive(call, lanes)
        return deferred(call, lanes) if code in lanes.active else self._enter(call, lanes)

    def _enter(self, call: list[Lifted], lanes: Lanes) -> Task:
        closure = call[0] if type(call[0]) is Closure else self.hosts.opened(call[0])
        code = _clause(closure.code, len(call) - 1, lanes)
        fixed, times = len(code.parameters), uses(code.body)
        given: dict[Any, Lifted] = dict(zip(code.parameters, call[1:], strict=False))
        if code.rest:
            given[code.rest] = Bundle(LIST, call[fixed + 1 :])
        call.clear()
        environment = {
            name: _variable(name, given[name], count, lanes) if name in given else closure.environment[name]  # type: ignore[arg-type]
            for name, count in times.items()
        }
        inside = Lanes(lanes.count, lanes.position, lanes.level, (*lanes.active, closure.code))
        return self._evaluate(code.body, environment, inside)

    def _distributed(self, call: list[Lifted], index: int, lanes: Lanes) -> Task:
        test, *options = call[index].fields
        ways = [[*call[:index], option, *call[index + 1 :]] for option in options]
        call.clear()
        return branches.branch(test, ways, lanes, self.apply)

    def _primitive(self, call: list[Lifted], lanes: Lanes) -> Task:
        procedure = call[0].value if type(call[0]) is Host else None
        name = primitive_name(procedure)
        if name == "call-with-values" and len(call) == 3:
            consumer = call.pop()
            call[:] = consumer, *branches.unpacked(lanes, (yield from self.apply([call.pop()], lanes)))
            del consumer
            return (yield from self.apply(call, lanes))
        if name == "apply" and len(call) > 2 and (rest := self._items(call[-1])) is not None:
            call[:] = *call[1:-1], *rest
            del rest
            return (yield from self.apply(call, lanes))
        if (value := _structural(name, procedure, call[1:])) is not None:
            call.clear()
            return value
        yield from when_ready(call)
        stretch, leaves = stretches.stretch_of(call, lanes.position)
        either = next(
            (at for at, each in enumerate(call) if type(each) is Bundle and each.tag == EITHER), None
        )
        if stretch.refusal and either is not None:
            task = self._distributed(call, either, lanes)
        elif isinstance(stretch.refusal, NEEDS_FLATTENING) and name in operations.OPERATIONS:
            task = operations.start(self, name, call, lanes)
        else:
            call.clear()
            return stretches.run(stretch, leaves, lanes)
        del leaves
        return (yield from task)

    def _items(self, value: Lifted) -> list[Lifted] | None:
        if type(value) is Bundle:
            return list(value.fields) if value.tag == LIST else None
        return (
            list(map(self.hosts.of, from_list("apply", value.value)))
            if type(value) in (Host, Literal)
            else None
        )


def _structural(name: str | None, procedure: object, arguments: list[Lifted]) -> Lifted:
    """The value of a primitive that only makes or opens a bundle; None for any other."""
    if name in ("values", "list", "hold-values"):
        is_single = name == "values" and len(arguments) == 1
        return arguments[0] if is_single else Bundle(VALUES if name == "values" else LIST, arguments)
    role = record_role(procedure)
    if role and role.kind == "accessor" and len(arguments) == 1 and type(arguments[0]) is Bundle:
        return arguments[0].fields[role.fields[0]] if arguments[0].tag is role.record_type else None
    if (
        role
        and role.kind == "constructor"
        and len(arguments) == len(role.fields)
        and Closure in map(type, arguments)
    ):
        given = dict(zip(role.fields, arguments, strict=True))
        return Bundle(
            role.record_type, [given.get(at, UNSPECIFIED) for at in range(len(role.record_type.fields))]
        )
    return None


def _check(value: Lifted) -> None:
    if type(value) is Column:
        storage.check(value)


def _bound(value: Lifted, times: int, lanes: Lanes) -> Lifted:
    if times > 1 and type(value) is Column:
        value.expect_reuse()
    lanes.level.hold(value)
    return value


def _variable(variable: core.Local, value: Lifted, times: int, lanes: Lanes) -> Lifted:
    lanes.level.is_ordered |= variable.assigned
    return Box(_bound(value, 2, lanes)) if variable.assigned else _bound(value, times, lanes)


def _define(variable: core.Local, times: int, future: Future, task: Task, lanes: Lanes) -> Task:
    lanes.level.is_ordered |= variable.assigned
    value = yield from task
    if not times:
        _check(value)
    future.value = _variable(variable, value, times, lanes)
    lanes.level.progress += 1


def _clause(code: core.Lambda | core.CaseLambda, count: int, lanes: Lanes) -> core.Lambda:
    clauses = (code,) if isinstance(code, core.Lambda) else code.clauses
    for clause in clauses:
        if count == len(clause.parameters) or (clause.rest and count > len(clause.parameters)):
            return clause
    wanted = " or ".join(f"{'at least ' * bool(each.rest)}{len(each.parameters)}" for each in clauses)
    raise _refusal(
        lanes,
        f"{code.name or 'the procedure'}: expected {wanted} argument{'s' * (wanted != '1')}, got {count}",
    )


_STEPS: dict[type, Any] = {
    core.Call: Interpreter._call,
    core.If: Interpreter._if,
    core.Sequence: Interpreter._sequence,
    core.Let: Interpreter._let,
    core.Letrec: Interpreter._let,
    core.Assignment: Interpreter._assignment,
}
