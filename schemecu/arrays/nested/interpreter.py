"""Runs core code once for all lanes.

Each expression is first offered to `thread_code` as a whole, and taken apart only if that refuses it. An
environment belongs to the expression that is given it, and holds only what that uses. So a column dies with
its last use, and a deep recursion keeps no more of each level than the way back needs.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from schemecu.arrays.nested import (
    bindings,
    branches,
    whole_expressions,
)
from schemecu.arrays.nested.calls import Caller
from schemecu.arrays.nested.host_values import UNBOUND, HostValues, name_of
from schemecu.arrays.nested.recursion import Recursion
from schemecu.arrays.nested.tasks import Lanes, Task, together, when_ready
from schemecu.arrays.nested.values import (
    UNSPECIFIED,
    Box,
    Future,
    LaneClosure,
    LaneEnvironment,
    Lifted,
    Literal,
    so_far,
)
from schemecu.arrays.nested.variables import assigned_in, scope_of, thunk_of, uses
from schemecu.offload.free_variables import is_shipped
from schemecu.scheme import core


@lru_cache(maxsize=1 << 16)
def _literal(node: core.Constant) -> Literal:
    return Literal(node.value)


def _part(environment: LaneEnvironment, node: core.Node) -> LaneEnvironment:
    return {name: environment[name] for name in uses(node)}


def _assigning(nodes: Sequence[core.Node]) -> list[int]:
    return [index for index, node in enumerate(nodes) if assigned_in(node)]


def _thunk(node: core.Node, environment: LaneEnvironment) -> LaneClosure:
    return LaneClosure(thunk_of(node), _part(environment, node))


class Interpreter:
    """Serves one operation of the host's, during which nothing of the host's changes."""

    def __init__(self) -> None:
        self.hosts = HostValues()

    @property
    def _caller(self) -> Caller:
        """Made at each use, since a cycle would keep the host's vectors alive."""
        return Caller(self.hosts, self._evaluate)

    def run(self, call: list[Lifted], lanes: Lanes) -> Lifted:
        """Calls the first value on the others."""
        return Recursion(self._caller.enter).finish(self._caller.apply(call, lanes), lanes)

    def _evaluate(
        self, node: core.Node, environment: LaneEnvironment, lanes: Lanes, is_test: bool = False
    ) -> Task:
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
            return LaneClosure(node, environment)
        if not is_shipped(node):
            lanes = lanes.at(node.position)
        if is_alone := whole_expressions.makes_local_vector(node, environment):
            yield from when_ready(list(environment.values()))
        value = whole_expressions.value_of(node, environment, lanes, is_test, is_alone)
        if value is not None:
            environment.clear()
            return value
        return (yield from _STEPS[type(node)](self, node, environment, lanes))

    def _force(self, call: list[Lifted], lanes: Lanes) -> Task:
        """An `Apply` for an expression that stands as a procedure of no arguments."""
        thunk = call.pop()
        return self._evaluate(thunk.code.body, thunk.environment, lanes)

    def _call(self, node: core.Call, environment: LaneEnvironment, lanes: Lanes) -> Task:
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
        return (
            yield from self._caller.apply((yield from together(tasks, lanes.level, _assigning(nodes))), lanes)
        )

    def _if(self, node: core.If, environment: LaneEnvironment, lanes: Lanes) -> Task:
        """A test may tell a choice's options apart, so it is made for one option at a time."""
        found = (yield from when_ready([environment[name] for name in uses(node.test)])).choices
        if found:
            call = [_thunk(node, environment)]
            environment.clear()
            yield from when_ready(call)
            return (yield from branches.distribute(call, found.pop(0), lanes, self._force))
        ways = [[_thunk(way, environment)] for way in (node.then, node.otherwise)]
        test = self._evaluate(node.test, _part(environment, node.test), lanes, is_test=True)
        recurs = any(self.hosts.code_of(so_far(value)) in lanes.active for value in environment.values())
        environment.clear()
        return (yield from branches.branch((yield from test), ways, lanes, self._force, recurs))

    def _sequence(self, node: core.Sequence, environment: LaneEnvironment, lanes: Lanes) -> Task:
        *steps, last = [self._evaluate(each, _part(environment, each), lanes) for each in node.nodes]
        environment.clear()
        for step in steps:
            bindings.check((yield from step))
        return (yield from last)

    def _let(self, node: core.Let | core.Letrec, environment: LaneEnvironment, lanes: Lanes) -> Task:
        """The body starts without waiting for the variables, and goes as far as it can without them."""
        environment.update((variable, Future()) for variable, _ in node.bindings)
        times = uses(scope_of(node))
        tasks = [
            bindings.define(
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
        self, node: core.Node, consumer: core.Lambda, environment: LaneEnvironment, lanes: Lanes
    ) -> Task:
        """Likewise, for the parameters of a procedure that is given an expression's values."""
        futures: LaneEnvironment = {variable: Future() for variable in consumer.parameters}
        producer = self._evaluate(node, _part(environment, node), lanes)
        body = self._evaluate(consumer.body, _part({**environment, **futures}, consumer.body), lanes)
        tasks = [bindings.define_values(consumer, futures, producer, lanes), body]
        environment.clear()
        del futures
        return (yield from together(tasks, lanes.level, _assigning((node, consumer.body))))[-1]

    def _assignment(self, node: core.Assignment, environment: LaneEnvironment, lanes: Lanes) -> Task:
        box = so_far(environment[node.variable])
        if type(box) is not Box:
            raise lanes.refusal(
                f"set! of the outer variable {node.variable.name} cannot run on the device: "
                "threads would race for it",
                "return a value instead, and combine the values with array-fold",
            )
        task = self._evaluate(node.value, _part(environment, node.value), lanes)
        environment.clear()
        box.value = bindings.bound((yield from task), 2, lanes)
        return UNSPECIFIED


_STEPS: dict[type, Any] = {
    core.Call: Interpreter._call,
    core.If: Interpreter._if,
    core.Sequence: Interpreter._sequence,
    core.Let: Interpreter._let,
    core.Letrec: Interpreter._let,
    core.Assignment: Interpreter._assignment,
}
