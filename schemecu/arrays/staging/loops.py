"""Sees a fold in a loop that the user wrote: one that counts up from 0, and ends only when the count does.

What a turn computes from the counter alone is the fold's element, and the rest of the turn is its operator.
If that only adds a float to each variable, or takes a least or greatest, the terms may be grouped in any way,
as those of `array-fold` are. Any other operator goes in order.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from schemecu.arrays.staging import slicing
from schemecu.arrays.staging.places import ONE, ZERO
from schemecu.arrays.staging.slicing import SliceStep
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.emitter import INEXACT
from schemecu.offload.ir import Scalar, Value, Var
from schemecu.offload.staged import Procedure
from schemecu.offload.types import FLONUM
from schemecu.values.scalars import F32, S64

_PRIMITIVES = {"add": "+", "sub": "-", "min": "min", "max": "max"}


def _may_overflow(statement: ir.Statement | None) -> bool:
    return isinstance(statement, ir.Let) and statement.overflow is not None


@dataclass(eq=False)
class Leafwise(Procedure):
    """An operator that applies a primitive to each number of the state, and to its term."""

    primitives: Sequence[str]

    def call(self, builder: Builder, arguments: Sequence[Value]) -> Value:
        state, terms = map(builder.leaves, arguments)
        return builder.values(*map(builder.primitive, self.primitives, state, terms))


@dataclass(eq=False)
class CountedLoop(Procedure):
    """It stands `at` an index in a list of statements. As a procedure, it is the operator.

    Its statements are moved and not copied, so only one of its methods may be called, once.
    """

    at: int
    block: ir.Block
    loop: ir.Loop
    counter: Var
    limit: Scalar
    # The statements before the test that use none of the loop's variables, the others, and those at the end.
    preamble: ir.Body
    head: ir.Body
    ending: ir.Body
    state: list[Var]
    # The statements of a turn that do not use the state, those that do, and what passes between the two.
    reading: list[SliceStep]
    updating: list[SliceStep]
    passed: list[Var]

    def initial(self, builder: Builder) -> Value:
        return builder.values(*(builder.cast(self.loop.initial[each], each.type) for each in self.state))

    def regrouped(self, builder: Builder) -> Leafwise | None:
        """The operator, if it can be so simple. Then `passed` is made one term for each variable."""
        # The host rounds such a state at each turn too, so the order matters.
        if not builder.rounded.isdisjoint(
            [*self.state, *(x for step in self.updating for x in step.defines)]
        ):
            return None
        steps = {step.statement for step in self.updating}

        def unconverted(number: Scalar) -> Scalar:
            while isinstance(number, Var) and (let := number.definition) in steps and let:
                # Until it has settled, a variable has the type of its first value. A conversion to an integer
                # that the user wrote has a check, which stays among the steps.
                source = let.operands[0].type
                narrows = source not in (FLONUM, S64) and source.size > number.type.size
                if let.op not in ("convert", "copy") or narrows:
                    break
                steps.remove(let)
                number = let.operands[0]
            return number

        primitives, terms = [], []
        for variable in self.state:
            result = unconverted(self.loop.repeats[0].values[variable])
            update = result.definition if isinstance(result, Var) else None
            if update is None or update not in steps or update.op not in _PRIMITIVES:
                return None
            steps.remove(update)
            own, term = map(unconverted, update.operands)
            if term is variable and update.op != "sub":
                own, term = term, own
            if own is not variable or not isinstance(term, Var) or term not in self.passed or term.exactness:
                return None
            primitives.append(_PRIMITIVES[update.op])
            terms.append(term)
        if steps:
            return None
        self.passed = terms
        return Leafwise(primitives)

    @property
    def only_adds(self) -> bool:
        """Whether a turn does no more with the state than add to it, so that an overflow stays to be seen."""
        lets = [step.statement for step in self.updating]
        return all(isinstance(each, ir.Let) and each.op in ("add", "sub", "convert", "copy") for each in lets)

    def element(self, builder: Builder, k: Scalar) -> Value:
        kept = slicing.needed(self.reading, self.passed, [step for step in self.reading if step.acts])
        builder.scope.body += [*slicing.bindings([self.counter], [k]), *(step.statement for step in kept)]
        return builder.values(*self.passed)

    def call(self, builder: Builder, arguments: Sequence[Value]) -> Value:
        given = [leaf for each in arguments for leaf in builder.leaves(each)]
        builder.scope.body += slicing.handing_on([*self.state, *self.passed], given)
        builder.scope.body += [step.statement for step in self.updating]
        return builder.values(*(self.loop.repeats[0].values[each] for each in self.state))

    def skip(self, builder: Builder, total: Value, before: Sequence[ir.Statement] = ()) -> None:
        """Replaces the loop by what follows its last turn, which has left this state.

        The statements `before` may compute the total.
        """
        # The others hold the exactness of floats. If that matters, `lifting` has found the terms inexact.
        values: dict[Var, Scalar] = dict.fromkeys(self.loop.initial, INEXACT)
        values.update(zip(self.state, builder.leaves(total), strict=False))
        values[self.counter] = self.limit
        *steps, last = self.ending
        if isinstance(last, ir.Exit):
            steps += slicing.handing_on(last.values, last.values.values())
        else:
            steps.append(ir.Block(self.block.position, self.block.results, [last]))
        rest = [*before, *slicing.handing_on(values, values.values()), *self.head, *steps]
        builder.scope.body[self.at : self.at + 1] = [*self.preamble, *rest]


def _count(test: Var, loop: ir.Loop, goes_on: bool) -> tuple[Var, Scalar] | None:
    """The counter and its limit, if the test has the truth `goes_on` until they meet."""
    let = test.definition
    match let and (let.op, goes_on, *let.operands):
        case ("not", _, Var() as opposite):
            return _count(opposite, loop, not goes_on)
        case ("eq" | "le", False, limit, Var() as counter) if counter in loop.initial:
            pass
        case ("eq", False, Var() as counter, limit) | ("lt", True, Var() as counter, limit):
            pass
        case _:
            return None
    following = loop.repeats[0].values.get(counter)
    step = following.definition if isinstance(following, Var) else None
    counts = step and step.op == "add" and {*step.operands} == {counter, ONE}
    is_from_zero = counter.type is S64 and loop.initial.get(counter) == ZERO
    return (counter, limit) if counts and is_from_zero and isinstance(limit, Scalar) else None


class _Arms(NamedTuple):
    """Of the `branch` that ends a loop's body. The `turn` ends with the loop's only repeat."""

    branch: ir.If
    turn: ir.Body
    ending: ir.Body


def _arms_of(loop: ir.Loop) -> _Arms | None:
    branch = loop.body[-1]
    if len(loop.repeats) != 1 or not isinstance(branch, ir.If):
        return None
    for turn, ending in ((branch.then, branch.otherwise), (branch.otherwise, branch.then)):
        if turn[-1:] == loop.repeats:
            return _Arms(branch, turn, ending)
    return None


def _counted(at: int, block: ir.Block, loop: ir.Loop, arms: _Arms) -> CountedLoop | None:
    head, (branch, turn, ending) = loop.body[:-1], arms
    if not ending or not (count := _count(branch.test, loop, turn is branch.then)):
        return None
    counter, limit = count
    state = [each for each in loop.initial if each is not counter and each.name != ir.EXACTNESS]
    steps, tags = slicing.steps_of([*head, *turn[:-1]], dict.fromkeys(loop.initial, "state") | {counter: "k"})
    first = steps[: len(head)]
    preamble = [step for step in first if not step.tags]
    results = [loop.repeats[0].values[each] for each in state]
    kept = slicing.needed(steps, results, [step for step in steps if step.acts])
    reading = [step for step in kept if "state" not in step.tags and step not in preamble]
    updating = [step for step in kept if "state" in step.tags]
    own = {counter, *(each for step in reading for each in step.defines)}
    used = dict.fromkeys([*(each for step in updating for each in step.uses), *results])
    passed = [each for each in used if isinstance(each, Var) and each in own]
    # An integer may pass beyond 64 bits within a turn, but not from one function to another.
    crossing = [*ir.walk([step.statement for step in updating]), *(each.definition for each in passed)]
    if not (state and passed) or limit in tags or any(map(_may_overflow, crossing)):
        return None
    # The preamble runs at least once in any case, so it may hold checks.
    if any(step.state for step in steps) or not all(step.is_harmless for step in first if step.tags):
        return None
    before, after = ([step.statement for step in first if bool(step.tags) == uses] for uses in (False, True))
    return CountedLoop(
        at, block, loop, counter, limit, before, after, ending, state, reading, updating, passed
    )


def _promote_cells(block: ir.Block, loop: ir.Loop, arms: _Arms) -> ir.Body:
    """Makes loop variables of the cells that each turn assigns once. Gives the reads that go before."""
    _, turn, ending = arms
    repeated = [*ir.walk(loop.body[:-1]), *ir.walk(turn)]
    cells = [each.cell for each in repeated if isinstance(each, ir.Assign)]
    before: ir.Body = []
    for update in [each for each in turn if isinstance(each, ir.Assign) and cells.count(each.cell) == 1]:
        cell, at = update.cell, repeated.index(update)
        reads = [each for each in repeated if isinstance(each, ir.Let) and cell in each.operands]
        if not reads or repeated.index(reads[-1]) > at:
            continue
        first, variable = Var(cell.type), Var(cell.type, cell.name)
        first.definition = ir.Let(block.position, first, "copy", (cell,), "reads")
        before.append(first.definition)
        for read in reads:
            read.op = "copy" if cell.type.part is F32 else "convert"
            read.operands, read.effect = (variable,), "pure"
        turn.remove(update)
        loop.initial[variable], loop.repeats[0].values[variable] = first, update.value
        ending.insert(0, ir.Assign(update.position, cell, variable))
    return before


def first_loop(body: ir.Body, start: int) -> CountedLoop | None:
    """The first loop from `start` on that is outside all branches, if it is a fold."""
    for at, block in enumerate(body[start:], start):
        if isinstance(block, ir.Block) and isinstance(loop := block.body[0], ir.Loop):
            if (arms := _arms_of(loop)) is None:
                return None
            body[at:at] = reads = _promote_cells(block, loop, arms)
            return _counted(at + len(reads), block, loop, arms)
    return None
