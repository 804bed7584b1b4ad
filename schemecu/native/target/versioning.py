"""A second, faster copy of a loop's body, for the paths through it that `turns` finds fast.

The loop becomes:

    poll
    unless the last turn was a fast one:
        find what no turn changes, and count the turns that surely go on: see `hoisting`
        if its guards hold: make those turns without them, and repeat
    make one turn as it was written, and repeat
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial

from schemecu.native.target.hoisting import Preheader
from schemecu.native.target.steps import FrameState, Poll, Step, act, appended
from schemecu.native.target.turns import Turn, last_statements
from schemecu.offload import ir
from schemecu.offload.emitter import FALSE, TRUE
from schemecu.offload.ir import Buffer, Const, Scalar, Var
from schemecu.values.scalars import BOOL, S64

# In statements.
_LARGEST = 3000


class _Unfit(Exception):
    """The loop can have no second copy."""


def version_loops(function: ir.Body) -> None:
    for loop in [each for each in ir.walk(function) if isinstance(each, ir.Loop)]:
        with suppress(_Unfit):
            _Versioning(loop, function).install()


def _uses(body: ir.Body) -> Counter[Scalar | Buffer]:
    return Counter([each for statement in ir.walk(body) for each in ir.operands_of(statement)])


def _defined(statements: Iterable[ir.Statement]) -> set[Var]:
    return {each for own in statements if not isinstance(own, ir.Assign) for each in ir.set_by(own)}


def _branch(test: Scalar, then: Callable[[], ir.Body], otherwise: Callable[[], ir.Body]) -> ir.Body:
    if isinstance(test, Var):
        return [ir.If(None, test, then(), otherwise())]
    return then() if test == TRUE else otherwise()


class _Versioning:
    """Nothing changes until all is known to fit."""

    def __init__(self, loop: ir.Loop, function: ir.Body) -> None:
        self._loop, self._function = loop, function
        poll = next(index for index, each in enumerate(loop.body) if isinstance(each, Poll))
        # A poll is followed by its guard.
        self._head, self._rest = loop.body[: poll + 2], loop.body[poll + 2 :]
        self._unpolled = [*loop.body[:poll], *self._rest]
        self._turn = turn = Turn(loop, self._unpolled)
        # What only another path sets may be mentioned after a block, where a flag then says not to use it.
        elsewhere = _defined(ir.walk(loop.body)) - _defined(turn.statements)
        is_closed = all(elsewhere.isdisjoint(ir.operands_of(each)) for each in turn.statements)
        if not (0 < len(turn.statements) <= _LARGEST and is_closed):
            raise _Unfit
        self._before = before = Preheader(loop, turn)
        if not (before.is_counted or any(isinstance(each, Step) and each.part for each in before.hoisted)):
            raise _Unfit
        self._carried = {each: Var(each.type) for each in before.changing}
        # What stands for each variable, and for each frame state, in the fast copy.
        self._copies: dict[Scalar, Scalar] = {**before.copies, **dict(self._carried.items())}
        self._states: dict[ir.Let | None, ir.Let] = {}
        self._is_slow, self._has_detoured = Var(BOOL, "is-slow"), Var(BOOL, "has-detoured")
        self._left = Var(S64, "left")
        initial = {self._left: before.count} | {new: old for old, new in self._carried.items()}
        self._fast = ir.Loop(None, initial, [])
        self._repeats: list[ir.Repeat] = []
        # For each block around the statement being copied: the result that says to retreat.
        self._retreats: list[Var] = []
        self._in_detour = False

    def install(self) -> None:
        loop, fast = self._loop, self._fast
        test = Step(None, None, "$0 > 0 && !$1", (self._left, self._has_detoured), "reads")
        goes_on = appended(test, BOOL, fast.body)
        fast.body.append(ir.If(None, goes_on, self._body(self._unpolled), self._retreat()))
        # A turn that retreats is made twice, so a loop with several ways out must gain more than its count.
        if len(self._turn.retreats) > 1 and not self._before.has_guards:
            raise _Unfit
        for values in (loop.initial, *[repeat.values for repeat in loop.repeats]):
            values[self._is_slow] = FALSE
        for repeat in self._repeats:
            repeat.loop.repeats.append(repeat)
        before = self._before.as_block(self._is_slow)
        turns = [ir.Assign(None, self._has_detoured, FALSE), fast]
        loop.body[:] = [*self._head, before, ir.If(None, before.results[0], turns, self._rest)]

    def _body(self, body: ir.Body) -> ir.Body:
        out: ir.Body = []
        for index, each in enumerate(body):
            match each:
                case _ if each in self._before.hoisted:
                    continue
                # An index that only some turns use may well be out of range at an end.
                case ir.Check() if each in self._turn.sure and self._before.takes_index(each):
                    continue
                case ir.Let() if not self._in_detour and self._before.takes_overflow(each):
                    self._copy(replace(each, overflow=None), out)
                case ir.If():
                    arms = partial(self._arm, each, True), partial(self._arm, each, False)
                    return out + _branch(self._copy_of(each.test), *arms)
                case ir.Block():
                    if (retreats := self._block(each, out)) != FALSE:
                        return out + _branch(retreats, self._retreat, partial(self._body, body[index + 1 :]))
                case ir.Loop():
                    raise _Unfit
                case _:
                    self._copy(each, out)
        return out

    def _arm(self, branch: ir.If, truth: bool) -> ir.Body:
        arm = branch.then if truth else branch.otherwise
        if (branch, truth) in self._turn.retreats:
            return self._retreat()
        return self._detour(arm) if (branch, truth) in self._turn.detours else self._body(arm)

    def _block(self, block: ir.Block, out: ir.Body) -> Scalar:
        """Gives whether to retreat."""
        self._copies |= {each: Var(each.type) for each in block.results}
        self._retreats.append(retreats := Var(BOOL))
        *first, last = self._body(block.body)
        results = [*map(self._variable, block.results), self._retreats.pop()]
        exits = [each.values for each in last_statements([last]) if isinstance(each, ir.Exit)]
        if not all(any(result in each for each in exits) for result in results):
            raise _Unfit
        out += first
        if isinstance(last, ir.Exit):
            # Its test has been counted.
            self._copies |= {each: last.values[self._variable(each)] for each in block.results}
            return last.values[retreats]
        out.append(ir.Block(None, results, [last]))
        return retreats if any(each[retreats] == TRUE for each in exits) else FALSE

    def _retreat(self) -> ir.Body:
        if self._retreats:
            return [ir.Exit(None, {self._retreats[-1]: TRUE})]
        values = {each: self._copy_of(each) for each in self._loop.initial} | {self._is_slow: TRUE}
        self._repeats.append(repeat := ir.Repeat(None, self._loop, values, {}))
        # The head of the loop has counted one turn already.
        return [act("turns -= $0 - $1 - 1", self._before.count, self._left), repeat]

    def _detour(self, body: ir.Body) -> ir.Body:
        if not self._retreats and any(isinstance(each, ir.Exit) for each in last_statements(body)):
            # Code after the loop may use the first copy's variables.
            inside, everywhere = _uses([self._loop]), _uses(self._function)
            if any(everywhere[each] > inside[each] for each in _defined(ir.walk([self._loop]))):
                raise _Unfit
        self._in_detour = True
        copied = self._body(body)
        self._in_detour = False
        if self._retreats:
            return [ir.Assign(None, self._has_detoured, TRUE), *copied]
        return [act("turns -= $0 - $1", self._before.count, self._left), *copied]

    def _copy_of(self, scalar: Scalar) -> Scalar:
        return self._copies.get(scalar, scalar)

    def _variable(self, variable: Var) -> Var:
        found = self._copy_of(variable)
        assert isinstance(found, Var)
        return found

    def _site(self, site: ir.Site) -> ir.Site:
        return replace(site, state=self._states[site.state])

    def _copy(self, original: ir.Statement, out: ir.Body) -> None:
        match new := copy(original):
            case ir.Let():
                new.operands = tuple(map(self._copy_of, new.operands))
                new.overflow = new.overflow and self._site(new.overflow)
                if old := new.target:
                    new.target = self._copies[old] = Var(old.type, definition=new)
                if isinstance(original, FrameState):
                    self._states[original], first = new, len(new.operands)
                    if self._retreats or not self._in_detour:
                        new.op = f"turns -= ${first} - ${first + 1}; {new.op}"
                        new.operands += self._before.count, self._left
            case ir.Assign():
                new.value = self._copy_of(new.value)
            case ir.Check():
                new.test = self._copy_of(new.test)
                new.site = self._site(new.site) if new.site.state else new.site
            case ir.Exit():
                new.values = {
                    self._variable(each): self._copy_of(value) for each, value in new.values.items()
                }
                new.values |= dict.fromkeys(self._retreats[-1:], FALSE)
            case ir.Repeat():
                new.values, new.known = {each: self._copy_of(value) for each, value in new.values.items()}, {}
                if new.loop is self._loop and self._in_detour:
                    new.values[self._is_slow] = FALSE
                elif new.loop is self._loop:
                    new.loop, new.values = (
                        self._fast,
                        {own: new.values[old] for old, own in self._carried.items()},
                    )
                    fewer = ir.Let(None, None, "sub", (self._left, Const(S64, 1)))
                    new.values[self._left] = appended(fewer, S64, out)
                self._repeats.append(new)
        out.append(new)
