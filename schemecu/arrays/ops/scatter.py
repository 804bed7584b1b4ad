"""Scatters. Threads update a place in any order, and the result must be the left-to-right one. An operator

that is associative and commutes    runs as it is, with sums of floats kept wide
that just takes the new value       finds the last position for each place, and gathers
of any other kind                   is flattened, to sort the values by place and fold each place's
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from schemecu.arrays.array import Array, Input, Reach, Rule
from schemecu.arrays.contexts import call_site
from schemecu.arrays.kernels.job import Vectors
from schemecu.arrays.kernels.scatters import Scatter, ScatterDetails
from schemecu.arrays.operators.algebra import any_value
from schemecu.arrays.operators.combiners import Combiner, scattering
from schemecu.arrays.ops import make, maps, shapes
from schemecu.arrays.passes.placement import FLATTENED, Flattened, place_operator, regular
from schemecu.arrays.procedures import Native, Trial, take_procedure
from schemecu.arrays.run.evaluation import compute, delayed, execute, force, postponed
from schemecu.arrays.staging import views
from schemecu.arrays.staging.folds import handed_over
from schemecu.arrays.staging.places import Place, Staged, calculate
from schemecu.caches import Cache
from schemecu.device import current
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.shapes import CaptureShape
from schemecu.offload.types import Type
from schemecu.scheme.builtins import arithmetic
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import S64

_WHO = "array-scatter"
_MAX = arithmetic.primitives["max"]


@dataclass(frozen=True)
class _Rules:
    """`start` makes accumulators of the base, and `finish` elements of what `scatter` leaves in them."""

    combiner: Combiner
    start: Rule
    scatter: Rule
    finish: Rule


@dataclass(frozen=True)
class _Way:
    """Without `rules`, the order of the updates matters."""

    rules: _Rules | None
    replaces: bool


_ways: Cache[Hashable, _Way] = Cache()


def _conversion(type_: Type, convert: Callable[[Builder, Value], Value]) -> Rule:
    return Rule(_WHO, type_, (), (Reach.SAME,), lambda source: views.mapped(source, convert), cost=1)


def _rules(combiner: Combiner, captured: CaptureShape, rank: int, cost: int) -> _Rules:
    def stage(operator: Value, *parts: Any) -> Staged:
        extents, (indices, values) = parts[:rank], parts[rank:]

        def target(builder: Builder, place: Place) -> Value:
            """One more than the flat index, so that the 0 that a failed check returns is no index."""
            flat = views.scatter_target(builder, combiner.position, extents, indices, place)
            return calculate(builder, "+", flat, 1)

        return Scatter(
            extents,
            handed_over,
            Staged(indices.extents, target),
            views.mapped(values, lambda builder, x: combiner.term(builder, operator, x)),
            lambda builder, x, y: combiner.combine(builder, operator, x, y),
        )

    inputs: tuple[Input, ...] = (captured, *[S64] * rank)
    type_, reach = combiner.accumulator, (Reach.SOURCE, Reach.SOURCE)
    return _Rules(
        combiner,
        _conversion(type_, combiner.start),
        Rule(_WHO, type_, inputs, reach, stage, cost, "scatter", ScatterDetails(combiner)),
        _conversion(combiner.algebra.state, combiner.finish),
    )


def _way(operator: object, base: Array, values: Array) -> tuple[_Way, tuple[Any, ...]]:
    """With the values that the operator has captured."""
    captured, captured_values = take_procedure(_WHO, operator)
    site, rank = call_site(), len(base.shape)
    key = (captured, base.type, values.type, rank, site)
    if key not in _ways:
        trial = Trial(_WHO, captured, captured_values)
        algebra = place_operator(trial, lambda b: any_value(b, base.type), values.type, commutes=True)
        if algebra is not FLATTENED and (kind := scattering(algebra)):
            _ways[key] = _Way(_rules(kind(_WHO, algebra, site), captured, rank, trial.cost), False)
        else:
            _ways[key] = _Way(None, algebra is not FLATTENED and algebra.replaces)
    return _ways[key], captured_values


def _scattered(rule: Rule, inputs: tuple[Any, ...], base: Array, indices: Array, values: Array) -> Vectors:
    if base.vectors is None and base.uses == 1 and base.rule.skeleton != "host":
        outputs = compute(base)
    else:
        outputs = tuple(map(current.runtime().memory.snapshot, force(base)))
    # The operands have counted this use already.
    scatter = Array(rule, base.shape, inputs, ())
    scatter.operands, scatter.weight = (indices, values), 1 + indices.weight + values.weight
    return execute(scatter, lambda plan, given: plan.run(given, outputs))


def _converted(array: Array, rule: Rule) -> Array:
    return array if array.type == rule.type else delayed(rule, array.shape, (), (array,))


def _in_any_order(
    rules: _Rules, captured: tuple[Any, ...], base: Array, indices: Array, values: Array
) -> Array:
    if not values.size:
        return shapes.convert(base, rules.finish.type)
    for extent in base.shape[1:]:
        indices = shapes.replicate(indices, len(indices.shape), extent)
    work = rules.scatter, (*captured, *base.shape)
    start = _converted(base, rules.start)
    totals = postponed(_WHO, start.type, base.shape, _scattered, work, start, indices, values)
    return _converted(totals, rules.finish)


def _latest(builder: Builder, values: Staged, old: Value, position: Scalar) -> Value:
    return builder.branch(
        calculate(builder, "<", position, 0), lambda: old, lambda: values.read(builder, Place(None, position))
    )


def _replaced(base: Array, indices: Array, values: Array) -> Array:
    positions = shapes.reshape(make.iota(values.size), values.shape)
    last = regular(scatter(_MAX, make.fill(base.shape, -1), indices, positions))
    return maps.map_arrays(Native(_latest, values), base, last)


def scatter(operator: object, base: Array, indices: Array, values: Array) -> Array | Flattened:
    """Each value, or for a higher rank each row of values, is combined into the base at its index."""
    way, captured = _way(operator, base, values)
    if values.size and not base.size:
        raise SchemeError(f"{_WHO}: every index is out of range for length 0")
    if way.rules:
        return _in_any_order(way.rules, captured, base, indices, values)
    return _replaced(base, indices, values) if way.replaces else FLATTENED
