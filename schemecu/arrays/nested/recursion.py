"""Runs functions of lanes, level by level. One level's calls of a function are the lanes of one call."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

from schemecu.arrays.array import stored
from schemecu.arrays.elements import pack
from schemecu.arrays.nested import ragged
from schemecu.arrays.nested.flatten import CallSteps, LaneStep, flattened
from schemecu.arrays.nested.ragged import Column
from schemecu.arrays.nested.steps import Runner
from schemecu.arrays.tracing.functions import Tracer
from schemecu.arrays.tracing.lanes import WHO
from schemecu.arrays.tracing.statements import Call, LaneFunction
from schemecu.arrays.tracing.tables import Table
from schemecu.device import current
from schemecu.device.allocator import OutOfDeviceMemory
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import S64

MOST_LEVELS = 10_000
# A call takes some memory for its arguments, its rank and its result, as do those that led to it.
_LEAST_BYTES_A_CALL = 64
_ENDLESS_HINT = "check that every call comes nearer to a case that does not recur"


class TooDeep(SchemeError):
    """Unlike an element's error, this does not wait for the result to be read."""


class LaneProgram:
    """The functions of one trace. Each is flattened when it is first run."""

    def __init__(self, tracer: Tracer, main: LaneFunction) -> None:
        self.tracer, self.main = tracer, main
        self._steps: dict[LaneFunction, list[LaneStep | CallSteps]] = {}

    def steps_of(self, function: LaneFunction) -> list[LaneStep | CallSteps]:
        if function not in self._steps:
            self._steps[function] = flattened(function, self.tracer.nodes)
        return self._steps[function]

    def run(self, values: Sequence[Any], count: int) -> Column:
        """The result of each of so many lanes."""
        activation = _Activation(self, values, self.main, count)
        _run_level([activation], 0)
        if not self.main.results:
            return stored(S64, (0,), pack(WHO, S64, ()))
        column: Column = ragged.column_in(activation.memory, self.main.results[0], count)
        return column


class _Activation(Runner):
    def __init__(
        self, program: LaneProgram, values: Sequence[Any], function: LaneFunction, count: int
    ) -> None:
        super().__init__(program.tracer, values)
        self.program, self.function, self.count = program, function, count
        self.memory[function.frame.count] = count
        self._steps: Iterator[LaneStep | CallSteps] = iter(program.steps_of(function))
        self.waiting: CallSteps | None = None

    def advance(self) -> None:
        """As far as its next calls."""
        self.waiting = None
        for step in self._steps:
            if isinstance(step, CallSteps):
                self.waiting = step
                return
            self.run(step)

    def calls(self) -> Iterator[tuple[Call, int]]:
        """Those that it waits for, each with its number of lanes."""
        for step in self.waiting.steps if self.waiting else ():
            for call in step.statements:
                assert isinstance(call, Call)
                yield call, self.memory[call.ranks.total if call.ranks else step.frame.count]

    def pass_arguments(self) -> None:
        made = {call for call, count in self.calls() if count}
        steps = self.waiting.steps if self.waiting else ()
        for step in steps:
            if made.intersection(step.statements) or (
                self.memory[step.frame.count] and (step.saves or step.checks)
            ):
                self.each_lane(step)
            else:
                self.leave_empty(step.saves.values())
        for step in steps:
            self.free(step)

    def callee(self, function: LaneFunction, count: int) -> _Activation:
        return _Activation(self.program, self._values, function, count)


def _run_level(activations: Sequence[_Activation], depth: int) -> None:
    """A helper's recursion goes before that of its callers, which may have more calls to make after it."""
    waiting, due = list(activations), activations
    while waiting:
        for each in due:
            each.advance()
        waiting = [each for each in waiting if each.waiting]
        due = [each for each in waiting if each.waiting and not each.waiting.is_recursive] or waiting
        if due:
            _serve(due, depth + 1)


def _serve(callers: Sequence[_Activation], depth: int) -> None:
    groups: dict[LaneFunction, list[tuple[_Activation, Call, int]]] = defaultdict(list)
    for caller in callers:
        for call, count in caller.calls():
            caller.leave_empty(call.results)
            position = call.position
            if count:
                groups[call.function].append((caller, call, count))
    try:
        callees = [_gathered(function, calls, depth) for function, calls in groups.items()]
        for caller in callers:
            caller.pass_arguments()
        _run_level(callees, depth)
        for calls in groups.values():
            _hand_back(callees.pop(0), calls)
    except OutOfDeviceMemory as error:
        message = f"{WHO}: at depth {depth} of a recursion: {error.message}"
        raise TooDeep(message, hint=f"{_ENDLESS_HINT}; or {error.hint}", position=position) from None


def _gathered(
    function: LaneFunction, calls: Sequence[tuple[_Activation, Call, int]], depth: int
) -> _Activation:
    """One call for them all, with room for the arguments. It tells each caller where to put its own."""
    *firsts, total = accumulate((count for _, _, count in calls), initial=0)
    position = calls[0][1].position
    if depth > MOST_LEVELS:
        message = f"{WHO}: the recursion goes past the limit of depth {MOST_LEVELS}"
        raise TooDeep(message, hint=_ENDLESS_HINT, position=position)
    if total * _LEAST_BYTES_A_CALL > current.runtime().memory.pool.limit:
        message = (
            f"{WHO}: at depth {depth} the recursion makes {total} calls, too many for the device's memory"
        )
        raise TooDeep(message, hint=_ENDLESS_HINT, position=position)
    callee = calls[0][0].callee(function, total)
    assert function.parameters
    vectors = callee.allocate(function.parameters.buffers, total)
    for (caller, call, _), first in zip(calls, firsts, strict=True):
        caller.memory.update(zip((call.first, *call.parameters.buffers), (first, *vectors), strict=True))
    for nth, table in enumerate(function.sources):
        # Arrays that lie in one table stay there.
        bases: dict[tuple[object, ...], int] = {}
        parts: list[Column] = []
        for caller, call, _ in calls:
            if (key := _identity(caller, call.sources[nth])) not in bases:
                bases[key] = sum(part.size for part in parts)
                parts.append(ragged.column_in(caller.memory, call.sources[nth]))
            caller.memory[call.bases[nth]] = bases[key]
        ragged.bind(callee.memory, table, ragged.concatenated(parts))
    return callee


def _identity(caller: _Activation, table: Table) -> tuple[object, ...]:
    return tuple(
        x if type(x := caller.memory[each]) is int else ("vector", id(x)) for each in table.variables
    )


def _hand_back(callee: _Activation, calls: Sequence[tuple[_Activation, Call, int]]) -> None:
    columns, first = (
        [ragged.column_in(callee.memory, each, callee.count) for each in callee.function.results],
        0,
    )
    for caller, call, count in calls:
        for table, column in zip(call.tables, columns, strict=True):
            # That of the numbers is empty if the function returns only arrays.
            if table.variables:
                ragged.bind(
                    caller.memory, table, column if call.ranks else ragged.part_of(column, first, count)
                )
        first += count
