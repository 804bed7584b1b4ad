"""Unroll-and-jam: the inner loop of several fast turns is run once, for all of them side by side.

Each addition of a sum of flonums waits for the one before, and their order must be kept. So it is the sums
of different turns, the *lanes*, that overlap. Their results wait in a queue, and all else is done turn by
turn as before:

    if the queue is empty, and enough turns are left: run each lane up to the end of its inner loop
    what comes before the inner loop
    take its results from the queue, or run it if there are none
    what comes after

The lanes run early, so they must write nothing, and read nothing that a turn writes. For numeric vectors
that is a guard. If any guard of a lane fails, the turns do without the queue, and meet the cause in order.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations, pairwise

from schemecu.native.target.copying import Copier
from schemecu.native.target.operands import queue_of, type_of
from schemecu.native.target.steps import (
    EVERYTHING,
    NUMBERS,
    Departure,
    FastLoop,
    FrameState,
    Restart,
    Step,
    act,
    appended,
    reading,
    set_in,
    steps_in,
    views_of,
)
from schemecu.native.types import FLOAT, OBJECT
from schemecu.offload import ir
from schemecu.offload.emitter import TRUE
from schemecu.offload.ir import Const, Scalar, Var
from schemecu.values.scalars import BOOL, S64

# As in module.h.
_LANES = 4
# A processor overlaps shorter loops by itself.
_FEWEST_TURNS = 8
# In statements, for one lane.
_LARGEST = 150
# It stands for the site of each guard that a lane makes in place of a branch.
_OFF_PATH = Departure("a lane takes another path", (), None, None, ())


class _Lane(Copier):
    """Its copies have no frame states, since all their guards go to one `failure`."""

    def __init__(self, copies: Mapping[Scalar, Scalar], failure: Departure) -> None:
        super().__init__(copies)
        self._failure = failure

    def site(self, site: ir.Site) -> ir.Site:
        return self._failure

    def body(self, body: ir.Body) -> ir.Body:
        return super().body([each for each in body if not isinstance(each, FrameState)])


def jam(outer: FastLoop, steps: Mapping[Var, Scalar], inner: FastLoop) -> ir.Body:
    """Changes the outer loop, if it can and should. Gives what must come before that.

    `steps` has what each turn adds to the outer loop's counters.
    """
    if len(inner.loop.repeats) != 1:
        return []
    jammed = _Jam(outer, steps, inner)
    return jammed.install() if jammed.is_worthwhile() and jammed.is_legal() else []


def _path_to(end: ir.Statement, body: ir.Body) -> ir.Body:
    """The statements that lead to another, with a guard for each branch on the way."""
    index = next(index for index, each in enumerate(body) if end in ir.walk([each]))
    path, holder = body[:index], body[index]
    if isinstance(holder, ir.Block):
        return path + _path_to(end, holder.body)
    if isinstance(holder, ir.If):
        truth = end in ir.walk(holder.then)
        test = holder.test if truth else ir.append_let(path, "not", BOOL, holder.test)
        path.append(ir.Check(None, test, _OFF_PATH, ()))
        return path + _path_to(end, holder.then if truth else holder.otherwise)
    return path


def _guard(test: Step, failure: Departure, out: ir.Body) -> None:
    holds = appended(test, BOOL, out)
    out.append(ir.Check(None, holds, failure, ()))


def _cells(body: ir.Body) -> list[Var]:
    return list(dict.fromkeys([each.cell for each in ir.walk(body) if isinstance(each, ir.Assign)]))


def _of_numbers(steps: list[Step]) -> list[Step]:
    return [each for each in steps if each.part == NUMBERS]


class _Jam:
    def __init__(self, outer: FastLoop, steps: Mapping[Var, Scalar], inner: FastLoop) -> None:
        self._outer, self._steps, self._inner = outer, steps, inner
        (self._repeat,) = inner.loop.repeats
        path, self._turn = _path_to(inner.loop, outer.turn), _path_to(self._repeat, inner.turn)
        # A lane makes no objects. It can do without a closure whose calls have all been inlined.
        self._made = [each for each in path if isinstance(each, Step) and each.makes_object]
        self._before = [each for each in path if each not in self._made]
        self._lane = [*self._before, *self._turn]
        self._results = [*inner.carried, *_cells(self._turn)]
        self._writes = [each for each in steps_in(outer.turn) if each.writes]
        self._loads, self._stores = _of_numbers(steps_in(self._lane)), _of_numbers(self._writes)
        # A turn may first read the one element that it will write, if each lane has another.
        early = steps_in(self._before) if len(self._stores) == 1 else []
        self._updated = [each for each in early if each.is_same_element(self._stores[0])]
        self._read = views_of([each for each in self._loads if each not in self._updated])
        self._written = views_of(self._stores)
        self._defined = set_in(outer.turn)

    def is_worthwhile(self) -> bool:
        size = sum(not isinstance(each, FrameState) for each in ir.walk(self._lane))
        return size <= _LARGEST and any(type_of(each).kinds & FLOAT for each in self._results)

    def is_legal(self) -> bool:
        if any(isinstance(each, ir.Loop) for each in ir.walk(self._lane)):
            return False
        if any(type_of(each).kinds & OBJECT for each in self._results):
            return False
        return self._is_apart_from_writes() and self._needs_only_counters()

    def _is_apart_from_writes(self) -> bool:
        """Unless views overlap, which can be tested if those that are written are the same in each turn."""
        own, written = steps_in(self._lane), {each.writes for each in self._writes}
        if EVERYTHING in written or any(each.effect == "acts" for each in own):
            return False
        if any(each.part in written - {NUMBERS} or each.part == EVERYTHING for each in own):
            return False
        have_views = all(views_of([each]) for each in (*self._loads, *self._stores))
        return have_views and self._defined.isdisjoint(self._written)

    def _needs_only_counters(self) -> bool:
        """Whether a lane can do without all else that the turns before it would have left."""
        unknown = {*self._outer.loop.initial, *_cells(self._outer.turn)}.difference(self._steps)
        unknown.update([each.target for each in self._made if each.target])
        for statement in self._before:
            if self._uses([statement], unknown):
                return False
            if isinstance(statement, ir.Assign):
                unknown.discard(statement.cell)
        rest = [ir.Exit(None, self._inner.loop.initial), *self._turn, self._repeat]
        return unknown.isdisjoint(self._results) and not self._uses(rest, unknown)

    @staticmethod
    def _uses(body: ir.Body, variables: set[Var]) -> bool:
        needed = [each for each in ir.walk(body) if not isinstance(each, FrameState)]
        return any(not variables.isdisjoint(ir.operands_of(each)) for each in needed)

    def install(self) -> ir.Body:
        outer, inner = self._outer, self._inner
        is_allowed, queued = Var(BOOL, "may-jam"), Var(S64, "queued")
        first: ir.Body = [ir.Assign(None, is_allowed, TRUE), ir.Assign(None, queued, Const(S64, 0))]
        types = {each: queue_of(each.type) for each in self._results}
        queues = {
            each: appended(act(f"({type_.c_name}){{0}}"), type_, first) for each, type_ in types.items()
        }

        start: ir.Body = [restart := Restart(None, None, "$0 = false", (is_allowed,), "acts")]
        text = f"$0 && !$1 && $2 >= {_LANES} && $3 >= {_FEWEST_TURNS}"
        is_due = appended(reading(text, is_allowed, queued, outer.left, inner.count), BOOL, start)
        filling = self._filling(queues, replace(_OFF_PATH, state=restart))
        filling += ir.Assign(None, queued, Const(S64, _LANES)), ir.Exit(None, {})
        start.append(ir.Block(None, [], [ir.If(None, is_due, filling, [ir.Exit(None, {})])]))

        def from_queue(statement: ir.Statement) -> ir.Body:
            if not (isinstance(statement, ir.Block) and statement.body[-1] is inner.loop):
                return [statement]
            out: ir.Body = []
            has_results = appended(reading("$0 > 0", queued), BOOL, out)
            statement.body = [ir.If(None, has_results, self._taking(queues, queued), [inner.loop])]
            return [*out, statement]

        ir.rewrite(outer.turn, from_queue)
        outer.turn[:0] = start
        return first

    def _guard_overlaps(self, view: Scalar, failure: Departure, out: ir.Body) -> None:
        for written in self._written:
            _guard(Step(None, None, "are_apart($0, $1)", (view, written)), failure, out)

    def _run(self, lane: _Lane, body: ir.Body, failure: Departure) -> ir.Body:
        """A view that the lane finds for itself is guarded there."""
        copied = lane.body(body)
        views = {lane.of(each) for each in self._read}

        def guarded(statement: ir.Statement) -> ir.Body:
            out = [statement]
            for view in views.intersection(ir.set_by(statement)):
                self._guard_overlaps(view, failure, out)
            return out

        ir.rewrite(copied, guarded)
        return copied

    def _filling(self, queues: dict[Var, Var], failure: Departure) -> ir.Body:
        inner = self._inner
        out: ir.Body = []
        for view in [each for each in self._read if each not in self._defined]:
            self._guard_overlaps(view, failure, out)
        lanes = [_Lane({}, failure) for _ in range(_LANES)]
        for earlier, lane in pairwise(lanes):
            for counter, step in self._steps.items():
                lane.copies[counter] = ir.append_let(out, "add", S64, earlier.of(counter), step)
        for lane in lanes:
            for cell in _cells(self._lane):
                lane.renew(cell)
            out += self._run(lane, self._before, failure)
        for load in self._updated[:1]:
            for indices in combinations([lane.of(load.operands[1]) for lane in lanes], 2):
                _guard(Step(None, None, "$0 != $1", indices), failure, out)

        firsts = {lane.renew(each): lane.of(x) for lane in lanes for each, x in inner.carried.items()}
        jammed = FastLoop(firsts, inner.count)
        for lane in lanes:
            lane.copies[inner.left] = jammed.left
            jammed.turn += self._run(lane, self._turn, failure)
        following = {
            lane.of(each): lane.of(self._repeat.values[each]) for lane in lanes for each in inner.carried
        }
        jammed.repeat(following, jammed.turn)
        stores = [
            act(f"$0.lanes[{index}] = $1", queue, lane.of(result))
            for index, lane in enumerate(lanes)
            for result, queue in queues.items()
        ]
        jammed.close([*stores, ir.Exit(None, {})])
        return [*out, ir.Block(None, [], [jammed.loop])]

    def _taking(self, queues: dict[Var, Var], queued: Var) -> ir.Body:
        """It ends as the inner loop would have."""
        out: ir.Body = []
        taken: dict[Scalar, Scalar] = {}
        for result, queue in queues.items():
            taken[result] = appended(reading(f"$0.lanes[{_LANES} - $1]", queue, queued), result.type, out)
        out += [ir.Assign(None, cell, taken[cell]) for cell in _cells(self._turn)]
        fewer = appended(reading("$0 - 1", queued), S64, out)
        out.append(ir.Assign(None, queued, fewer))
        return out + Copier(taken).body(self._inner.end)
