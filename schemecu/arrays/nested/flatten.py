"""The flattening pass: a function of lanes -> steps, each of which is one launch for all lanes.

Each collective statement becomes a step. Its kernel runs the slice of the function that the statement needs,
which reads the results of earlier statements from their tables:

    (lambda (row) (let ((n (array-size row))) (if (= n 0) 0.0 (/ (array-fold + 0.0 row) n))))

becomes a fold of all rows, and a step with `(if (= n 0) 0.0 (/ total n))`, which here ends the fold's kernel.
Lanes are not split at an `if`: one that does not come to a statement is idle in it, or has no elements.

Code that a kernel would repeat for each element is saved by an earlier step, if it is costly. Each check is
run for all lanes once, and before that wherever a kernel could go astray without it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from math import inf
from typing import Any

from schemecu.arrays.elements import storage_types
from schemecu.arrays.nested.dependence import Dependency, LaneGraph, Leg
from schemecu.arrays.nested.ordering import Group, ordered
from schemecu.arrays.nested.slices import HostTests, Slice, Slicer, cost_of, guards_of_elements, guards_on
from schemecu.arrays.staging import measures
from schemecu.arrays.tracing.statements import Call, Fold, Frame, LaneFunction, Measure, OverElements, Save
from schemecu.arrays.tracing.tables import is_safe_load, new_buffer
from schemecu.offload import ir
from schemecu.offload.dependence import free_in_region
from schemecu.offload.ir import Buffer, Var
from schemecu.offload.lowering.numbers import in_passing
from schemecu.offload.types import NOTHING, settled
from schemecu.offload.verify import after_pass, is_inspected

# What a lane does before a statement may be repeated for each element. This much hides behind reading it.
_MOST_REPEATED = 64


@dataclass(eq=False)
class LaneStep:
    """Without `statements` it only checks, and stores the variables that it `saves`. Several are calls."""

    frame: Frame
    statements: Sequence[ir.Collective]
    verdicts: HostTests
    slices: dict[str, Slice] = field(default_factory=dict)
    saves: dict[Var, Buffer] = field(default_factory=dict)
    checks: Sequence[ir.Statement] = ()
    # What a fold's kernel goes on to do with each total, by the slice "lane".
    ending: Save | None = None
    # What no later step reads.
    spent: list[Dependency] = field(default_factory=list)
    kernels: dict[Any, Any] = field(default_factory=dict)

    @property
    def results(self) -> list[Var | Buffer]:
        made = [self.ending] if self.ending else self.statements
        return [*(each for statement in made for each in statement.results), *self.saves.values()]


@dataclass
class CallSteps:
    """Steps that make calls together."""

    steps: list[LaneStep]
    is_recursive: bool


def flattened(function: LaneFunction, inputs: Iterable[ir.Value]) -> list[LaneStep | CallSteps]:
    """The `inputs` are never spent: a late step may want no more of one than its length."""
    return _Flattener(function).run(inputs)


class _Flattener(Slicer):
    def __init__(self, function: LaneFunction) -> None:
        super().__init__(LaneGraph(function.frame))
        self._function, self._groups = function, ordered(function, self.graph)
        self._program: list[LaneStep | CallSteps] = []
        # The steps of calls, which join the program when their stage ends.
        self._calling: list[LaneStep] = []
        # For each node, the number of the last group that needs it; and that of the group in hand.
        self._last_use: dict[Dependency, int] = {}
        self._now = 0
        for at, group in enumerate(self._groups):
            for statement in group.statements:
                self._last_use.update(dict.fromkeys(self.graph.needs(statement), at))
        self._results = [each for table in function.results for each in table.variables]
        self._last_use.update(dict.fromkeys(self._results, len(self._groups)))

    def run(self, inputs: Iterable[ir.Value]) -> list[LaneStep | CallSteps]:
        for _, stage in groupby(enumerate(self._groups), lambda each: each[1].stage):
            for self._now, group in stage:
                self._add_group(group)
            if self._calling:
                for step in self._calling:
                    self._note_made(step)
                self._program.append(CallSteps(self._calling, group.is_recursive))
                self._calling = []
        last: dict[Dependency, LaneStep] = {}
        steps = [x for each in self._program for x in (each.steps if isinstance(each, CallSteps) else [each])]
        for step in steps:
            last.update(dict.fromkeys([*self._inputs(step), *step.results], step))
        for node in last.keys() - {*inputs, *self._results, self._function.frame.count}:
            last[node].spent.append(node)
        if is_inspected():
            listing = ir.Function(self._function.name, (), (), list(map(self._listed, steps)), NOTHING, ())
            after_pass("flattening", listing)
        return self._program

    def _listed(self, step: LaneStep) -> ir.Collective:
        """With the memory that it reads."""
        op = " ".join(type(each).__name__.lower() for each in step.statements) or "check"
        read = [
            x for x in dict.fromkeys(self._inputs(step)) if isinstance(x, Buffer) and x not in step.results
        ]
        return ir.Collective(None, op=op, operands=tuple(read), results=tuple(step.results))

    def _inputs(self, step: LaneStep) -> list[Dependency]:
        found: list[Dependency] = [step.frame.count, *(test for test, _ in step.verdicts)]
        found += [x for each in step.statements for x in each.operands if isinstance(x, Var | Buffer)]
        for each in step.slices.values():
            found += [node for node in each.kept if node not in self.graph.frame_of]
            found += [buffer for buffer, _ in each.loaded.values()]
            found += [node for owner, _ in each.maps for node in free_in_region(owner.regions["parent"])]
        return found

    def _verdicts(self, statement: ir.Statement | None) -> HostTests:
        tests = [leg for leg in self.graph.way_to(statement) if isinstance(leg.statement, ir.If)]
        return frozenset((leg.test, leg.truth) for leg in tests if leg.test in self.graph.makers)

    def _append(self, step: LaneStep) -> None:
        for node in self._inputs(step):
            maker = self.graph.makers.get(node)
            if node not in self.made and isinstance(maker, OverElements) and maker.is_optional:
                self._append(self._element_step(maker))
        if any(isinstance(each, Call) for each in step.statements):
            self._calling.append(step)
        else:
            self._program.append(step)
            self._note_made(step)

    def _note_made(self, step: LaneStep) -> None:
        self.made.update(step.results)
        self.checked.update(dict.fromkeys(step.checks, step.verdicts))
        self.saved.update((variable, (buffer, step.verdicts)) for variable, buffer in step.saves.items())

    def _add_group(self, group: Group) -> None:
        graph, frame = self.graph, group.frame
        if not group.statements:
            self._add_lane_step(frame, (), inf, self._verdicts(graph.maps.get(frame)))
            self.made.add(frame.end)
            return
        first = group.statements[0]
        if isinstance(first, OverElements):
            if not first.is_optional:
                self._append(self._element_step(first))
        elif first.results and self.made.issuperset(first.results):
            pass  # It ends a fold's kernel.
        elif "write" in first.regions or (isinstance(first, Measure) and not first.spelling):
            wanted = self._loads_for_later(frame) if group.is_recursive else []
            limit = max(graph.order[x] for x in (group.statements[-1], *wanted))
            variables = [each.target for each in wanted if each.target]
            self._add_lane_step(frame, group.statements, limit, self._verdicts(first), variables)
        else:
            self._append(LaneStep(frame, [first], self._verdicts(first)))

    # A thread for each lane.

    def _add_lane_step(
        self,
        frame: Frame,
        statements: Sequence[ir.Collective],
        limit: float,
        verdicts: HostTests,
        wanted: Iterable[Var] = (),
    ) -> None:
        """It runs the frame's checks up to the `limit`, and saves what is `wanted`."""
        graph, saves = self.graph, list(wanted)
        checks = [
            x for x in self.unchecked(verdicts) if graph.frame_of[x] is frame and graph.order[x] < limit
        ]
        ready = list(filter(self.is_ready, checks))
        roots: list[Dependency] = [*statements, *saves, *ready]
        if not roots:
            return
        way = graph.way_to(graph.maps.get(frame))
        self._spare_repeats(way, roots, verdicts)
        found = self.slice(way, [], roots, verdicts, [each for each in checks if each not in ready])
        saves += [
            x for x in graph.frame_of if isinstance(x, Var) and x in found.kept and self._ends_loop(x, frame)
        ]
        buffers = {
            x: new_buffer(x.name or "saved", *storage_types(settled(in_passing(x.type)))) for x in saves
        }
        self._append(LaneStep(frame, statements, verdicts, {"lane": found}, buffers, ready))

    def _ends_loop(self, variable: Var, frame: Frame) -> bool:
        """Whether a loop gives it, which a later step would run again."""
        graph = self.graph
        is_needed = graph.frame_of[variable] is frame and self._last_use.get(variable, 0) > self._now
        is_result = variable not in graph.loop_of and any(x in graph.loop_of for x in graph.sources[variable])
        return is_needed and is_result

    def _loads_for_later(self, frame: Frame) -> list[ir.Let]:
        """Saving them lets their tables be freed during a recursion."""
        graph = self.graph
        tables = {*graph.makers, *(each for table in self._function.sources for each in table.variables)}
        loads = [x for x in ir.walk(frame.body) if isinstance(x, ir.Let) and x.buffer in tables]
        later = [x for x in loads if self._last_use.get(x, 0) > self._now and x.target not in self.saved]
        return [x for x in later if not is_safe_load(x) and x not in graph.loop_of and self.is_ready(x)]

    def _spare_repeats(self, way: list[Leg], roots: Sequence[Dependency], verdicts: HostTests) -> None:
        """Saves what the roots take from each frame on a way, if it is too much to compute again."""
        graph, opened = self.graph, {leg.statement for leg in way}
        for frame, limit in {graph.frame_of[x.statement]: graph.order[x.statement] for x in way}.items():
            found = self.slice(way, [], roots, verdicts)
            inside = {each for each in found.kept if graph.frame_of.get(each) is frame}
            if cost_of(inside) > _MOST_REPEATED or self.opens_loop(found, frame):
                used = {*roots, *(x for node in found.kept - inside for x in graph.sources.get(node, ()))}
                wanted = [x for x in graph.frame_of if isinstance(x, Var) and x in used and x in inside]
                costly = [x for x in wanted if x in graph.loop_of or cost_of(graph.reached([x], opened))]
                self._add_lane_step(frame, (), limit, verdicts, costly)

    # A thread for each few elements.

    def _element_step(self, statement: OverElements) -> LaneStep:
        graph, way, verdicts = self.graph, self.graph.way_to(statement), self._verdicts(statement)
        guards = guards_on(way) if len(statement.regions) > 1 else guards_of_elements(way, statement)
        roots = [each for name in statement.regions for each in graph.used_by(statement, name)]
        if not statement.is_optional:
            roots += [statement, *(leg.test for leg in guards)]
        self._spare_repeats(way, roots, verdicts)
        slices = {name: self.of_region(statement, name, verdicts) for name in statement.regions}
        step = LaneStep(graph.frame_of[statement], [statement], verdicts, slices)
        if isinstance(statement, Fold) and not verdicts:
            self._fuse_ending(step)
        return step

    def _fuse_ending(self, step: LaneStep) -> None:
        """Has a fold's kernel go on to the end of its frame, if nothing else needs its totals."""
        graph, frame, totals = self.graph, step.frame, set(step.results)
        save = next(iter(self._groups[self._now + 1].statements), None)
        is_last_use = all(self._last_use.get(each, 0) <= self._now + 1 for each in totals)
        if not (isinstance(save, Save) and save in frame.body and is_last_use):
            return
        unchecked = self.unchecked(step.verdicts)
        ready = [each for each in unchecked if graph.frame_of[each] is frame and self.is_ready(each, totals)]
        if any(graph.needs(x) & totals or graph.frame_of[x] is frame for x in unchecked if x not in ready):
            return
        found = self.slice(graph.way_to(graph.maps.get(frame)), [], [*graph.uses(save, save.values), *ready])
        if cost_of(found.kept) < measures.HEAVY and not self.opens_loop(found):
            step.ending, step.slices["lane"], step.checks = save, found, ready
