"""Calls in flattened code: of the user's procedures, of choices between procedures, and of primitives."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from schemecu.arrays.handover import NEEDS_FLATTENING
from schemecu.arrays.nested import (
    bindings,
    branches,
    choices,
    list_operations,
    lists,
    loops,
    operation_calls,
    operations,
    thread_code,
)
from schemecu.arrays.nested.host_values import HostValues, name_of
from schemecu.arrays.nested.merging import unpacked
from schemecu.arrays.nested.recursion import deferred
from schemecu.arrays.nested.tasks import Lanes, Task, when_ready
from schemecu.arrays.nested.values import (
    LIST,
    Bundle,
    Host,
    LaneClosure,
    LaneEnvironment,
    Lifted,
)
from schemecu.arrays.nested.variables import uses
from schemecu.offload.free_variables import is_shipped
from schemecu.offload.refusals import Refusal
from schemecu.offload.registry import LOWERINGS
from schemecu.scheme import core


class Caller:
    def __init__(
        self, hosts: HostValues, evaluate: Callable[[core.Node, LaneEnvironment, Lanes], Task]
    ) -> None:
        self._hosts = hosts
        self._evaluate = evaluate

    def apply(self, call: list[Lifted], lanes: Lanes) -> Task:
        """Calls the first value on the others. It empties the list, so that the callee can let go of them."""
        procedure = call[0]
        if choices.is_choice(procedure):
            return self._for_each_option(call, procedure, lanes)
        code = self._hosts.code_of(procedure)
        if code is None:
            return self._primitive(call, name_of(procedure), lanes)
        if code.name and is_shipped(code) and _has_own_meaning(code.name):
            return self._primitive(call, code.name, lanes, code)
        return self._procedure(code, call, lanes)

    def _procedure(self, code: Hashable, call: list[Lifted], lanes: Lanes) -> Task:
        return deferred(code, call, lanes) if code in lanes.active else self.enter(call, lanes)

    def enter(self, call: list[Lifted], lanes: Lanes) -> Task:
        """Runs the body of a procedure that is written in Scheme, at this level."""
        closure = call[0] if type(call[0]) is LaneClosure else self._hosts.opened(call[0])
        code = bindings.clause_for(closure.code, len(call) - 1, lanes)
        name = lanes.name if is_shipped(code) else closure.code.name or lanes.name or "lambda"
        active = {**lanes.active, closure.code: lists.lengths_of(call)}
        lanes = Lanes(lanes.count, lanes.position, lanes.level, name, active)
        loops.skip_turns(closure, code, call, lanes)
        given = dict(zip(code.parameters, call[1:], strict=False))
        if code.rest:
            given[code.rest] = Bundle(LIST, call[len(code.parameters) + 1 :])
        call.clear()
        environment: LaneEnvironment = {}
        used = uses(code.body)
        for unused in [value for name, value in given.items() if name not in used]:
            bindings.check(unused)
        for each, times in used.items():
            if isinstance(each, core.Local) and each in given:
                environment[each] = bindings.as_variable(each, given[each], times, lanes)
            else:
                environment[each] = closure.environment[each]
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
        compiled, leaves = thread_code.compiled_call(call, lanes)
        operation = _operation_for(name, call, compiled.refusal)
        if compiled.refusal and found:
            task = branches.distribute(call, found[0], lanes, self.apply)
        elif operation:
            task = operation_calls.run(operation, name, call, lanes, self.apply, self._hosts)
        elif compiled.refusal and code:
            task = self._procedure(code, call, lanes)
        else:
            call.clear()
            return compiled.run(leaves, lanes)
        del leaves, found
        return (yield from task)


def _operation_for(name: str, call: list[Lifted], refusal: Refusal | None) -> Callable[..., Lifted] | None:
    """What stands in for a primitive that was refused."""
    if isinstance(refusal, NEEDS_FLATTENING) and name in operations.OPERATIONS:
        return operations.OPERATIONS[name]
    if isinstance(refusal, NEEDS_FLATTENING) and list_operations.is_sum(name, call):
        return list_operations.total
    return list_operations.OPERATIONS.get(name) if refusal else None


def _has_own_meaning(name: str) -> bool:
    return name in LOWERINGS or name in list_operations.OPERATIONS
