"""Runs of statements that have no effect outside their own variables, and so can be run twice."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from schemecu.offload import ir
from schemecu.offload.dependence import Dependence
from schemecu.offload.headroom.estimates import Test, is_single
from schemecu.offload.ir import Buffer, Const, Value, Var
from schemecu.values.scalars import BOOL

_PLAIN = ("add", "sub", "mul", "neg", "abs", "copy", "lt", "le", "eq")


@dataclass(eq=False)
class RetrySpan:
    """It uses its `inputs` and sets its `own` variables, of which the `outputs` are used elsewhere.

    A cell may be all three. `tests` come after the last statement.
    """

    statements: ir.Body
    inputs: list[Var | Buffer] = field(default_factory=list)
    own: dict[Var, None] = field(default_factory=dict)
    outputs: list[Var] = field(default_factory=list)
    tests: list[Test] = field(default_factory=list)


def computes(statement: ir.Statement) -> bool:
    """Whether it is an operation on f32, other than a copy or an effect."""
    if not isinstance(statement, ir.Let) or statement.effect == "acts" or statement.op == "copy":
        return False
    return statement.op == "restore" or any(map(is_single, statement.operands))


def repeatable_stores(function: ir.Function, buffers: Collection[Value]) -> set[ir.Let]:
    """Those into some buffers, which nothing reads, that a retry would make again at the same index."""
    dependence = Dependence([function])
    stores = (each for each in ir.walk(function.body) if isinstance(each, ir.Let) and each.buffer in buffers)
    return {
        store
        for store in stores
        if not any(each.definition and computes(each.definition) for each in dependence.steering([store]))
    }


def _acts(body: ir.Body, harmless: Collection[ir.Let]) -> bool:
    return any(isinstance(x, ir.Let) and x.effect == "acts" and x not in harmless for x in ir.walk(body))


def runs_in(body: ir.Body, live: set[ir.Statement | Var], harmless: Collection[ir.Let]) -> Iterator[ir.Body]:
    """The longest, each from its first operation on f32 to its last. `harmless` effects count as none."""

    def can_repeat(statement: ir.Statement) -> bool:
        is_step = isinstance(statement, ir.Let | ir.Assign | ir.Check | ir.Block)
        return is_step and not _acts([statement], harmless)

    needed = [each for each in body if each in live or isinstance(each, ir.If)]
    for is_repeatable, group in groupby(needed, can_repeat):
        run = list(group)
        if is_repeatable:
            busy = [
                k for k, each in enumerate(run) if any(x in live and computes(x) for x in ir.walk([each]))
            ]
            if busy:
                yield run[busy[0] : busy[-1] + 1]
            continue
        for statement in run:
            if isinstance(statement, ir.If):
                yield from (
                    *runs_in(statement.then, live, harmless),
                    *runs_in(statement.otherwise, live, harmless),
                )
            elif isinstance(statement, ir.Block | ir.Loop):
                yield from runs_in(statement.body, live, harmless)


def rearranged(function: ir.Function, harmless: Collection[ir.Let]) -> ir.Function:
    """Has each loop whose turns have no effect in a block of its own, so that it lies within one span.

    What follows its last turn, such as a store of its result, comes after that block. Operations and checks
    are shared with the given function, so range analysis holds for both. That changes only by `_taken_from`.
    """
    if not any(isinstance(each, ir.Loop) for each in ir.walk(function.body)):
        return function
    for statement in ir.walk(function.body):
        if isinstance(statement, ir.Loop):
            statement.body[:] = [each for step in statement.body for each in (*_taken_from(step), step)]
    return replace(function, body=_Copier(harmless).body(function.body))


def _taken_from(statement: ir.Statement) -> list[ir.Let]:
    """Removes the plain arithmetic from an `and` or an `or`, to be done before it.

    A test within would make statements of it, and a compiler would then keep its truth in a variable.
    """
    if not isinstance(statement, ir.Block) or [each.type for each in statement.results] != [BOOL]:
        return []
    within = list(ir.walk(statement.body))
    if not all(isinstance(each, ir.Let | ir.If | ir.Exit) for each in within):
        return []
    unknown = {each.target for each in within if isinstance(each, ir.Let)}
    taken = []
    for let in (each for each in within if isinstance(each, ir.Let) and each.op in _PLAIN):
        if all(is_single(each) and each not in unknown for each in let.operands):
            taken.append(let)
            unknown.remove(let.target)
    for branch in (each for each in within if isinstance(each, ir.If)):
        for arm in branch.then, branch.otherwise:
            arm[:] = [each for each in arm if each not in taken]
    return taken


def _repeats(body: ir.Body, loops: list[ir.Loop]) -> bool:
    return any(isinstance(each, ir.Repeat) and each.loop in loops for each in ir.walk(body[-1:]))


class _Copier:
    def __init__(self, harmless: Collection[ir.Let]) -> None:
        self._harmless = harmless
        self._loops: dict[ir.Loop, ir.Loop] = {}

    def body(self, body: ir.Body) -> ir.Body:
        """One that lies in no span."""
        copied: ir.Body = []
        for statement in body:
            match statement:
                case ir.Block() if _acts(statement.body, self._harmless):
                    *before, last = self.body(statement.body)
                    copied += *before, replace(statement, body=[last])
                case ir.If():
                    arms = self.body(statement.then), self.body(statement.otherwise)
                    copied.append(ir.If(statement.position, statement.test, *arms))
                case ir.Loop():
                    copied += self._loop(statement)
                case ir.Repeat():
                    copied.append(self._repeat(statement))
                case _:
                    copied.append(statement)
        return copied

    def _repeat(self, repeat: ir.Repeat) -> ir.Repeat:
        copy = replace(repeat, loop=self._loops[repeat.loop])
        copy.loop.repeats.append(copy)
        return copy

    def _new_loop(self, loop: ir.Loop) -> ir.Loop:
        self._loops[loop] = ir.Loop(loop.position, loop.initial, [])
        return self._loops[loop]

    def _loop(self, loop: ir.Loop) -> ir.Body:
        turn = list(ir.before_repeat(loop))
        if _acts(turn, self._harmless) or not any(map(computes, turn)):
            copy = self._new_loop(loop)
            copy.body = self.body(loop.body)
            return [copy]
        endings: dict[ir.Exit, ir.Body] = {}
        block = ir.Block(loop.position, [], self._turns([loop], [], endings))
        *earlier, last = [self.body(ending) for ending in endings.values()] or [[]]
        for way, ending in zip(endings, earlier, strict=False):
            block.results.append(is_taken := Var(BOOL, "has-ended"))
            for each in endings:
                each.values[is_taken] = Const(BOOL, each is way)
            last = [ir.If(loop.position, is_taken, ending, last)]
        return [block, *last] if endings else block.body

    def _turns(self, body: ir.Body, loops: list[ir.Loop], endings: dict[ir.Exit, ir.Body]) -> ir.Body:
        """Each path that repeats none of the loops joins `endings`, and an exit takes its place."""
        *steps, last = body
        if loops and not _repeats(body, loops):
            endings[way := ir.Exit(last.position, {})] = body
            return [way]
        if isinstance(last, ir.If):
            arms = (self._turns(arm, loops, endings) for arm in (last.then, last.otherwise))
            return [*steps, ir.If(last.position, last.test, *arms)]
        if isinstance(last, ir.Loop):
            copy = self._new_loop(last)
            copy.body = self._turns(last.body, [*loops, last], endings)
            return [*steps, copy]
        assert isinstance(last, ir.Repeat)
        return [*steps, self._repeat(last)]
