"""Evaluation as tasks, so that all recursive calls of one level can run as one.

A task is a generator. It yields when it has to wait, either for a call that it has left with its `Level` or
for another task's value. Once every task waits, the level's calls are made, in as few launches as one call.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Generator, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias
from weakref import ref

from schemecu.arrays.nested.columns import Column
from schemecu.arrays.nested.launching import WHO
from schemecu.arrays.nested.values import Bundle, Future, Leaf, Lifted, Parts, Structure, Unready, taken_apart
from schemecu.offload.refusals import Refusal
from schemecu.values.position import Position

Task: TypeAlias = Generator[None, None, Lifted]
# Calls the first value of a list on the others. It empties the list, so that the callee can let go of them.
Apply: TypeAlias = Callable[[list[Lifted], "Lanes"], Task]


class Unreached(Exception):
    """No lane gets a value from here: there are none, or all of them have failed."""


@dataclass(eq=False)
class Request:
    """A procedure and its arguments, taken apart. The answer is the result, and then each box's contents."""

    code: Hashable
    structure: Structure
    leaves: list[Leaf]
    lanes: Lanes
    answer: Future = field(default_factory=Future)


class Level:
    """One level of a recursion. `held` has the columns that the tasks were given, alive or not."""

    __slots__ = ("depth", "held", "is_ordered", "progress", "requests")

    def __init__(self, depth: int) -> None:
        self.depth = depth
        self.requests: list[Request] = []
        self.held: list[ref[Column]] = []
        self.progress = 0
        # Once a procedure assigns an outer variable, any call may, so tasks run one after another.
        self.is_ordered = False

    def hold(self, value: Lifted) -> None:
        if type(value) is Column:
            if not value.is_stored:
                self.held.append(ref(value))
        elif type(value) is Bundle:
            for part in value.fields:
                self.hold(part)


class Lanes(NamedTuple):
    """Where code runs: in how many lanes, and at which place in which procedure of the user's.

    `active` has the code of the calls that it is in at this level, from the outermost, each with the lengths
    of its arguments that are lists.
    """

    count: int  # type: ignore[assignment]
    position: Position
    level: Level
    name: str | None = None
    active: Mapping[Hashable, Mapping[int, int]] = MappingProxyType({})

    def resized(self, count: int) -> Lanes:
        return Lanes(count, self.position, self.level, self.name, self.active)

    def at(self, position: Position) -> Lanes:
        return Lanes(self.count, position, self.level, self.name, self.active)

    def refusal(self, message: str, hint: str | None = None) -> Refusal:
        refusal = Refusal(f"{WHO}: {message}", hint=hint, position=self.position)
        refusal.backtrace = [(self.name or WHO, self.position)]
        return refusal


def together(tasks: Sequence[Task], level: Level, assigning: Container[int] | None = None) -> Task:
    """The tasks' values, in a list. If they share variables, `assigning` has those that may assign one.

    Such a task waits for all before it, and all after it wait for it.
    """
    values: list[Any] = [None] * len(tasks)
    waiting = dict(enumerate(tasks))

    def is_ordered(index: int) -> bool:
        return assigning is not None and (level.is_ordered or index in assigning)

    while True:
        is_held = False
        for index, task in tuple(waiting.items()):
            if is_held and is_ordered(index):
                break
            try:
                next(task)
            except StopIteration as finished:
                values[index] = finished.value
                level.hold(finished.value)
                del waiting[index]
            else:
                is_held = True
                if is_ordered(index):
                    break
        if not waiting:
            return values
        yield


def reached(task: Task) -> Task:
    """Its value, or None if no lane gets one."""
    try:
        return (yield from task)
    except Unreached:
        return None


def when_ready(values: Sequence[Lifted]) -> Generator[None, None, Parts]:
    """Some values taken apart, once every future in them has a value."""
    while True:
        try:
            return taken_apart(values)
        except Unready:
            pass
        yield
