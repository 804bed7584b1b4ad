"""Orders a function's collective statements, so that as many calls as possible are made together.

A statement's *stage* says how many recursive calls must have returned before it, one after another, and how
many other calls since. Calls end their stage, and the recursive ones wait for all the others.

What follows an `error` waits for the other calls that decide it, lest it fail first. It does not wait for
recursive ones, since that would make a recursion's calls one at a time.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from math import inf
from typing import NamedTuple, TypeAlias

from schemecu.arrays.nested.dependence import LaneGraph
from schemecu.arrays.tracing.statements import Call, Frame, LaneFunction, Map
from schemecu.offload import ir
from schemecu.traversal import reachable

Stage: TypeAlias = tuple[float, float]

_FIRST: Stage = (0, 0)


class Group(NamedTuple):
    """A statement, or some calls that one kernel makes. Without any, the frame's last checks are due."""

    stage: Stage
    frame: Frame
    statements: list[ir.Collective]

    @property
    def makes_calls(self) -> bool:
        return any(isinstance(each, Call) for each in self.statements)

    @property
    def is_recursive(self) -> bool:
        return self.makes_calls and self.stage[1] == inf


def _calls_in(body: ir.Body) -> Iterator[Call]:
    for statement in ir.walk(body):
        if isinstance(statement, Map):
            yield from _calls_in(statement.frame.body)
        elif isinstance(statement, Call):
            yield statement


def _leads_to(start: LaneFunction, goal: LaneFunction) -> bool:
    return goal in reachable([start], lambda each: (call.function for call in _calls_in(each.frame.body)))


def ordered(function: LaneFunction, graph: LaneGraph) -> list[Group]:
    stages: dict[ir.Collective | Frame, Stage] = {}
    # When each item's results are there, and when all of a frame's so far are.
    after: dict[ir.Statement | Frame, Stage] = {}
    latest: dict[Frame, Stage] = {}
    checks = set(graph.checks)
    # After so many recursive calls, the other calls that the errors so far wait for.
    awaited: dict[float, float] = {}
    for item in graph.order:
        if isinstance(item, Frame):
            owner = graph.maps.get(item)
            stages[item] = after[item] = max(latest.get(item, _FIRST), after[owner]) if owner else (inf, inf)
        elif isinstance(item, ir.Collective) or item in checks:
            makers = [graph.makers[each] for each in graph.needs(item) if each in graph.makers]
            makers += [each for each in graph.needs(item) if isinstance(each, Map) and each is not item]
            recursions, others = max([_FIRST, *(after[each] for each in makers)])
            others = max(others, awaited.get(recursions, 0))
            after[item] = recursions, others
            if isinstance(item, ir.Check) and isinstance(item.test, ir.Const):
                awaited[recursions] = others
            if isinstance(item, ir.Collective):
                stages[item] = after[item]
            if isinstance(item, Call) and _leads_to(item.function, function):
                stages[item], after[item] = (recursions, inf), (recursions + 1, 0)
            elif isinstance(item, Call):
                after[item] = recursions, others + 1
            latest[graph.frame_of[item]] = max(latest.get(graph.frame_of[item], _FIRST), after[item])

    def kernel_of(item: ir.Collective | Frame) -> tuple[Stage, Frame, object]:
        frame = item if isinstance(item, Frame) else graph.frame_of[item]
        return stages[item], frame, Call if isinstance(item, Call) else item

    items = sorted(stages, key=lambda item: (stages[item], isinstance(item, Call), graph.order[item]))
    return [
        Group(stage, frame, [each for each in group if not isinstance(each, Frame)])
        for (stage, frame, _), group in groupby(items, kernel_of)
    ]
