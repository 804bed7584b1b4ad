"""Slices: the part of a function of lanes that one function of a kernel runs."""

from __future__ import annotations

import operator
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from schemecu.arrays.nested.dependence import Dependency, LaneGraph, Leg, is_effect, relies_on_checks
from schemecu.arrays.staging import measures
from schemecu.arrays.tracing.statements import Frame, Map, OverElements
from schemecu.arrays.tracing.tables import is_safe_load
from schemecu.offload import ir
from schemecu.offload.ir import Buffer, Const, Scalar, Var

# The verdicts of the host that lead to a statement.
HostTests: TypeAlias = frozenset[tuple[Var, bool]]

_COMPARISONS = {"lt": operator.lt, "le": operator.le, "eq": operator.eq}


@dataclass
class Slice:
    """The `kept` nodes on a `way`, of whose tests it makes only the `guards`.

    `loaded` are the variables that earlier steps have saved. The `maps` give the lanes of outer frames.
    """

    way: list[Leg]
    guards: list[Leg]
    kept: set[Dependency]
    loaded: dict[Var, tuple[Buffer, Frame]]
    maps: list[tuple[Map, Frame]]
    # Whether it lacks a check that has to wait for a call, and so tests the index of each load.
    is_bounded: bool


def statements_in(nodes: Iterable[Dependency]) -> list[ir.Statement]:
    return [each for each in nodes if isinstance(each, ir.Statement)]


def cost_of(nodes: Iterable[Dependency]) -> int:
    found = statements_in(nodes)
    lets: ir.Body = [each for each in found if isinstance(each, ir.Let) and not is_safe_load(each)]
    return measures.cost(lets) + measures.LOOP * sum(isinstance(each, ir.Loop) for each in found)


def needs_guards(code: Iterable[ir.Statement]) -> bool:
    """Whether it could fail, or go astray, in an idle lane."""

    def can_fail(statement: ir.Statement) -> bool:
        is_partial = isinstance(statement, ir.Let) and bool(statement.overflow or statement.domain)
        return is_partial or isinstance(statement, ir.Check)

    return any(relies_on_checks(each) or can_fail(each) for each in code)


def _truth_if_positive(test: Scalar, length: Scalar) -> bool | None:
    """A test's value for any length from 1 up, if that is enough to tell."""
    let = test.definition if isinstance(test, Var) else None
    if let and let.op == "not":
        truth = _truth_if_positive(let.operands[0], length)
        return None if truth is None else not truth
    if not let or let.op not in _COMPARISONS:
        return None
    if not all(each is length or (isinstance(each, Const) and each.value <= 1) for each in let.operands):
        return None
    first, later = (_COMPARISONS[let.op](*(getattr(x, "value", n) for x in let.operands)) for n in (1, 2))
    return first if first == later else None


def guards_on(way: Sequence[Leg]) -> list[Leg]:
    """Those in the last frame. A frame has lanes only for the outer lanes that come to it."""
    start = max((at for at, leg in enumerate(way) if isinstance(leg.statement, Map)), default=-1)
    return [leg for leg in way[start + 1 :] if isinstance(leg.statement, ir.If)]


def guards_of_elements(way: Sequence[Leg], statement: OverElements) -> list[Leg]:
    """The tests that a lane with elements may fail."""
    guards, home = guards_on(way), statement.segments.home
    passed = max((at for at, leg in enumerate(guards) if leg.inner is home), default=-1)
    return [x for x in guards[passed + 1 :] if _truth_if_positive(x.test, statement.length) is not x.truth]


class Slicer:
    """It knows what the steps so far have done. One that may be skipped counts under its verdicts."""

    def __init__(self, graph: LaneGraph) -> None:
        self.graph = graph
        self.made: set[Dependency] = set()
        self.saved: dict[Var, tuple[Buffer, HostTests]] = {}
        self.checked: dict[ir.Statement, HostTests] = {}

    def unchecked(self, verdicts: HostTests) -> list[ir.Statement]:
        return [x for x in self.graph.checks if x not in self.checked or not self.checked[x] <= verdicts]

    def is_ready(self, statement: ir.Statement, also: Collection[Dependency] = ()) -> bool:
        """Whether the tables that it reads have been made."""
        tables = self.graph.needs(statement) & self.graph.makers.keys()
        return all(each in self.made or each in also for each in tables)

    def slice(
        self,
        way: list[Leg],
        guards: list[Leg],
        roots: Sequence[Dependency],
        verdicts: HostTests = frozenset(),
        skipped: Sequence[ir.Statement] = (),
    ) -> Slice:
        """It has the checks on the way that it relies on, if they are ready. The `skipped` are not.

        The way's last statement is among the roots if its region relies on checks.
        """
        graph, opened = self.graph, {leg.statement for leg in way}
        saved: set[Dependency] = {
            variable for variable, (_, known) in self.saved.items() if known <= verdicts
        }
        roots = [*roots, *(leg.test for leg in guards)]

        def reached(roots: Sequence[Dependency]) -> set[Dependency]:
            # Only the last value of a variable in a loop is saved.
            while True:
                kept = graph.reached(roots, opened | saved)
                stale = {each for each in kept & saved if graph.loop_of.get(each) in kept - opened}
                if not stale:
                    return kept
                saved.difference_update(stale)

        def relies(node: ir.Statement) -> bool:
            if isinstance(node, ir.Collective):
                return node in roots and not isinstance(node, Map)
            return node not in opened and relies_on_checks(node)

        last = max((graph.order[each] for each in statements_in(reached(roots)) if relies(each)), default=-1)
        on_way = {x for leg in way for x in ir.walk(leg.before) if graph.loop_of.get(x) not in opened}
        checks = [each for each in self.unchecked(verdicts) if each in on_way and graph.order[each] < last]
        checks = [each for each in checks if not any(map(is_effect, graph.needs(each)))]
        kept = reached([*roots, *filter(self.is_ready, checks)]) - opened
        loaded = {
            x: (buffer, graph.frame_of[x]) for x, (buffer, _) in self.saved.items() if x in kept & saved
        }
        lanes = kept | {frame.lane for _, frame in loaded.values()}
        maps = [(x.statement, graph.frame_of[x.statement]) for x in way if isinstance(x.statement, Map)]
        outermost = next((at for at, (_, outer) in enumerate(maps) if outer.lane in lanes), len(maps))
        is_bounded = any(graph.order[each] < last and each not in kept for each in (*checks, *skipped))
        return Slice(way, guards, kept - saved, loaded, maps[outermost:], is_bounded)

    def of_region(self, statement: OverElements, name: str, verdicts: HostTests = frozenset()) -> Slice:
        """What any lane may run has no use for guards, since an idle lane's result is of no account."""
        way, code = self.graph.way_to(statement), list(ir.walk(statement.regions[name].body))
        roots = [*self.graph.used_by(statement, name), *[statement] * any(map(relies_on_checks, code))]
        if name.startswith("element"):
            guards = [] if statement.is_optional else guards_of_elements(way, statement)
            return self.slice(way, guards, roots, verdicts)
        found = self.slice(way, [], roots, verdicts)
        is_guarded = needs_guards([*code, *statements_in(found.kept)])
        return self.slice(way, guards_on(way), roots, verdicts) if is_guarded else found

    def opens_loop(self, found: Slice, frame: Frame | None = None) -> bool:
        """Whether it needs a part of a loop that its way goes into. No kernel can stop in the last turn."""
        loops = {leg.statement for leg in found.way if frame in (None, self.graph.frame_of[leg.statement])}
        return any(self.graph.loop_of.get(each) in loops for each in found.kept)
