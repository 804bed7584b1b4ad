"""The procedures that `parallel-for` expands into."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Any

from schemecu.device import current
from schemecu.offload.capture import capture
from schemecu.offload.loop_plans import IDENTITIES, LoopPlan, Reduction
from schemecu.offload.shapes import Shape
from schemecu.offload.variants import sample_of
from schemecu.scheme.calls import call
from schemecu.values.atoms import UNSPECIFIED, symbol
from schemecu.values.data import MultipleValues, from_list
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numbers import REAL_TYPES
from schemecu.values.primitives import Primitives, primitive_name
from schemecu.values.scalars import S64

primitives = Primitives()

# What the macro passes in place of a step that is not given.
_NO_STEP = symbol("no step")
_FAR = 1 << 62


@lru_cache(maxsize=1024)
def _plans(runtime: object, shape: Shape, *form: Any) -> list[LoopPlan]:
    """One for each set of sizes of local vectors."""
    return []


def plan_for(
    shape: Shape, values: tuple[Any, ...], stepped: tuple[bool, ...], reductions: tuple[Reduction, ...]
) -> LoopPlan:
    known = _plans(current.opened or current.runtime(), shape, stepped, reductions)
    for plan in known:
        if not plan.mismatch or not eval(plan.mismatch, sample_of((*stepped * 3, *values))):
            return plan
    known.append(LoopPlan(shape, values, stepped, reductions))
    return known[-1]


@primitives.define("run-parallel-for")
def run_parallel_for(body: Any, start: Any, end: Any, step: Any = _NO_STEP, *others: Any) -> object:
    """Takes a start, an end and a step for each variable."""
    if step is _NO_STEP and not others and type(start) is type(end) is int and -_FAR < start < end < _FAR:
        shape, values = capture(body)
        plan_for(shape, values, (False,), ()).run_line(end - start, start, values)
    else:
        _run(body, (start, end, step, *others), ())
    return UNSPECIFIED


@primitives.define("run-parallel-reduction")
def run_parallel_reduction(body: Any, clauses: Any, *limits: Any) -> object:
    """Each clause is a list of a variable's name, operator and value. Gives the variables' new values."""
    triples = [from_list("reduce", clause) for clause in from_list("reduce", clauses)]
    totals = _run(body, limits, tuple(_reduction(*triple) for triple in triples))
    if totals:
        results = [
            call(operator, before, total)
            for (_, operator, before), total in zip(triples, totals, strict=True)
        ]
    else:
        results = [before for _, _, before in triples]
    return results[0] if len(results) == 1 else MultipleValues(tuple(results))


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
        raise wrong_type(
            f"parallel-for: reduce {variable}", "an exact integer" if is_bitwise else "a real number", before
        )
    return Reduction(name, type(before) is float)


def _run(body: Any, limits: Sequence[Any], reductions: tuple[Reduction, ...]) -> tuple[Any, ...]:
    bounds: list[int] = []
    for start, end, step in zip(limits[::3], limits[1::3], limits[2::3], strict=True):
        bounds += _bounds(start, end, 1 if step is _NO_STEP else step)
    iterations = prod(bounds[::3])
    if iterations >= _FAR:
        raise SchemeError(f"parallel-for: {iterations} iterations are too many", hint="check its limits")
    shape, values = capture(body)
    # Even a loop with no iterations is translated, so that what cannot run is refused the first time.
    plan = plan_for(shape, values, tuple(step is not _NO_STEP for step in limits[2::3]), reductions)
    return plan.run(bounds, values) if iterations else ()


def _bounds(start: Any, end: Any, step: Any) -> tuple[int, int, int]:
    """A variable's count, start and step."""
    for role, value in (("start", start), ("end", end), ("step", step)):
        if type(value) is not int or not S64.low <= value <= S64.high:
            raise wrong_type(f"parallel-for: the {role}", "an exact integer of 64 bits", value)
    if step == 0:
        raise SchemeError("parallel-for: the step is zero", hint="use a negative step to count down")
    return max(-((start - end) // step), 0), start, step
