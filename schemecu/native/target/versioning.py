"""A second, faster copy of a loop's body, for the paths through it that `turns` finds fast.

The loop becomes:

    poll
    unless the last turn was a fast one, or the guards below have just failed:
        find what no turn changes, and count the turns that surely go on: see `hoisting`
        if its guards hold: make those turns without them, and repeat
    make one turn as it was written, and repeat

The fast turns include the inner loops, if `nests` can reshape them and they lose nothing by it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from schemecu.native.target.copying import Copier
from schemecu.native.target.hoisting import Preheader
from schemecu.native.target.jamming import jam
from schemecu.native.target.nests import InnerLoop, with_inner_loops
from schemecu.native.target.promotion import promote
from schemecu.native.target.steps import (
    FastLoop,
    FrameState,
    Step,
    act,
    appended,
    is_costly,
    last_statements,
    split_at_poll,
    without_poll,
)
from schemecu.native.target.turns import Turn
from schemecu.offload import ir
from schemecu.offload.emitter import FALSE, TRUE
from schemecu.offload.ir import Buffer, Const, Scalar, Var
from schemecu.values.scalars import BOOL, S64

# In statements.
_LARGEST = 3000
# Guards that have failed are likely to fail again, so they are not tried for so many turns.
_BACK_OFF = 15


class _Unfit(Exception):
    """The loop can have no second copy."""


def version_loops(function: ir.Body) -> None:
    """An outer loop comes first, while those within it are as they were written."""
    for loop in [each for each in ir.walk(function) if isinstance(each, ir.Loop)]:
        body = without_poll(loop)
        nest = with_inner_loops(body)
        has_inner = any(isinstance(each, InnerLoop) for each in ir.walk(nest))
        for each in (nest, body) if has_inner else (body,):
            with suppress(_Unfit):
                _Versioning(loop, each, function).install()
                break


def _uses(body: ir.Body) -> Counter[Scalar | Buffer]:
    return Counter([each for statement in ir.walk(body) for each in ir.operands_of(statement)])


def _defined(statements: Iterable[ir.Statement]) -> set[Var]:
    return {each for own in statements if not isinstance(own, ir.Assign) for each in ir.set_by(own)}


def _branch(test: Scalar, then: Callable[[], ir.Body], otherwise: Callable[[], ir.Body]) -> ir.Body:
    if isinstance(test, Var):
        return [ir.If(None, test, then(), otherwise())]
    return then() if test == TRUE else otherwise()


def _guards_left_alone(loop: ir.Loop) -> int:
    """Those of its own fast turns."""
    return Preheader(loop, Turn(loop, without_poll(loop))).guards_left(loop)


class _Versioning:
    """Nothing changes until all is known to fit."""

    def __init__(self, loop: ir.Loop, body: ir.Body, function: ir.Body) -> None:
        self._loop, self._unpolled, self._function = loop, body, function
        self._turn = turn = Turn(loop, body)
        # What only another path sets may be mentioned after a block, where a flag then says not to use it.
        elsewhere = _defined(ir.walk(loop.body)) - _defined(turn.statements)
        is_closed = all(elsewhere.isdisjoint(ir.operands_of(each)) for each in turn.statements)
        if not (0 < len(turn.statements) <= _LARGEST and is_closed):
            raise _Unfit
        self._before = before = Preheader(loop, turn)
        if not (before.is_counted or any(isinstance(each, Step) and each.part for each in before.hoisted)):
            raise _Unfit
        if not all(map(self._can_take_in, turn.inner_loops)):
            raise _Unfit
        self._copier = Copier(before.copies)
        self._slow_turns, self._has_detoured = Var(S64, "slow-turns"), Var(BOOL, "has-detoured")
        # By the loop that each is a copy of.
        self._fast = {loop: self._fast_loop({each: each for each in before.changing}, before.count)}
        # The turns that have been made, for the budget, are (count - left) * weight.
        self._spent = before.count, self._fast[loop].left, before.weight
        self._repeats: list[ir.Repeat] = []
        # For each block around the statement being copied: the result that says to retreat.
        self._retreats: list[Var] = []
        self._in_detour = False

    def _can_take_in(self, inner: InnerLoop) -> bool:
        """Its turns are far from a poll, for which neither Ctrl-C nor the reserve of memory can wait long."""
        if is_costly(self._turn.within(inner)) or inner not in self._before.inner_counts:
            return False
        return inner.is_short or self._before.guards_left(inner) <= _guards_left_alone(inner.original)

    def install(self) -> None:
        loop, before, fast = self._loop, self._before, self._fast[self._loop]
        fast.turn.extend(self._body(self._unpolled))
        fast.close(self._retreat(), unless=self._has_detoured)
        # A turn that retreats is made twice, so a loop with several ways out must gain more than its count.
        if len(self._turn.retreats) > 1 and not before.has_guards:
            raise _Unfit
        head, poll, rest = split_at_poll(loop)
        slow: ir.Body = []
        remaining = appended(Step(None, None, f"$0 ? $0 - 1 : {_BACK_OFF}", (self._slow_turns,)), S64, slow)
        loop.initial[self._slow_turns] = Const(S64, 0)
        for repeat in loop.repeats:
            repeat.values[self._slow_turns] = remaining
        for repeat in self._repeats:
            repeat.loop.repeats.append(repeat)
        turns = [ir.Assign(None, self._has_detoured, FALSE), *self._jammed(loop)]
        is_skipped = appended(Step(None, None, "$0 > 0", (self._slow_turns,)), BOOL, poll)
        block = before.as_block(is_skipped)
        loop.body[:] = [*head, *poll, block, ir.If(None, block.results[0], turns, slow + rest)]

    def _fast_loop(self, firsts: dict[Var, Scalar], count: Scalar) -> FastLoop:
        values = [*map(self._copier.of, firsts.values())]
        return FastLoop(dict(zip(map(self._copier.renew, firsts), values, strict=True)), count)

    def _body(self, body: ir.Body) -> ir.Body:
        out: ir.Body = []
        for index, each in enumerate(body):
            match each:
                case _ if each in self._before.hoisted:
                    continue
                case ir.Let() if each in self._before.proved:
                    self._copy(replace(each, overflow=None), out)
                case ir.If():
                    arms = partial(self._arm, each, True), partial(self._arm, each, False)
                    return out + _branch(self._copier.of(each.test), *arms)
                case ir.Block():
                    if (retreats := self._block(each, out)) != FALSE:
                        return out + _branch(retreats, self._retreat, partial(self._body, body[index + 1 :]))
                case InnerLoop() if each in self._before.inner_counts:
                    out += self._inner_loop(each)
                case ir.Loop():
                    raise _Unfit
                case ir.Repeat():
                    self._repeat(each, out)
                case _:
                    self._copy(each, out)
        return out

    def _inner_loop(self, inner: InnerLoop) -> ir.Body:
        fast = self._fast[inner] = self._fast_loop(inner.initial, self._before.inner_counts[inner])
        fast.turn.extend(self._body(inner.body))
        fast.close(self._body([inner.exit]))
        return promote(fast, self._before) + self._jammed(inner)

    def _jammed(self, loop: ir.Loop) -> ir.Body:
        """The finished fast copy of a loop, with its first inner loop jammed if that can be."""
        fast, around = self._fast[loop], self._turn.inner_loops
        # One has no copy if a hoisted test has ruled its branch out.
        inner = [self._fast[each] for each in around if around[each] is loop and each in self._fast]
        if not inner or self._turn.within_detours:
            return [fast.loop]
        steps = {self._copier.variable(each): step for each, step in self._before.steps[loop].items()}
        return [*jam(fast, steps, inner[0]), fast.loop]

    def _arm(self, branch: ir.If, truth: bool) -> ir.Body:
        arm = branch.then if truth else branch.otherwise
        if (branch, truth) in self._turn.retreats:
            return self._retreat()
        return self._detour(arm) if (branch, truth) in self._turn.detours else self._body(arm)

    def _block(self, block: ir.Block, out: ir.Body) -> Scalar:
        """Gives whether to retreat."""
        copier = self._copier
        results = [*map(copier.renew, block.results), retreats := Var(BOOL)]
        self._retreats.append(retreats)
        *first, last = self._body(block.body)
        self._retreats.pop()
        exits = [each.values for each in last_statements([last]) if isinstance(each, ir.Exit)]
        if not all(any(result in each for each in exits) for result in results):
            raise _Unfit
        out += first
        if isinstance(last, ir.Exit):
            # Its test has been counted, or it held an inner loop.
            copier.copies |= {each: last.values[copier.variable(each)] for each in block.results}
            return last.values[retreats]
        out.append(ir.Block(None, results, [last]))
        return retreats if any(each[retreats] == TRUE for each in exits) else FALSE

    def _retreat(self) -> ir.Body:
        if self._retreats:
            return [ir.Exit(None, {self._retreats[-1]: TRUE})]
        values = {each: self._copier.of(each) for each in self._loop.initial} | {
            self._slow_turns: Const(S64, 1)
        }
        self._repeats.append(repeat := ir.Repeat(None, self._loop, values, {}))
        # The head of the loop has counted one turn already.
        return [act("turns -= ($0 - $1) * $2 - 1", *self._spent), repeat]

    def _detour(self, body: ir.Body) -> ir.Body:
        has_exit = any(isinstance(each, ir.Exit) for each in last_statements(body))
        if has_exit and not self._retreats:
            # Code after the loop may use the first copy's variables.
            inside, everywhere = _uses([self._loop]), _uses(self._function)
            if any(everywhere[each] > inside[each] for each in _defined(ir.walk([self._loop]))):
                raise _Unfit
        self._in_detour = True
        copied = self._body(body)
        self._in_detour = False
        if self._retreats:
            return [ir.Assign(None, self._has_detoured, TRUE)] * has_exit + copied
        return [act("turns -= ($0 - $1) * $2", *self._spent), *copied]

    def _copy(self, original: ir.Statement, out: ir.Body) -> None:
        out.append(new := self._copier.statement(original))
        if isinstance(new, ir.Exit):
            new.values |= dict.fromkeys(self._retreats[-1:], FALSE)
        elif isinstance(new, FrameState) and (self._retreats or not self._in_detour):
            first = len(new.operands)
            new.op = f"turns -= (${first} - ${first + 1}) * ${first + 2}; {new.op}"
            new.operands += self._spent

    def _repeat(self, original: ir.Repeat, out: ir.Body) -> None:
        loop, values = original.loop, {each: self._copier.of(x) for each, x in original.values.items()}
        if loop in self._fast and not self._in_detour:
            fast = self._fast[loop]
            fast.repeat({self._copier.of(each): x for each, x in values.items()}, out)
            return
        values |= {self._slow_turns: Const(S64, 0)} if loop is self._loop else {}
        self._repeats.append(repeat := ir.Repeat(None, loop, values, {}))
        out.append(repeat)
