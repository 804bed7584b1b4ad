"""Operations that call a procedure for each element: generate, map and stencil."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from schemecu.arrays.array import Array, Input, Reach, Rule, Shape, spelled
from schemecu.arrays.elements import common_type, element_type
from schemecu.arrays.evaluation import check_size, delayed
from schemecu.arrays.handover import NEEDS_FLATTENING, Irregular
from schemecu.arrays.kernels.folds import FoldDetails
from schemecu.arrays.kernels.tiles import TiledStencil, stencil_tile
from schemecu.arrays.lifting import Liftable, liftable
from schemecu.arrays.make import iota
from schemecu.arrays.procedures import Trial, require_procedure, take, take_procedure
from schemecu.arrays.shapes import replicate
from schemecu.arrays.staging import measures
from schemecu.arrays.staging.folds import InnerFold, call_with_totals, handed_over, hoisted, lifted, next_fold
from schemecu.arrays.staging.neighbours import At, stencilled
from schemecu.arrays.staging.places import Extents, Place, Staged
from schemecu.offload.builder import Builder
from schemecu.offload.capture import capture, freeze
from schemecu.offload.ir import Const, Value
from schemecu.offload.shapes import Shape as Captured
from schemecu.offload.types import Type, settled
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import S64, ScalarType

# A stencil over narrower rows reads its neighbours through the cache, as most of a tile would be idle.
_NARROWEST_TILED = 32
_NEIGHBOUR_COST = 8


@dataclass(frozen=True, slots=True)
class _Application:
    """The rule for a procedure and its argument types, and that for its first fold if it can be lifted."""

    rule: Rule
    fold: Liftable | None
    fold_rule: Rule | None


_applications: dict[Hashable, _Application] = {}
# The keys of the procedures that had to be flattened, which need not be tried again.
_irregular: set[Hashable] = set()
_stencils: dict[Hashable, Rule] = {}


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
        return Staged(
            extents, lambda b, at: call_with_totals(b, procedure, *arguments(b, at, extents, operands))
        )

    def stage_fold(*parts: Any) -> Staged:
        extents, procedure, operands = split(parts[:-1])

        def reach(builder: Builder, at: Extents) -> InnerFold:
            return next_fold(builder, procedure, *arguments(builder, Place(at), extents, operands))

        return lifted(extents, parts[-1].extents[0], reach)

    def stage_once(procedure: Value, steps: Staged) -> Staged:
        return hoisted(
            steps.extents[0],
            parameters,
            lambda b, given: next_fold(b, procedure, given[:count], given[count:]),
        )

    trial = Trial(who, captured, values)
    type_ = trial.run(
        parameters, lambda b, *given: call_with_totals(b, trial.procedure, given[:count], given[count:])
    )
    cost = max(trial.cost, len(types) - 1, 1)
    inputs: tuple[Input, ...] = (*[S64] * indices, captured)
    rule = Rule(
        who, settled(type_), inputs, (Reach.SAME,) * len(types), _settling(stage, settled(type_)), cost
    )
    fold = liftable(trial, parameters, count, rank is not None) if trial.cost >= measures.LOOP else None
    if fold is None:
        return _Application(rule, None, None)
    details = FoldDetails(lifted=True)
    if fold.is_invariant:
        fold_rule = Rule(
            who, fold.type, (captured,), (Reach.REPEATED,), stage_once, fold.cost, "fold", details
        )
    else:
        reach = (Reach.REPEATED,) * (len(types) + 1)
        fold_rule = Rule(who, fold.type, inputs, reach, stage_fold, fold.cost, "fold", details)
    return _Application(rule, fold, fold_rule)


def _settling(stage: Any, type_: Type) -> Any:
    """Gives elements the type that they would have if they were stored, so that fusion changes no type."""

    def typed(*parts: Any) -> Staged:
        inner = stage(*parts)
        return Staged(
            inner.extents, lambda b, place: b.convert(inner.element(b, place), type_, checked=False)
        )

    return typed


def apply(who: str, procedure: object, shape: Shape, rank: int | None, operands: Sequence[Array]) -> Array:
    """With a `rank` the procedure takes coordinates, and otherwise the operands' elements."""
    captured, values = capture(procedure)
    if values:
        values = freeze(values)
    inputs, totals = values if rank is None else (*shape, *values), 0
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
                _irregular.add(key)
                raise
        if found.fold is None or not (length := found.fold.length_if_worthwhile(shape, values)):
            return delayed(found.rule, shape, inputs, operands)
        assert found.fold_rule
        if found.fold.is_invariant:
            total = delayed(found.fold_rule, (), values, (iota(length),))
            for extent in reversed(shape):
                total = replicate(total, 0, extent)
        else:
            total = delayed(found.fold_rule, shape, inputs, (*operands, iota(length)))
        operands = (*operands, total)
        totals += 1


def generate(shape: Shape, procedure: object) -> Array:
    check_size("array-generate", shape)
    return apply("array-generate", procedure, shape, len(shape), ())


def map_arrays(procedure: object, *arrays: Array) -> Array:
    return apply("array-map", procedure, arrays[0].shape, None, arrays)


def _stencil_rule(
    captured: Captured, values: Sequence[Any], edge: str | Captured, element: Type, rank: int, is_wide: bool
) -> Rule:
    who = "array-stencil"
    trial = Trial(who, captured, values)
    offsets: dict[Extents, None] = {}

    def call(builder: Builder, neighbour: Value) -> Value:
        offsets.clear()
        return builder.call(trial.procedure, At(rank, lambda _, at: offsets.setdefault(at) or neighbour))

    type_ = settled(trial.run((element,), call))
    fixed = tuple(tuple(int(each.value) for each in at if isinstance(each, Const)) for at in offsets)
    is_fixed = not trial.unit.pinned and all(len(at) == rank for at in fixed)
    tile = stencil_tile(fixed, element, trial.cost) if is_wide and is_fixed else None

    def stage(procedure: Value, *parts: Any) -> Staged:
        source = parts[-1]
        boundary: Any = edge if isinstance(edge, str) else parts[0]
        if tile:
            return TiledStencil(source.extents, handed_over, procedure, boundary, source)
        return stencilled(procedure, boundary, source, element)

    inputs = (captured,) if isinstance(edge, str) else (captured, edge)
    if tile:
        return Rule(who, type_, inputs, (Reach.SOURCE,), stage, trial.cost, "stencil", tile)
    return Rule(
        who,
        type_,
        inputs,
        (Reach.REPEATED,),
        _settling(stage, type_),
        trial.cost + _NEIGHBOUR_COST * len(offsets),
    )


def stencil(procedure: object, boundary: object, array: Array) -> Array:
    """`boundary` is one of `BOUNDARY_RULES`, or the Scheme value of all that lies outside."""
    who, element = "array-stencil", array.type
    captured, values = take_procedure(who, procedure)
    edge: str | Captured
    if isinstance(boundary, str):
        edge, edge_values = boundary, ()
    else:
        fits = isinstance(element, ScalarType) and element.is_integer and type(boundary) is int
        if not (fits and element.low <= boundary <= element.high):  # type: ignore[union-attr, operator]
            element = settled(common_type(who, (element, element_type(who, boundary))))
        edge, edge_values = take(boundary)
    rank = len(array.shape)
    is_wide = rank == 1 or (rank > 1 and array.shape[-1] >= _NARROWEST_TILED and array.shape[-2] >= 4)
    key = (captured, edge, element, rank, is_wide)
    if key not in _stencils:
        _stencils[key] = _stencil_rule(captured, values, edge, element, rank, is_wide)
    return delayed(_stencils[key], array.shape, (*values, *edge_values), (array,))
