"""A loop's body with its inner loops in a form that its fast turns can include.

An inner loop that runs no Python, and ends by one test, loses its poll and that test. `hoisting` must then
count all its turns beforehand. What it did at its end comes after it:

    (loop ((k 0)) POLL HEAD (if TEST (begin TURN (repeat (+ k 1))) END))
    =>  (block (k) (inner-loop ((k' 0)) HEAD' TURN' (repeat (+ k' 1))))  HEAD  END
"""

from __future__ import annotations

from dataclasses import dataclass, field

from schemecu.native.target.copying import Copier
from schemecu.native.target.steps import EVERYTHING, Poll, Step, last_statements, without_poll
from schemecu.offload import ir
from schemecu.offload.emitter import FALSE, TRUE
from schemecu.offload.ir import Const, Var

# In turns.
_SHORT = 8


@dataclass(eq=False, kw_only=True)
class InnerLoop(ir.Loop):
    """It goes on while `test` has that `truth`, and then takes its `exit`."""

    original: ir.Loop
    test: Var = field(init=False)
    truth: bool
    exit: ir.Exit

    @property
    def is_short(self) -> bool:
        """Whether it counts between constants, and too few turns to gain by hoisting of its own."""
        operands = self.test.definition.operands if self.test.definition else ()
        match [self.initial.get(each, each) if isinstance(each, Var) else each for each in operands]:
            case [Const(value=one), Const(value=other)]:
                return abs(one - other) <= _SHORT
        return False


def changing_variables(loop: ir.Loop, repeats: list[ir.Repeat]) -> list[Var]:
    return [each for each in loop.initial if any(repeat.values[each] is not each for repeat in repeats)]


def with_inner_loops(body: ir.Body) -> ir.Body:
    """It shares with the original all the statements that hold no others."""
    *first, last = [
        ir.Block(None, each.results, with_inner_loops(each.body)) if isinstance(each, ir.Block) else each
        for each in body
    ]
    if isinstance(last, ir.If):
        last = ir.If(None, last.test, with_inner_loops(last.then), with_inner_loops(last.otherwise))
    return [*first, *(_as_inner(last) if isinstance(last, ir.Loop) else [last])]


def _repeats(body: ir.Body, loop: ir.Loop) -> list[ir.Repeat]:
    return [each for each in ir.walk(body) if isinstance(each, ir.Repeat) and each.loop is loop]


def _fits(loop: ir.Loop, turn: ir.Body) -> bool:
    """Whether each turn stays in the loop or fails, and runs no Python.

    A loop that holds others must also write nothing, as in a sum over a neighbourhood.
    """
    statements = [each for each in ir.walk(turn) if not isinstance(each, Poll)]
    written = {each.writes for each in statements if isinstance(each, Step) and each.writes}
    loops = [each for each in statements if isinstance(each, ir.Loop)]
    stays = all(
        isinstance(each, ir.Check) or (isinstance(each, ir.Repeat) and each.loop in (loop, *loops))
        for each in last_statements(turn)
    )
    return stays and EVERYTHING not in written and not (loops and written)


def _as_inner(loop: ir.Loop) -> ir.Body:
    *head, branch = without_poll(loop)
    if not isinstance(branch, ir.If):
        return [loop]
    truth = bool(_repeats(branch.then, loop))
    turn, end = (branch.then, branch.otherwise) if truth else (branch.otherwise, branch.then)
    if not (repeats := _repeats(turn, loop)) or _repeats(end, loop) or not _fits(loop, [*head, *turn]):
        return [loop]

    changing = changing_variables(loop, repeats)
    fixed = {each: value for each, value in loop.initial.items() if each not in changing}
    # A branch tests a variable, never a constant.
    copier = Copier({each: value for each, value in fixed.items() if value not in (TRUE, FALSE)})
    own = {each: copier.renew(each) for each in changing}
    initial = {new: loop.initial[old] for old, new in own.items()}
    inner = InnerLoop(None, initial, [], original=loop, truth=truth, exit=ir.Exit(None, dict(own.items())))
    copier.loops[loop] = inner
    inner.body = with_inner_loops(copier.body([*head, *turn]))
    if any(type(each) is ir.Loop for each in ir.walk(inner.body)):
        return [loop]
    inner.test = copier.variable(branch.test)
    unchanged = [Step(None, each, "$0", (value,)) for each, value in fixed.items()]
    return [*unchanged, ir.Block(None, changing, [inner]), *head, *with_inner_loops(end)]
