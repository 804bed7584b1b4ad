"""Runs core code once for all lanes.

Each expression is first offered to `stretches` as a whole, and taken apart only if that refuses it. An
environment belongs to the expression that is given it, and holds only what that uses. So a column dies with
its last use, and a deep recursion keeps no more of each level than the way back needs.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import Any

from schemecu.arrays.handover import NEEDS_FLATTENING
from schemecu.arrays.nested import (
    branches,
    choices,
    list_operations,
    lists,
    loops,
    operations,
    outcomes,
    storage,
    stretches,
    whole,
)
from schemecu.arrays.nested.columns import Column
from schemecu.arrays.nested.hosts import UNBOUND, Hosts, name_of
from schemecu.arrays.nested.merging import unpacked
from schemecu.arrays.nested.recursion import Recursion, deferred
from schemecu.arrays.nested.tasks import Lanes, Level, Task, together, when_ready
from schemecu.arrays.nested.values import (
    LIST,
    UNSPECIFIED,
    Box,
    Bundle,
    Closure,
    Environment,
    Future,
    Host,
    Lifted,
    Literal,
    so_far,
)
from schemecu.arrays.nested.variables import assigned_in, scope_of, thunk_of, uses
from schemecu.offload.free_variables import is_shipped
from schemecu.offload.refusals import Refusal
from schemecu.offload.registry import LOWERINGS
from schemecu.scheme import core
from schemecu.values.position import Position


@lru_cache(maxsize=1 << 16)
def _literal(node: core.Constant) -> Literal:
    return Literal(node.value)


def _part(environment: Environment, node: core.Node) -> Environment:
    return {name: environment[name] for name in uses(node)}


def _assigning(nodes: Sequence[core.Node]) -> list[int]:
    return [index for index, node in enumerate(nodes) if assigned_in(node)]


def _thunk(node: core.Node, environment: Environment) -> Closure:
    return Closure(thunk_of(node), _part(environment, node))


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
                raise lanes.at(node.position).refusal(f"{node.variable.name} is unbound")
            return value.value if type(value) is Box else value
        if type(node) is core.Constant:
            return environment.get(node) or _literal(node)
        if isinstance(node, core.Lambda | core.CaseLambda):
            lanes.level.is_ordered |= bool(assigned_in(node))
            return Closure(node, environment)
        if not is_shipped(node):
            lanes = lanes.at(node.position)
        if whole.makes_local_vector(node, environment):
            yield from when_ready(list(environment.values()))
        value = whole.value_of(node, environment, lanes)
        if value is not None:
            environment.clear()
            return value
        return (yield from _STEPS[type(node)](self, node, environment, lanes))

    def _force(self, call: list[Lifted], lanes: Lanes) -> Task:
        """An `Apply` for an expression that stands as a procedure of no arguments."""
        thunk = call.pop()
        return self._evaluate(thunk.code.body, thunk.environment, lanes)

    def _call(self, node: core.Call, environment: Environment, lanes: Lanes) -> Task:
        match node:
            case core.Call(
                operator=core.Reference(variable=variable),
                operands=(
                    core.Lambda(parameters=(), rest=None) as producer,
                    core.Lambda(rest=None) as consumer,
                ),
            ) if name_of(environment[variable]) == "call-with-values":
                return (yield from self._let_values(producer.body, consumer, environment, lanes))
        nodes = node.operator, *node.operands
        tasks = [self._evaluate(each, _part(environment, each), lanes) for each in nodes]
        environment.clear()
        return (yield from self.apply((yield from together(tasks, lanes.level, _assigning(nodes))), lanes))

    def _if(self, node: core.If, environment: Environment, lanes: Lanes) -> Task:
        """A test may tell a choice's options apart, so it is made for one option at a time."""
        found = (yield from when_ready([environment[name] for name in uses(node.test)])).choices
        if found:
            call = [_thunk(node, environment)]
            environment.clear()
            yield from when_ready(call)
            return (yield from branches.distribute(call, found.pop(0), lanes, self._force))
        ways = [[_thunk(way, environment)] for way in (node.then, node.otherwise)]
        test = self._evaluate(node.test, _part(environment, node.test), lanes)
        recurs = any(self.hosts.code_of(so_far(value)) in lanes.active for value in environment.values())
        environment.clear()
        return (yield from branches.branch((yield from test), ways, lanes, self._force, recurs))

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
        return (yield from together(tasks, lanes.level, _assigning(scope_of(node).nodes)))[-1]

    def _let_values(
        self, node: core.Node, consumer: core.Lambda, environment: Environment, lanes: Lanes
    ) -> Task:
        """Likewise, for the parameters of a procedure that is given an expression's values."""
        futures: Environment = {variable: Future() for variable in consumer.parameters}
        producer = self._evaluate(node, _part(environment, node), lanes)
        body = self._evaluate(consumer.body, _part({**environment, **futures}, consumer.body), lanes)
        tasks = [_define_values(consumer, futures, producer, lanes), body]
        environment.clear()
        del futures
        return (yield from together(tasks, lanes.level, _assigning((node, consumer.body))))[-1]

    def _assignment(self, node: core.Assignment, environment: Environment, lanes: Lanes) -> Task:
        box = so_far(environment[node.variable])
        if type(box) is not Box:
            raise lanes.refusal(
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
        if choices.is_choice(procedure):
            return self._for_each_option(call, procedure, lanes)
        code = self.hosts.code_of(procedure)
        if code is None:
            return self._primitive(call, name_of(procedure), lanes)
        if (
            code.name
            and is_shipped(code)
            and (code.name in LOWERINGS or code.name in list_operations.OPERATIONS)
        ):
            return self._primitive(call, code.name, lanes, code)
        return self._procedure(code, call, lanes)

    def _procedure(self, code: Hashable, call: list[Lifted], lanes: Lanes) -> Task:
        return deferred(code, call, lanes) if code in lanes.active else self._enter(call, lanes)

    def _enter(self, call: list[Lifted], lanes: Lanes) -> Task:
        closure = call[0] if type(call[0]) is Closure else self.hosts.opened(call[0])
        code = _clause(closure.code, len(call) - 1, lanes)
        name = lanes.name if is_shipped(code) else closure.code.name or lanes.name or "lambda"
        active = {**lanes.active, closure.code: lists.lengths_of(call)}
        lanes = Lanes(lanes.count, lanes.position, lanes.level, name, active)
        loops.skip_turns(closure, code, call, lanes)
        given: dict[Any, Lifted] = dict(zip(code.parameters, call[1:], strict=False))
        if code.rest:
            given[code.rest] = Bundle(LIST, call[len(code.parameters) + 1 :])
        call.clear()
        environment = {
            each: _variable(each, given[each], times, lanes) if each in given else closure.environment[each]  # type: ignore[arg-type]
            for each, times in uses(code.body).items()
        }
        return self._evaluate(code.body, environment, lanes)

    def _for_each_option(self, call: list[Lifted], choice: Bundle, lanes: Lanes) -> Task:
        yield from when_ready(call)
        return (yield from branches.distribute(call, choice, lanes, self.apply))

    def _primitive(self, call: list[Lifted], name: str, lanes: Lanes, code: Hashable = None) -> Task:
        """A standard procedure that is written in Scheme has `code` to fall back on."""
        if name == "call-with-values" and len(call) == 3:
            consumer = call.pop()
            call[:] = consumer, *unpacked(lanes, (yield from self.apply([call.pop()], lanes)))
            del consumer
            return (yield from self.apply(call, lanes))
        if name == "apply" and len(call) > 2 and (rest := lists.items_of(call[-1])) is not None:
            call[:] = *call[1:-1], *rest
            del rest
            return (yield from self.apply(call, lanes))
        if type(call[0]) is Host and (value := lists.structural(name, call[0].value, call[1:])) is not None:
            call.clear()
            return value
        if name == "local-vector":
            raise lanes.refusal("local-vector cannot be called here", "call it by its name, in a let")
        found = (yield from when_ready(call)).choices
        stretch, leaves = stretches.stretch_of(call, lanes)
        operation = _operation_for(name, stretch.refusal)
        if stretch.refusal and found:
            task = branches.distribute(call, found[0], lanes, self.apply)
        elif operation:
            task = outcomes.run(operation, name, call, lanes, self.apply, self.hosts)
        elif stretch.refusal and code:
            task = self._procedure(code, call, lanes)
        else:
            call.clear()
            return stretches.run(stretch, leaves, lanes)
        del leaves, found
        return (yield from task)


def _operation_for(name: str, refusal: Refusal | None) -> Callable[..., Lifted] | None:
    """What stands in for a primitive that was refused."""
    if isinstance(refusal, NEEDS_FLATTENING) and name in operations.OPERATIONS:
        return operations.OPERATIONS[name]
    return list_operations.OPERATIONS.get(name) if refusal else None


def _check(value: Lifted) -> None:
    if type(value) is Column:
        storage.check(value)


def _bound(value: Lifted, times: int, lanes: Lanes) -> Lifted:
    if times > 1 and type(value) is Column:
        value.expect_reuse()
    lanes.level.hold(value)
    return value


def _variable(variable: core.Local, value: Lifted, times: int, lanes: Lanes) -> Lifted:
    return Box(_bound(value, 2, lanes)) if variable.assigned else _bound(value, times, lanes)


def _fill(variable: core.Local, times: int, future: Future, value: Lifted, lanes: Lanes) -> None:
    if not times:
        _check(value)
    future.value = _variable(variable, value, times, lanes)
    lanes.level.progress += 1


def _define(variable: core.Local, times: int, future: Future, task: Task, lanes: Lanes) -> Task:
    _fill(variable, times, future, (yield from task), lanes)


def _define_values(code: core.Lambda, futures: Environment, task: Task, lanes: Lanes) -> Task:
    values = unpacked(lanes, (yield from task))
    _clause(code, len(values), lanes)
    for variable, value in zip(code.parameters, values, strict=True):
        _fill(variable, uses(code.body)[variable], futures[variable], value, lanes)


def _clause(code: core.Lambda | core.CaseLambda, count: int, lanes: Lanes) -> core.Lambda:
    clauses = (code,) if isinstance(code, core.Lambda) else code.clauses
    for clause in clauses:
        if count == len(clause.parameters) or (clause.rest and count > len(clause.parameters)):
            return clause
    wanted = " or ".join(f"{'at least ' * bool(each.rest)}{len(each.parameters)}" for each in clauses)
    raise lanes.refusal(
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
