"""Operations that call a procedure for each element: generate and map."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

from schemecu.arrays.array import Array, Input, Reach, Rule, Shape, spelled
from schemecu.arrays.evaluation import check_size, delayed
from schemecu.arrays.handover import NEEDS_FLATTENING, Irregular
from schemecu.arrays.kernels.folds import FoldDetails
from schemecu.arrays.lifting import Liftable, liftable
from schemecu.arrays.make import iota
from schemecu.arrays.procedures import Trial, require_procedure, take
from schemecu.arrays.shapes import replicate, reshape
from schemecu.arrays.staging import measures, views
from schemecu.arrays.staging.folds import InnerFold, call_with_totals, hoisted, lifted, next_fold
from schemecu.arrays.staging.places import Extents, Place, Staged
from schemecu.caches import Cache
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.shapes import Shape as Captured
from schemecu.offload.types import Type, settled
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import S64


@dataclass(frozen=True, slots=True)
class _Application:
    """The rule for a procedure and its argument types, and that for its first fold if it can be lifted."""

    rule: Rule
    fold: Liftable | None = None
    fold_rule: Rule | None = None


_applications: Cache[Hashable, _Application] = Cache()
# The keys of the procedures that had to be flattened, which need not be tried again.
_irregular: Cache[Hashable, None] = Cache()


def _application(
    who: str,
    captured: Captured,
    values: Sequence[Any],
    rank: int | None,
    types: tuple[Type, ...],
    totals: int,
) -> _Application:
    """With a `rank` the procedure takes coordinates. The last `totals` operands stand for its first folds."""
    indices = rank or 0
    parameters = (*[S64] * indices, *types)
    count = len(parameters) - totals

    def arguments(builder: Builder, place: Place, extents: Extents, operands: Sequence[Staged]) -> Any:
        given = [
            *(place.coordinates(builder, extents) if rank else ()),
            *(x.read(builder, place) for x in operands),
        ]
        return given[:count], given[count:]

    def split(parts: Sequence[Any]) -> tuple[Extents, Value, Sequence[Staged]]:
        operands = parts[indices + 1 :]
        return (operands[0].extents if rank is None else tuple(parts[:indices])), parts[indices], operands

    def stage(*parts: Any) -> Staged:
        extents, procedure, operands = split(parts)
        # The elements get the type that they would have if they were stored, so that fusion changes no type.
        return views.converted(
            Staged(
                extents, lambda b, at: call_with_totals(b, procedure, *arguments(b, at, extents, operands))
            ),
            type_,
        )

    def stage_fold(*parts: Any) -> Staged:
        extents, procedure, operands = split(parts[:-1])

        def reach(builder: Builder, at: Extents) -> InnerFold:
            return next_fold(builder, procedure, *arguments(builder, Place(at), extents, operands))

        return lifted(extents, parts[-1].extents, combiner, reach)

    def stage_once(procedure: Value, steps: Staged) -> Staged:
        return hoisted(
            steps.extents,
            parameters,
            combiner,
            lambda b, given: next_fold(b, procedure, given[:count], given[count:]),
        )

    trial = Trial(who, captured, values)
    type_ = settled(
        trial.run(
            parameters, lambda b, *given: call_with_totals(b, trial.procedure, given[:count], given[count:])
        )
    )
    cost = max(trial.cost, len(types) - 1, 1)
    inputs: tuple[Input, ...] = (*[S64] * indices, captured)
    rule = Rule(who, type_, inputs, (Reach.SAME,) * len(types), stage, cost)
    fold = liftable(trial, parameters, count, rank is not None) if trial.cost >= measures.LOOP else None
    if fold is None:
        return _Application(rule)
    combiner = fold.combiner
    details, state = FoldDetails(combiner, lifted=True), combiner.algebra.state
    if fold.is_invariant:
        fold_rule = Rule(who, state, (captured,), (Reach.REPEATED,), stage_once, fold.cost, "fold", details)
    else:
        reach = (Reach.REPEATED,) * (len(types) + 1)
        fold_rule = Rule(who, state, inputs, reach, stage_fold, fold.cost, "fold", details)
    return _Application(rule, fold, fold_rule)


def _apply(
    procedure: object, captured: Captured, values: tuple[Any, ...], shape: Shape, operands: Sequence[Array]
) -> Array:
    """The procedure takes the operands' elements or, if there are none, coordinates."""
    who, rank = ("array-map", None) if operands else ("array-generate", len(shape))
    inputs, totals = values if rank is None else (*shape, *values), 0
    unlifted = None
    while True:
        key: Any = (captured, rank, totals)
        for operand in operands:
            if operand.shape != shape:
                raise SchemeError(
                    f"{who}: the shapes {spelled(shape)} and {spelled(operand.shape)} disagree",
                    hint="bring them to one shape, with array-slice, array-reshape or array-replicate",
                )
            key += (operand.type,)
        found = _applications.get(key)
        if found is None:
            require_procedure(who, procedure)
            if key in _irregular:
                raise Irregular(f"{who}: one thread cannot run the procedure")
            try:
                found = _applications[key] = _application(who, captured, values, rank, key[3:], totals)
            except NEEDS_FLATTENING:
                _irregular[key] = None
                raise
            found.rule.unlifted = unlifted
        if found.fold is None or not (folded := found.fold.extents_if_worthwhile(shape, values)):
            return delayed(found.rule, shape, inputs, operands)
        assert found.fold_rule
        steps = reshape(iota(prod(folded)), folded)
        if found.fold.is_invariant:
            total = delayed(found.fold_rule, (), values, (steps,))
            for extent in reversed(shape):
                total = replicate(total, 0, extent)
        else:
            total = delayed(found.fold_rule, shape, inputs, (*operands, steps))
        # If the one fold of all calls fails, then so does every element.
        unlifted = None if found.fold.is_invariant else found.rule
        operands = (*operands, total)
        totals += 1


def generate(shape: Shape, procedure: object) -> Array:
    check_size("array-generate", shape)
    return _apply(procedure, *take(procedure), shape, ())


def map_arrays(procedure: object, *arrays: Array) -> Array:
    captured, values = take(procedure)
    return _apply(procedure, captured, values, arrays[0].shape, arrays)
