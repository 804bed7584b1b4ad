"""Finds out whether a fold inside a procedure can be lifted out of it, as `staging.folds` describes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from schemecu.arrays.array import Shape
from schemecu.arrays.operators.combiners import AsWritten, Combiner
from schemecu.arrays.ops.deferring import Reading, reading_of
from schemecu.arrays.procedures import Trial
from schemecu.arrays.staging import factors, measures, slicing
from schemecu.arrays.staging.branches import (
    Unbranching,
    assume_taken,
    has_branching_loads,
    hoist_loads,
    obligation,
    unbranched,
)
from schemecu.arrays.staging.folds import (
    InnerFold,
    NotLiftable,
    call_with_totals,
    next_fold,
    with_inner_folds,
    without_prefix,
)
from schemecu.arrays.staging.loop_ranges import Needs, Widening, has_f32, widened
from schemecu.arrays.staging.loop_retries import Untested
from schemecu.arrays.staging.places import ZERO, Extents
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value, Var
from schemecu.offload.ranges.analysis import analyse
from schemecu.offload.ranges.assumptions import Assumptions
from schemecu.offload.render.usage import Usage
from schemecu.offload.shapes import CaptureShape
from schemecu.offload.types import Type, leaf_types
from schemecu.offload.unit import LONGEST_VECTOR, Unit
from schemecu.offload.variants import sample_of
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import BOOL, S64


@dataclass(frozen=True)
class Calls:
    """How a procedure is called: with the coordinates of a `rank`, or else with elements.

    `types` are those of the operands. The last hold the totals of the folds that were lifted `earlier`.
    Before all those come the operands that the procedure captured, of which there are `deferred`.
    The next fold is taken together with those in its elements, to some `depth`. If it is a loop, it may
    have a `widening`. An `unbranching` takes its elements' loads out of their branches.
    """

    who: str
    captured: CaptureShape
    rank: int | None
    types: tuple[Type, ...]
    earlier: tuple[Liftable, ...]
    deferred: int = 0
    depth: int = 0
    widening: Widening | None = None
    unbranching: Unbranching | None = None

    @property
    def parameters(self) -> tuple[Type, ...]:
        return (*[S64] * (self.rank or 0), *self.types)

    @property
    def count(self) -> int:
        """How many of the parameters are the procedure's own."""
        return len(self.parameters) - len(self.earlier)

    def call(self, builder: Builder, procedure: Value, given: Sequence[Value]) -> Value:
        return call_with_totals(builder, procedure, given[: self.count], self._totals(given))

    def reach(self, builder: Builder, procedure: Value, given: Sequence[Value]) -> InnerFold:
        fold = next_fold(builder, procedure, given[: self.count], self._totals(given))
        for _ in range(self.depth):
            fold = with_inner_folds(builder, fold)
        if self.unbranching:
            fold = unbranched(builder, fold, self.unbranching)
        return widened(builder, fold, self.widening) if self.widening else fold

    def _totals(self, given: Sequence[Value]) -> list[Value]:
        pairs = zip(self.earlier, given[self.count :], strict=True)
        return [Untested(total, fold.doubts) if fold.doubts else total for fold, total in pairs]


@dataclass(frozen=True)
class Liftable:
    """`extents(*values)` gives the fold's extents, from what the procedure captured."""

    combiner: Combiner
    cost: int
    extents: Callable[..., Shape]
    is_conditional: bool
    depth: int
    # Whether every call folds the very same elements.
    is_invariant: bool
    # The coordinates that the elements depend on, if the procedure takes coordinates.
    axes: tuple[int, ...] | None
    # Those of the axes and of the fold's own, if it is a contraction.
    roles: factors.Roles | None
    # Whether it is neighbouring calls, and not a call's terms, that read neighbours in memory.
    turns: bool
    reading: Reading
    is_only_loop: bool
    # For a loop in f32, as `loop_ranges` describes: its widening, and the fold that tiles run in its place.
    widening: Widening | None = None
    tiled: Liftable | None = None
    doubts: tuple[str, ...] = ()
    # If only an `if` keeps it from being a contraction, the folds that may stand for it, the best first.
    unbranched: tuple[tuple[Unbranching, Liftable], ...] = ()


def spread(axes: Sequence[int], rank: int, at: Sequence[Scalar]) -> Extents:
    """The coordinates of a call that makes the fold for the coordinates `at` along some axes."""
    return tuple(at[axes.index(axis)] if axis in axes else ZERO for axis in range(rank))


def evaluator(unit: Unit, numbers: Sequence[Scalar]) -> Callable[..., Shape]:
    """Computes, from the unit's inputs, some integers that are the same for a whole launch."""
    if None in (spellings := list(map(unit.spelling, numbers))):
        raise NotLiftable
    return unit.of_inputs(f"({''.join(f'{each}, ' for each in spellings)})")


def _with_totals(builder: Builder, calls: Calls, at: Extents) -> list[Value]:
    """Coordinates, and stand-ins for the earlier totals, which depend on some of them."""
    totals = []
    for nth, (fold, type_) in enumerate(zip(calls.earlier, calls.types, strict=True)):
        sources = [at[axis] for axis in fold.axes or ()]
        leaves = [builder.emit(f"unknown_{nth}_{k}", x, *sources) for k, x in enumerate(leaf_types(type_))]
        totals.append(builder.assemble(type_, leaves))
    return [*at, *totals]


def _layout(
    trial: Trial, calls: Calls, rank: int, folded: int
) -> tuple[tuple[int, ...], factors.Roles | None]:
    """The `axes` and the `roles` of a `Liftable`."""
    axes: list[int] = []
    roles: list[factors.Roles | None] = [None]

    def find_axes(builder: Builder) -> None:
        at = [slicing.stand_in(builder, str(axis)) for axis in range(rank + folded)]
        fold = calls.reach(builder, trial.procedure, _with_totals(builder, calls, tuple(at[:rank])))
        prefix = len(builder.scope.body)
        leaves = builder.leaves(fold.element(*at[rank:]))
        steps, tags = slicing.steps_of(builder.scope.body, {each: str(axis) for axis, each in enumerate(at)})
        found = [*(tags.get(x, ()) for x in leaves if isinstance(x, Var)), *(x.tags for x in steps[prefix:])]
        axes[:] = [axis for axis in range(rank) if any(str(axis) in each for each in found)]

    def term(builder: Builder, *at: Scalar) -> Value:
        given = _with_totals(builder, calls, spread(axes, rank, at))
        return calls.reach(builder, trial.procedure, given).element(*at[len(axes) :])

    def find_roles(builder: Builder) -> None:
        contraction = factors.find_roles(builder, term, len(axes), folded)
        roles.append(contraction[0] if contraction else None)

    trial.unit.function("axes", (), find_axes)
    if len(axes) >= 2:
        trial.unit.function("roles", (), find_roles)
    return tuple(axes), roles[-1]


def _reading(trial: Trial, calls: Calls, axes: Sequence[int], folded: int) -> Reading:
    found = []

    def find(builder: Builder, *parameters: Value) -> None:
        given, along = parameters[: len(calls.parameters)], parameters[len(calls.parameters) :]

        def step() -> Value:
            fold = calls.reach(builder, trial.procedure, given)
            return builder.values(
                builder.call(fold.operator, fold.initial, term := fold.element(*along)), term
            )

        at = tuple(map(builder.scalar, (*(given[axis] for axis in axes), *along)))
        found.append(reading_of(builder, trial.procedure, calls.deferred, at, step, is_term=True))

    trial.unit.function("reading", (*calls.parameters, *[S64] * folded), find)
    return found[-1]


def _examine(trial: Trial, calls: Calls) -> Liftable:
    unit, types = trial.unit, calls.parameters
    found: list[tuple[InnerFold, Combiner | None]] = []

    def element(builder: Builder, *parameters: Value) -> Value:
        fold = calls.reach(builder, trial.procedure, parameters[:-1])
        # The code before the fold will run for each of its elements.
        if any(isinstance(each, ir.Loop) for each in ir.walk_first_try(builder.scope.body)):
            raise NotLiftable
        found.append((fold, fold.combiner(builder)))
        # A loop that goes in order gains only by tiles.
        if isinstance(found[-1][1], AsWritten) and ((calls.rank or 0) < 2 or builder.lessons.widened):
            raise NotLiftable
        return fold.element(*[parameters[-1]] * len(fold.extents))

    unit.function("element", (*types, S64), element)
    # A pinned value is a constant for now, and would stay one in `extents`.
    if not found or unit.pinned or not (combiner := found[-1][1]):
        raise NotLiftable
    fold = found[-1][0]
    folded, extents = fold.extents, evaluator(unit, fold.extents)

    def invariant(use: Callable[..., Value]) -> Callable[..., Value]:
        def build(builder: Builder, *parameters: Value) -> Value:
            own, others = parameters[: len(types)], parameters[len(types) :]
            fold = calls.reach(builder, trial.procedure, own)
            varying = {leaf: "call" for each in own for leaf in builder.leaves(each) if isinstance(leaf, Var)}
            return without_prefix(builder, varying, lambda: use(builder, fold, *others))

        return build

    unit.function("initial", types, invariant(lambda _, fold: fold.initial))
    combining = invariant(lambda builder, fold, x, y: builder.call(fold.operator, x, y))
    unit.function("op", (*types, combiner.algebra.state, combiner.algebra.element), combining)

    axes, roles = (None, None) if calls.rank is None else _layout(trial, calls, calls.rank, len(folded))
    is_invariant = not axes
    try:
        if is_invariant:
            same = invariant(lambda _, fold, *at: fold.element(*at))
            unit.function("same", (*types, *[S64] * len(folded)), same)
    except NotLiftable:
        is_invariant = False
    cost = measures.cost([*unit.functions["element"].body, *unit.functions["op"].body])
    turns = measures.turns(unit.functions["element"], range(calls.count), -1)
    # A loop that goes in order cannot give its element and its operator to one function.
    may_defer = calls.deferred and not isinstance(combiner, AsWritten)
    reading = _reading(trial, calls, axes or (), len(folded)) if may_defer else Reading()
    kind = fold.is_conditional, calls.depth, is_invariant
    loops = [each for each in trial.body if measures.cost([each]) >= measures.LOOP]
    is_only_loop = len(loops) == 1 and cost < measures.HEAVY // 2
    result = Liftable(
        combiner, cost, extents, *kind, axes, roles, turns, reading, is_only_loop, calls.widening
    )
    return _with_range(trial, calls, result, fold) if fold.written and not calls.widening else result


def _with_range(trial: Trial, calls: Calls, narrow: Liftable, loop: InnerFold) -> Liftable:
    """The fold that gives a loop the range that it has in its thread. `narrow` has the loop's types."""
    state = narrow.combiner.algebra.state
    if not has_f32(narrow.combiner.algebra):
        return narrow

    def rest(builder: Builder, *given: Value) -> Value:
        after = replace(calls, types=(*calls.types, state), earlier=(*calls.earlier, narrow))
        return after.call(builder, trial.procedure, given)

    trial.unit.function("rest", (*calls.parameters, state), rest)
    needs = Needs(loop, trial.unit.functions["element"], trial.unit.functions["rest"])
    if not (widening := needs.widening()):
        return narrow
    wide = _examine(trial, replace(calls, widening=widening))
    doubts = needs.doubts() if narrow.roles else None
    return wide if doubts is None else replace(wide, tiled=replace(narrow, doubts=doubts))


def liftable(trial: Trial, calls: Calls) -> Liftable | None:
    """The first fold that has no total yet. The trial has run the whole procedure."""
    if trial.unit.prints:
        return None  # Each term of a lifted fold would print again.
    # Some loops are found only by emitting them to the end, and a fold might lie in one of those.
    fold = deeper = None if trial.has_hidden_loop else _examined(trial, calls)
    if fold and not fold.roles and len(fold.axes or ()) > 1 and fold.cost < measures.LOOP:
        return _with_unbranched(trial, calls, fold)
    # A sum of sums is taken as one, if that makes it a contraction.
    while fold and deeper and (calls.rank or 0) > 1 and deeper.cost >= measures.LOOP:
        deeper = _examined(trial, replace(calls, depth=deeper.depth + 1))
        if deeper and deeper.roles and deeper.combiner.algebra.state == fold.combiner.algebra.state:
            return deeper
    return fold


def _with_unbranched(trial: Trial, calls: Calls, fold: Liftable) -> Liftable:
    """The fold has just been examined."""
    # `harmless` needs the element and the operator in one function.
    if isinstance(fold.combiner, AsWritten) or not has_branching_loads(trial.unit.functions["element"].body):
        return fold
    forms = []
    for how in (assume_taken, hoist_loads):
        form = _examined(trial, replace(calls, unbranching=how))
        # The rest of the procedure is compiled once, for whichever form gives the totals.
        if form and form.roles and (form.axes, form.widening) == (fold.axes, fold.widening):
            forms.append((how, form))
    return replace(fold, unbranched=tuple(forms))


def _examined(trial: Trial, calls: Calls) -> Liftable | None:
    try:
        return _examine(trial, calls)
    except (NotLiftable, SchemeError):
        # The whole procedure is known to compile, so a refusal means only that this part does not on its own.
        return None


def _with_check(statement: ir.Statement) -> ir.Body:
    """Gives a load a check of its index."""
    if not (isinstance(statement, ir.Let) and statement.buffer):
        return [statement]
    body: ir.Body = []
    test = ir.append_let(body, "below", BOOL, statement.operands[0], statement.buffer.length)
    return [*body, obligation(test), statement]


def harmless(calls: Calls, fold: Liftable, values: Sequence[Any], shape: Shape) -> Callable[..., bool]:
    """A test of (*values, *shape): whether the fold cannot fail, even for the calls that do not make it.

    It holds only for arguments like those given.
    """
    trial, combiner = Trial(calls.who, calls.captured, values), fold.combiner
    unit, rank = trial.unit, len(shape)
    extents = [unit.scalar("n", S64, 0, LONGEST_VECTOR) for _ in shape]

    def step(builder: Builder, state: Value, *parameters: Value) -> Value:
        given, at = parameters[: len(calls.parameters)], parameters[len(calls.parameters) :]

        def promise(indices: Sequence[Value], limits: Sequence[Scalar]) -> None:
            for index, limit in zip(indices, limits, strict=False):
                builder.assume(builder.emit("below", BOOL, builder.scalar(index), limit))

        promise(given[: rank if calls.rank else 0], extents)
        reached = calls.reach(builder, trial.procedure, given)
        promise(at, reached.extents)
        term = combiner.term(builder, reached.operator, reached.element(*at))
        return combiner.combine(builder, reached.operator, state, term)

    unit.function(
        "step", (combiner.accumulator, *calls.parameters, *[S64] * len(fold.extents(*values))), step
    )
    function, assumptions = unit.functions["step"], Assumptions(sample_of((*values, *shape)))
    ir.rewrite(function.body, _with_check)
    may_not_end = any(isinstance(each, ir.Loop) for each in ir.walk_first_try(function.body))
    if combiner.can_fail or may_not_end or Usage(function, analyse(unit, assumptions)).checks:
        return lambda *_: False
    holds = lru_cache(maxsize=64)(assumptions.guard())
    return unit.of_inputs(f"holds({', '.join(assumptions.spellings)})", holds=holds)
