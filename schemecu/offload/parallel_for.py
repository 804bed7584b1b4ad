"""The procedures that `parallel-for` expands into."""

from __future__ import annotations

from functools import lru_cache
from math import prod
from typing import Any

from schemecu.device import current
from schemecu.offload.capture import capture, matcher_of
from schemecu.offload.loop_bodies import IDENTITIES, LoopBody, Reduction
from schemecu.offload.loop_plans import LoopPlan
from schemecu.offload.shapes import Shape
from schemecu.values.atoms import UNSPECIFIED, symbol
from schemecu.values.data import MultipleValues
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numbers import REAL_TYPES
from schemecu.values.primitives import Primitives, primitive_name
from schemecu.values.scalars import S64

primitives = Primitives()

# What the macro passes in place of a step that is not given.
_NO_STEP = symbol("no step")
_FAR = 1 << 62
# Among a program's variables: the matcher and the launcher that each of its loops last used.
_LATEST = "__loops__"


@lru_cache(maxsize=1024)
def _plans(runtime: object, shape: Shape, stepped: tuple[bool, ...], reductions: object) -> list[LoopPlan]:
    """One for each set of sizes of local vectors."""
    return []


def _run(
    body: Any, inputs: tuple[int, ...], stepped: tuple[bool, ...], reductions: tuple[Reduction, ...] = ()
) -> Any:
    """Gives the totals of the reductions; None if `inputs` is empty, for a loop with no iterations."""
    shape, values = capture(body)
    plans = _plans(current.runtime(), shape, stepped, reductions)
    if not inputs:
        # It is still translated, so that what cannot run is refused the first time.
        if not plans:
            plans.append(LoopPlan(LoopBody(shape, values, stepped, reductions)))
        return None
    for plan in plans:
        if (totals := plan.run(*inputs, *values)) is not False:
            break
    else:
        plans.append(plan := LoopPlan(LoopBody(shape, values, stepped, reductions)))
        totals = plan.run(*inputs, *values)
    if not reductions:
        latest = body.__globals__.setdefault(_LATEST, {})
        latest[id(body.__code__)] = matcher_of(body, shape), plan.run
    return totals


@primitives.define("run-parallel-for")
def run_parallel_for(body: Any, *limits: Any) -> object:
    """Takes a start, an end and a step for each variable."""
    inputs, stepped = _iteration_space(*limits)
    try:
        match, run = body.__globals__[_LATEST][id(body.__code__)]
    except KeyError:
        pass
    else:
        values = match(body)
        if inputs and values is not None and run(*inputs, *values):
            return UNSPECIFIED
    _run(body, inputs, stepped)
    return UNSPECIFIED


@primitives.define("run-parallel-reduction")
def run_parallel_reduction(body: Any, count: int, *rest: Any) -> object:
    """Takes the name, operator and value of `count` variables, then the limits. Gives their new values."""
    names, operators, values = (rest[first : 3 * count : 3] for first in range(3))
    reductions = tuple(map(_reduction, names, operators, values))
    totals = _run(body, *_iteration_space(*rest[3 * count :]), reductions)
    if totals:
        values = tuple(map(_combined, operators, reductions, values, totals))
    return values[0] if count == 1 else MultipleValues(values)


def _combined(operator: Any, reduction: Reduction, before: Any, total: Any) -> Any:
    # The least and greatest s64 are the identities of max and min on the device alone.
    if type(total) is int and total == IDENTITIES[reduction.operator][0]:
        return before
    return operator(before, total)


def _reduction(variable: object, operator: object, before: object) -> Reduction:
    name = primitive_name(operator)
    if name is None or name not in IDENTITIES:
        raise SchemeError(
            f"parallel-for: cannot reduce {variable} with",
            operator,
            hint=f"use one of {', '.join(IDENTITIES)}; array-fold takes any associative procedure",
        )
    is_bitwise = IDENTITIES[name][1] is None
    if type(before) not in ((int,) if is_bitwise else REAL_TYPES):
        wanted = "an exact integer" if is_bitwise else "a real number"
        raise wrong_type(f"parallel-for: reduce {variable}", wanted, before)
    return Reduction(name, type(before) is float)


@lru_cache(maxsize=256, typed=True)
def _iteration_space(*limits: Any) -> tuple[tuple[int, ...], tuple[bool, ...]]:
    """Each variable's number of values, start and step, or none for an empty loop; and which have a step."""
    if len(limits) == 3 and limits[2] is _NO_STEP:
        # Limits that change at every call miss the cache, so the commonest form is kept quick.
        start, end, _ = limits
        if type(start) is type(end) is int and -_FAR // 2 < start < end < _FAR // 2:
            return (end - start, start, 1), (False,)
    inputs: list[int] = []
    for first in range(0, len(limits), 3):
        start, end, step = limits[first : first + 3]
        step = 1 if step is _NO_STEP else step
        for role, value in (("start", start), ("end", end), ("step", step)):
            if type(value) is not int or not S64.low <= value <= S64.high:
                raise wrong_type(f"parallel-for: the {role}", "an exact integer of 64 bits", value)
        if step == 0:
            raise SchemeError("parallel-for: the step is zero", hint="use a negative step to count down")
        inputs += max(-((start - end) // step), 0), start, step
    iterations = prod(inputs[::3])
    if iterations >= _FAR:
        raise SchemeError(f"parallel-for: {iterations} iterations are too many", hint="check its limits")
    return tuple(inputs) if iterations else (), tuple(step is not _NO_STEP for step in limits[2::3])
