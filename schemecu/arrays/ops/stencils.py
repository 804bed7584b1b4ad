"""Stencils: by a skeleton if their offsets are fixed, and otherwise as a map that reads its neighbours."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from schemecu.arrays.array import Array, Reach, Rule
from schemecu.arrays.elements import common_type, element_type, holds
from schemecu.arrays.kernels.tiles import stencil_details
from schemecu.arrays.passes.placement import FLATTENED, Flattened, place
from schemecu.arrays.procedures import Trial, take, take_procedure
from schemecu.arrays.run.evaluation import delayed
from schemecu.arrays.staging import views
from schemecu.arrays.staging.neighbours import At, FixedStencil, stencilled
from schemecu.arrays.staging.places import Extents, Staged
from schemecu.caches import Cache
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Value
from schemecu.offload.shapes import CaptureShape
from schemecu.offload.types import Type, settled

# A stencil over narrower rows reads its neighbours through the cache, as most of a tile would be idle.
_NARROWEST_TILED = 32
_NEIGHBOUR_COST = 8
_READS = 16

_stencils: Cache[Hashable, Rule | Flattened] = Cache()


def _stencil_rule(
    captured: CaptureShape,
    values: Sequence[Any],
    edge: str | CaptureShape,
    element: Type,
    rank: int,
    is_wide: bool,
) -> Rule | Flattened:
    who = "array-stencil"
    trial = Trial(who, captured, values)
    offsets: dict[Extents, None] = {}

    def call(builder: Builder, neighbour: Value) -> Value:
        offsets.clear()
        return builder.call(trial.procedure, At(rank, lambda _, at: offsets.setdefault(at) or neighbour))

    if place(trial.run((element,), call)) is FLATTENED:
        return FLATTENED
    type_ = settled(trial.function.result_type)
    fixed = tuple(tuple(int(each.value) for each in at if isinstance(each, Const)) for at in offsets)
    is_fixed = not trial.unit.pinned and all(len(at) == rank for at in fixed)
    details = stencil_details(fixed, element, trial.cost) if is_wide and is_fixed else None

    def stage(procedure: Value, *parts: Any) -> Staged:
        source = parts[-1]
        boundary: Any = edge if isinstance(edge, str) else parts[0]
        plain = views.converted(stencilled(procedure, boundary, source, element), type_)
        return (
            FixedStencil(source.extents, plain.element, procedure, boundary, source, fixed)
            if details
            else plain
        )

    inputs = (captured,) if isinstance(edge, str) else (captured, edge)
    if details:
        reach = Reach.SOURCE if details.tile else Reach.REPEATED
        return Rule(who, type_, inputs, (reach,), stage, trial.cost, "stencil", details, reads=_READS)
    cost = trial.cost + _NEIGHBOUR_COST * len(offsets)
    return Rule(who, type_, inputs, (Reach.REPEATED,), stage, cost, reads=_READS)


def stencil(procedure: object, boundary: object, array: Array) -> Array | Flattened:
    """`boundary` is one of `BOUNDARY_RULES`, or the Scheme value of all that lies outside."""
    who, rank = "array-stencil", len(array.shape)
    captured, values = take_procedure(who, procedure)
    edge, edge_values = (boundary, ()) if isinstance(boundary, str) else take(boundary)
    is_held = isinstance(boundary, str) or (type(boundary) is int and holds(array.type, boundary))
    is_wide = rank == 1 or (rank > 1 and array.shape[-1] >= _NARROWEST_TILED and array.shape[-2] >= 4)
    key = (captured, edge, array.type, is_held, rank, is_wide)
    rule = _stencils.get(key)
    if rule is None:
        element = (
            array.type if is_held else settled(common_type(who, (array.type, element_type(who, boundary))))
        )
        rule = _stencils[key] = _stencil_rule(captured, values, edge, element, rank, is_wide)
    return rule if rule is FLATTENED else delayed(rule, array.shape, values + edge_values, (array,))
