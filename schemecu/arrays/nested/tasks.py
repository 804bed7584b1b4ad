"""Evaluation as tasks, so that all recursive calls of one level can run as one.

A task is a generator. It yields when it has to wait, either for a call that it has left with its `Level` or
for another task's value. Once every task waits, the level's calls are made, in as few launches as one call.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias
from weakref import ref

from schemecu.arrays.nested.columns import Column
from schemecu.arrays.nested.values import Bundle, Future, Lifted, Parts, Unready, taken_apart
from schemecu.values.position import Position

Task: TypeAlias = Generator[None, None, Lifted]


class Unreached(Exception):
    """No lane gets a value from here: there are none, or all of them have failed."""


@dataclass(eq=False)
class Request:
    """A procedure and its arguments, taken apart. The answer is the result, and then each box's contents."""

    parts: Parts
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
        # Once there is an assigned variable, tasks run one after another.
        self.is_ordered = False

    def hold(self, value: Lifted) -> None:
        if type(value) is Column:
            if not value.is_stored:
                self.held.append(ref(value))
        elif type(value) is Bundle:
            for part in value.fields:
                self.hold(part)


class Lanes(NamedTuple):
    """Where code runs: in how many lanes, at which place in the user's code, and inside which procedures."""

    count: int  # type: ignore[assignment]
    position: Position
    level: Level
    active: tuple[object, ...] = ()

    def resized(self, count: int) -> Lanes:
        return Lanes(count, self.position, self.level, self.active)


def together(tasks: Sequence[Task], level: Level) -> Task:
    """The tasks' values, in a list."""
    values: list[Any] = [None] * len(tasks)
    waiting = dict(enumerate(tasks))
    while True:
        for index, task in tuple(waiting.items()):
            try:
                next(task)
            except StopIteration as finished:
                values[index] = finished.value
                level.hold(finished.value)
                del waiting[index]
            else:
                if level.is_ordered:
                    break
        if not waiting:
            return values
        yield


def when_ready(values: Sequence[Lifted]) -> Generator[None, None, Parts]:
    """Some values taken apart, once every future in them has a value."""
    while True:
        try:
            return taken_apart(values)
        except Unready:
            pass
        yield
