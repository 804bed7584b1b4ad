"""Operations that call a procedure for each element: generate and map."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from schemecu.arrays.array import Array, Input, Reach, Rule, Shape
from schemecu.arrays.contexts import call_site, host
from schemecu.arrays.ops.deferring import (
    OutOfStep,
    Reading,
    reading_of,
    reading_operands,
    unread,
    with_operands,
)
from schemecu.arrays.ops.lifted_folds import Lifter
from schemecu.arrays.ops.lifting import Calls, Liftable, liftable
from schemecu.arrays.passes.placement import FLATTENED, Flattened, place, regular
from schemecu.arrays.procedures import Trial, require_procedure, take
from schemecu.arrays.run.evaluation import delayed
from schemecu.arrays.staging import measures, views
from schemecu.arrays.staging.places import Place, Staged
from schemecu.caches import Cache
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.ranges.analysis import analyse
from schemecu.offload.ranges.assumptions import Assumptions
from schemecu.offload.render.usage import Usage
from schemecu.offload.shapes import CaptureShape
from schemecu.offload.types import settled
from schemecu.values.position import Position
from schemecu.values.scalars import S64


@dataclass(frozen=True, slots=True)
class _Application:
    """The rule for a procedure and its argument types, and what lifts its next fold, if anything can.

    It `needs_site` if it can fail outside the user's code, as a bare `*` can. Then each site has a rule.
    """

    rule: Rule
    reading: Reading
    lifter: Lifter | None
    needs_site: bool


_GENERATE = host("array-generate")
_applications: Cache[Hashable, _Application | Flattened] = Cache()


def _fails_without_position(trial: Trial) -> bool:
    def lacks_position(statement: ir.Statement) -> bool:
        site = statement.site if isinstance(statement, ir.Check) else getattr(statement, "overflow", None)
        return bool(site and not site.position)

    if not any(map(lacks_position, ir.walk(trial.function.body))):
        return False
    return any(map(lacks_position, Usage(trial.function, analyse(trial.unit, Assumptions())).checks))


def _application(
    calls: Calls, values: Sequence[Any], site: Position | None = None
) -> _Application | Flattened:
    who, rank, types, indices = calls.who, calls.rank, calls.types, calls.rank or 0

    def stage(*parts: Any) -> Staged:
        procedure, *operands = parts[indices:]
        extents = operands[0].extents if rank is None else tuple(parts[:indices])

        def element(builder: Builder, here: Place) -> Value:
            at = here.coordinates(builder, extents) if rank else ()
            given = [*at, *(each.read(builder, here) for each in operands[calls.deferred :])]
            with builder.at(site):
                return calls.call(builder, procedure, given)

        staged = reading_operands(
            Staged(extents, element), procedure, operands[: calls.deferred], readings[-1]
        )
        # The elements get the type that they would have if they were stored, so that fusion changes no type.
        return views.converted(staged, type_)

    def find_reading(builder: Builder, *given: Value) -> None:
        at, emit = (
            tuple(map(builder.scalar, given[:indices])),
            partial(calls.call, builder, trial.procedure, given),
        )
        readings.append(reading_of(builder, trial.procedure, calls.deferred, at, emit, is_term=False))

    trial, readings = Trial(who, calls.captured, values), [Reading()]
    if place(trial.run(calls.parameters, lambda b, *x: calls.call(b, trial.procedure, x))) is FLATTENED:
        return FLATTENED
    type_, needs_site = settled(trial.function.result_type), not site and _fails_without_position(trial)
    if calls.deferred:
        trial.unit.function("reading", calls.parameters, find_reading)
    cost = max(trial.cost, len(types) - 1, 1)
    inputs: tuple[Input, ...] = (*[S64] * indices, calls.captured)
    reach, axes = readings[-1].reach + (Reach.SAME,) * len(types), readings[-1].axes + (None,) * len(types)
    turns = measures.turns(trial.function, range(indices - 1), indices - 1)
    selects = None in readings[-1].axes
    rule = Rule(who, type_, inputs, reach, stage, cost, axes=axes, turns=turns, selects=selects)
    fold = liftable(trial, calls) if trial.cost >= measures.LOOP else None
    lifter = Lifter(calls, fold, try_generate) if fold else None
    return _Application(rule, readings[-1], lifter, needs_site)


def _apply(
    procedure: object,
    shape: Shape,
    operands: Sequence[Array],
    captured: CaptureShape,
    values: tuple[Any, ...],
    deferred: Sequence[Array] = (),
) -> Array | OutOfStep | Flattened:
    """The procedure takes the operands' elements or, if there are none, coordinates."""
    who, rank = ("array-map", None) if operands else ("array-generate", len(shape))
    inputs = values if operands else shape + values
    earlier: tuple[Liftable, ...] = ()
    unlifted = site = None
    while True:
        key: Any = (captured, rank, len(earlier), len(deferred))
        for operand in operands:
            key += (operand.type,)
        found = _applications.get(key if site is None else (key, site))
        if found is None:
            require_procedure(who, procedure)
            calls = Calls(who, captured, rank, key[4:], earlier, len(deferred))
            found = _applications[key if site is None else (key, site)] = _application(calls, values, site)
            if found is not FLATTENED:
                found.rule.unlifted = unlifted
        if found is FLATTENED:
            return found
        if found.needs_site:
            site = call_site()
            continue
        every = (*deferred, *operands) if deferred else operands
        lifter = found.lifter and found.lifter.chosen(shape, values)
        if lifter is None or not (total := lifter.totals(shape, values, every)):
            strays = deferred and (
                found.reading.out_of_step(deferred, shape)
                or unread([found.reading, *(fold.reading for fold in earlier)])
            )
            rule = lifter.left_in(found.rule, shape, values) if lifter else found.rule
            return strays if isinstance(strays, OutOfStep) else delayed(rule, shape, inputs, every)
        if not isinstance(total, Array):
            return total
        # If the one fold of all calls fails, then so does every element.
        unlifted = None if lifter.fold.is_invariant else found.rule
        operands = (*operands, total)
        earlier += (lifter.fold,)


def try_generate(shape: Shape, procedure: object) -> Array | Flattened:
    _GENERATE.check_size(shape)
    return with_operands(procedure, shape, partial(_apply, procedure, shape, ()))


def try_map(procedure: object, arrays: Sequence[Array]) -> Array | Flattened:
    """They have one shape."""
    captured, values = take(procedure)
    return _apply(procedure, arrays[0].shape, arrays, captured, values)  # type: ignore[return-value]


def generate(shape: Shape, procedure: object) -> Array:
    """For a procedure that one thread can run."""
    return regular(try_generate(shape, procedure))


def map_arrays(procedure: object, *arrays: Array) -> Array:
    """For a procedure that one thread can run."""
    return regular(try_map(procedure, arrays))
