"""Keeps a lifted loop in its procedure, for the retry in f64 of a call whose total fails a test."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from schemecu.arrays.staging import slicing
from schemecu.arrays.staging.loops import CountedLoop
from schemecu.arrays.staging.places import ONE, ZERO
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.emitter import INEXACT
from schemecu.offload.ir import Scalar, Value, Var
from schemecu.values.scalars import BOOL, F32, S64


@dataclass(eq=False)
class Untested(Value):
    """A loop's total, made in f32. For each number, an operation that tells `headroom` so, or "copy"."""

    total: Value
    ops: Sequence[str]


def unless_retried(builder: Builder, written: CountedLoop, untested: Untested) -> tuple[Value, ir.Body]:
    """The loop's last state, and its statements. In a first try it is the total; a retry runs the loop."""
    position, totals = written.block.position, builder.leaves(untested.total)
    results = [Var(each.type) for each in written.state]
    body: ir.Body = []
    test = ir.append_let(body, "is_retry", BOOL, next(each for each in totals if each.type.part is F32))
    branch = ir.If(position, test, [_moved_loop(written, results)], [])
    taken = [
        ir.append_let(branch.otherwise, op, x.type, x) for op, x in zip(untested.ops, totals, strict=True)
    ]
    branch.otherwise.append(ir.Exit(position, dict(zip(results, taken, strict=True))))
    return builder.values(*results), [*body, ir.Block(position, results, [branch])]


def _moved_loop(written: CountedLoop, results: Sequence[Var]) -> ir.Loop:
    """The turns, in a loop with variables of its own, since the code after the loop uses the others."""
    position, counter = written.block.position, Var(S64, written.counter.name)
    state = [Var(each.type, each.name) for each in written.state]
    names: dict[Scalar, Scalar] = dict.fromkeys(written.loop.initial, INEXACT)
    names.update(zip((written.counter, *written.state), (counter, *state), strict=True))
    turn: ir.Body = []
    for statement in (step.statement for step in (*written.reading, *written.updating)):
        if statement in written.head and isinstance(statement, ir.Let) and statement.target:
            names[statement.target] = copy = Var(statement.target.type)
            statement = copy.definition = replace(statement, target=copy)
        turn.append(statement)
    pairs = list(zip(state, written.state, strict=True))
    loop = ir.Loop(position, {counter: ZERO} | {new: written.loop.initial[old] for new, old in pairs}, [])
    goes_on = ir.append_let(loop.body, "lt", BOOL, counter, written.limit)
    values = {new: written.loop.repeats[0].values[old] for new, old in pairs}
    values[counter] = ir.append_let(turn, "add", S64, counter, ONE)
    loop.repeats.append(ir.Repeat(position, loop, values, {goes_on: True}))
    turn += loop.repeats
    slicing.rename(turn, names)
    ending: ir.Body = [ir.Exit(position, dict(zip(results, state, strict=True)))]
    loop.body.append(ir.If(position, goes_on, turn, ending))
    return loop
