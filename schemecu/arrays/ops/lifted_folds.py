"""Decides, by their sizes, whether the folds of a procedure's calls are worth an array of their own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

from schemecu.arrays.array import Array, FewTurns, Input, Reach, Rule, Shape
from schemecu.arrays.kernels.contractions import fills_tiles
from schemecu.arrays.kernels.folds import FoldDetails
from schemecu.arrays.kernels.layers import THREADS_TO_FILL
from schemecu.arrays.operators.chunks import goes_in_order
from schemecu.arrays.operators.combiners import Combiner, InOrder, Ordered
from schemecu.arrays.ops.deferring import OutOfStep, reading_operands
from schemecu.arrays.ops.lifting import Calls, Liftable, harmless, spread
from schemecu.arrays.ops.make import iota
from schemecu.arrays.ops.shapes import replicate, reshape
from schemecu.arrays.passes.placement import FLATTENED, Flattened
from schemecu.arrays.procedures import Native
from schemecu.arrays.run.evaluation import delayed
from schemecu.arrays.staging.folds import InnerFold, hoisted, lifted
from schemecu.arrays.staging.measures import LOOP
from schemecu.arrays.staging.places import Extents, Place, Staged
from schemecu.caches import MOST_ENTRIES, Cache
from schemecu.device import current
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.shape_finder import Taken
from schemecu.offload.unit import LONGEST_VECTOR
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import S64

# Shorter folds are best left to one thread each, unless calls share their operands or their totals.
_SHORTEST = 32
_SHORTEST_SHARED = 8
_FEWEST_SHARERS = 8
_FEW_TURNS = 8
# Threads that share a fold of several axes must divide to find their places. That pays only if folds are few.
_SHORTEST_OF_SEVERAL_AXES = 256
_MOST_OF_SEVERAL_AXES = 1 << 14
# The totals of the folds within a fold's elements are stored, in at most this part of the device's memory.
_SHARE_OF_MEMORY = 16


class _Lift(NamedTuple):
    """The totals have a `shape` of their own, and are `replicated` along the calls' other axes."""

    rule: Rule
    shape: Shape
    replicated: Sequence[tuple[int, int]]


@lru_cache(MOST_ENTRIES)
def _with_few_turns(rule: Rule) -> Rule:
    return replace(rule, details=FewTurns(), schedules=())


class Lifter:
    """Makes the array of one fold's totals. `generate(shape, procedure)` is `array-generate`."""

    def __init__(
        self, calls: Calls, fold: Liftable, generate: Callable[[Shape, object], Array | Flattened]
    ) -> None:
        self.fold, self._generate = fold, generate
        self._calls = replace(calls, depth=fold.depth, widening=fold.widening)
        self._tiled = fold.tiled and Lifter(calls, fold.tiled, generate)
        self._unbranched = [
            Lifter(replace(calls, unbranching=how), form, generate) for how, form in fold.unbranched
        ]
        self._rules: dict[tuple[bool, bool, int], Rule] = {}
        # By the shapes of the calls and of the fold.
        self._lifts: Cache[tuple[Shape, Shape], _Lift] = Cache()
        self._is_harmless: Callable[..., bool] | None = None
        self._may_nest = bool(fold.axes) and fold.cost >= LOOP and not (calls.earlier or fold.is_conditional)

        def element(builder: Builder, procedure: Value, *at: Scalar) -> Value:
            kept = len(fold.axes or ())
            return self._calls.reach(builder, procedure, self._arguments(builder, at[:kept], ())).element(
                *at[kept:]
            )

        self._element = element

    def chosen(self, shape: Shape, values: tuple[Any, ...]) -> Lifter:
        """The one for some sizes, if the fold has another form for tiles."""
        for other in self._unbranched:
            form = other.chosen(shape, values)
            # With deferred operands, it is worth storing them to find out whether it pays.
            if (tiled := form._tiled_shapes(shape, values)) and (
                self._calls.deferred or form._pays(shape, *tiled, values)
            ):
                return form
        return self._tiled if self._tiled and self._tiled._tiled_shapes(shape, values) else self

    def _tiled_shapes(self, shape: Shape, values: tuple[Any, ...]) -> tuple[Shape, Shape] | None:
        """Those of the totals and of each fold, if they make a contraction that fills tiles."""
        with suppress(ArithmeticError):
            own, folded = tuple(shape[axis] for axis in self.fold.axes or ()), self.fold.extents(*values)
            if self.fold.roles and min(folded) > 0 and fills_tiles(self.fold.roles, own + folded):
                return own, folded
        return None

    def totals(
        self, shape: Shape, values: tuple[Any, ...], operands: Sequence[Array]
    ) -> Array | OutOfStep | Flattened | None:
        """For each call. None if the fold is best left in the procedure."""
        fold = self.fold
        is_plain = not (self._may_nest or fold.is_conditional or fold.is_invariant)
        if self._calls.deferred and not (is_plain and fold.reading.reach):
            return OutOfStep(range(self._calls.deferred))
        try:
            folded = fold.extents(*values)
        except ArithmeticError:
            return None  # The device will report it, with its line.
        terms = None
        if (lift := self._lifts.get((shape, folded))) is None:
            if min(folded, default=0) < 1 or prod(folded) > LONGEST_VECTOR:
                return None
            axes = () if fold.is_invariant else range(len(shape)) if fold.axes is None else fold.axes
            own = tuple(shape[axis] for axis in axes)
            terms = self._terms(own + folded, values) if self._may_nest and len(folded) == 1 else None
            pays = True if terms else self._pays(shape, own, folded, values)
            if pays is not True:
                return pays or None
            # Up to this length, an operator may compare a NaN.
            in_order = isinstance(fold.combiner, Ordered) and prod(folded) <= _SHORTEST
            key = in_order, terms is not None, len(own)
            rule = self._rules.get(key) or self._rules.setdefault(key, self._rule(*key))
            lift = _Lift(rule, own, [(axis, extent) for axis, extent in enumerate(shape) if axis not in axes])
            # Otherwise the values have had a say.
            if not (self._may_nest or fold.is_conditional):
                self._lifts[shape, folded] = lift
        if self._calls.deferred and (strays := fold.reading.out_of_step(operands, lift.shape + folded)):
            return strays
        inputs = values if fold.is_invariant or self._calls.rank is None else shape + values
        last = terms or reshape(iota(prod(folded)), folded)
        total = delayed(lift.rule, lift.shape, inputs, (last,) if fold.is_invariant else (*operands, last))
        for axis, extent in lift.replicated:
            total = replicate(total, axis, extent)
        return total

    def left_in(self, rule: Rule, shape: Shape, values: tuple[Any, ...]) -> Rule:
        """The procedure's rule, where the fold is not lifted."""
        if not self.fold.is_only_loop or prod(shape) < THREADS_TO_FILL:
            return rule
        with suppress(ArithmeticError):
            if prod(self.fold.extents(*values)) <= _FEW_TURNS:
                return _with_few_turns(rule)
        return rule

    def _pays(self, shape: Shape, own: Shape, folded: Shape, values: tuple[Any, ...]) -> bool | Flattened:
        """The folds have the shape `own`, and the calls `shape`."""
        fold, algebra, length, rows = self.fold, self.fold.combiner.algebra, prod(folded), prod(own)
        is_tiled = fold.roles is not None and fills_tiles(fold.roles, own + folded)
        is_shared = is_tiled or (not fold.is_invariant and prod(shape) >= _FEWEST_SHARERS * rows)
        if length < (_SHORTEST_SHARED if is_shared else _SHORTEST):
            return False
        if fold.is_conditional:
            if is_shared and not self._is_harmless:
                self._is_harmless = harmless(self._calls, fold, values, shape)
            return bool(is_shared and self._is_harmless and self._is_harmless(*values, *shape))
        if is_tiled:
            return True
        if len(folded) > 1 and not is_shared:
            pays = length >= _SHORTEST_OF_SEVERAL_AXES and rows <= _MOST_OF_SEVERAL_AXES
            return pays and algebra.is_associative
        if algebra.is_associative:
            return True
        if len(folded) == 1 and not goes_in_order(algebra, 1 if fold.is_invariant else prod(shape), length):
            return FLATTENED  # Only there can the operator be tested.
        return is_shared or fold.is_invariant

    def _terms(self, shape: Shape, values: tuple[Any, ...]) -> Array | None:
        """The elements of all the folds, if folds can be lifted out of those in turn."""
        try:
            terms = self._generate(shape, Native(self._element, Taken(self._calls.captured, values)))
        except SchemeError:
            terms = FLATTENED
        if terms is FLATTENED:
            self._may_nest = False
            return None
        room = current.runtime().memory.pool.limit // _SHARE_OF_MEMORY
        return terms if 0 < sum(each.nbytes for each in terms.operands) <= room else None

    def _arguments(self, builder: Builder, at: Extents, operands: Sequence[Staged]) -> list[Value]:
        """Those of a call that makes the fold at some coordinates."""
        axes, rank = self.fold.axes, self._calls.rank or 0
        place = Place(at if axes is None else spread(axes, rank, at))
        return [*place.coordinates(builder, ())[:rank], *(each.read(builder, place) for each in operands)]

    def _rule(self, in_order: bool, has_terms: bool, rank: int) -> Rule:
        calls, fold, indices = self._calls, self.fold, self._calls.rank or 0
        combiner: Combiner = fold.combiner
        if in_order:
            combiner = InOrder(combiner.who, combiner.algebra, combiner.position)

        def stage_once(procedure: Value, steps: Staged) -> Staged:
            return hoisted(
                steps.extents, calls.parameters, combiner, lambda b, x: calls.reach(b, procedure, x)
            )

        def stage(*parts: Any) -> Staged:
            procedure, *operands, last = parts[indices:]
            deferred, operands = operands[: calls.deferred], operands[calls.deferred :]
            extents = operands[0].extents if fold.axes is None else tuple(parts[axis] for axis in fold.axes)

            def reach(builder: Builder, at: Extents) -> InnerFold:
                return calls.reach(builder, procedure, self._arguments(builder, at, operands))

            if has_terms:
                return lifted(extents, last.extents[-1:], combiner, reach, last)
            reduction = lifted(extents, last.extents, combiner, reach)
            reduction.source = reading_operands(reduction.source, procedure, deferred, fold.reading)
            return reduction

        details = FoldDetails(combiner, lifted=not has_terms)
        reach = (Reach.SOURCE,) if has_terms else (Reach.REPEATED,) * (len(calls.types) + 1)
        cost = fold.cost % LOOP if has_terms else fold.cost
        inputs: tuple[Input, ...] = (*[S64] * indices, calls.captured)
        rule = Rule(calls.who, combiner.algebra.state, inputs, reach, stage, cost, "fold", details)
        if fold.is_invariant:
            return replace(rule, inputs=(calls.captured,), reach=(Reach.REPEATED,), stage=stage_once)
        if has_terms:
            return rule
        kept = range(rank) if fold.axes is None else fold.axes
        at = tuple(kept.index(axis) if axis in kept else None for axis in range(calls.rank or rank))
        axes = (*fold.reading.axes, *[at] * len(calls.types), None)
        return replace(rule, reach=fold.reading.reach + reach, axes=axes, turns=fold.turns)
