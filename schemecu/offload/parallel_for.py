"""The procedures that `parallel-for` expands into."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Any

from schemecu.caches import MOST_ENTRIES, make_room
from schemecu.device import current
from schemecu.offload.capture import capture, matcher_of
from schemecu.offload.free_variables import free_in
from schemecu.offload.loop_bodies import Clauses
from schemecu.offload.loop_limits import NO_STEP, iteration_space
from schemecu.offload.loop_plans import LoopPlan
from schemecu.offload.reduction_words import MOST_WIDE_TERMS
from schemecu.offload.reductions import Reduction, reduction_of
from schemecu.offload.refusals import Refusal
from schemecu.offload.shapes import CaptureShape, Code
from schemecu.scheme import reflect
from schemecu.values.atoms import UNSPECIFIED
from schemecu.values.data import MultipleValues
from schemecu.values.primitives import Primitives

primitives = Primitives()

# Among a program's variables: for the code of each loop's body, what `LoopPlan.repeater` last gave.
# A reduction's key has its variables' types too, and its entry has the plan.
_REPEATS = "__loops__"


@lru_cache(MOST_ENTRIES)
def _plans(runtime: object, shape: CaptureShape, clauses: Clauses) -> list[LoopPlan]:
    """One for each set of sizes of local vectors."""
    return []


def _run(
    body: Any, limits: tuple[Any, ...], reductions: tuple[Reduction, ...], checked: object, outer: Any = None
) -> tuple[LoopPlan, Any]:
    """Gives the plan, and the words of its totals unless the loop is empty."""
    inputs = iteration_space(limits)
    stepped = tuple([step is not NO_STEP for step in limits[2::3]])
    is_long = bool(reductions) and prod(inputs[::3]) > MOST_WIDE_TERMS
    clauses = Clauses(stepped, reductions, checked is not None, is_long)
    shape, values = capture(body)
    plans = _plans(current.runtime(), shape, clauses)
    if not plans:
        # Even an empty loop is translated, so that what cannot run is refused the first time.
        _refuse_outer_reads(shape, outer)
        plans.append(LoopPlan(shape, values, clauses))
    if not inputs:
        return plans[0], None
    for plan in plans:
        if (totals := plan.run(*inputs, *values)) is not False:
            break
    else:
        plans.append(plan := LoopPlan(shape, values, clauses))
        totals = plan.run(*inputs, *values)
    repeat, repeats = plan.repeater(matcher_of(body, shape)), body.__globals__.setdefault(_REPEATS, {})
    make_room(repeats)
    if reductions:
        repeats[id(body.__code__), reductions] = repeat, plan
    else:
        repeats[id(body.__code__)] = repeat
    return plan, totals


def _refuse_outer_reads(shape: CaptureShape, outer: Any) -> None:
    """A procedure from outside the loop would see a reduced variable's first value at every iteration."""
    code = reflect.core_of(outer)
    reduced = free_in(code)[0] if code else ()
    for node in shape.nodes:
        if isinstance(node, Code) and (seen := [each for each, _ in node.variables if each in reduced]):
            reader = node.code.name or "a procedure"
            raise Refusal(
                f"parallel-for: {reader} reads {seen[0].name}, which the loop reduces",
                hint="for its value before the loop, copy that to another variable",
                position=node.code.position,
            )


@primitives.define("run-parallel-for")
def run_parallel_for(body: Any, checked: object, *limits: Any) -> object:
    """Takes a start, an end and a step for each variable."""
    try:
        repeat = body.__globals__[_REPEATS][id(body.__code__)]
    except KeyError:
        repeat = None
    if not (repeat and repeat(body, limits)):
        _run(body, limits, (), checked)
    return UNSPECIFIED


@primitives.define("run-parallel-reduction")
def run_parallel_reduction(body: Any, checked: object, outer: Any, count: int, *rest: Any) -> object:
    """Takes the name, operator and value of `count` variables, then the limits. Gives their new values.

    `outer` is a procedure whose free variables are those.
    """
    split = 3 * count
    operators, limits = rest[1:split:3], rest[split:]
    values: Sequence[Any] = rest[2:split:3]
    reductions = tuple(map(reduction_of, rest[:split:3], operators, values))
    repeat, plan = body.__globals__.get(_REPEATS, {}).get((id(body.__code__), reductions), (None, None))
    if not (totals := repeat and repeat(body, limits)):
        plan, totals = _run(body, limits, reductions, checked, outer)
    if totals:
        values = plan.body.values_after(operators, values, totals)
    return values[0] if count == 1 else MultipleValues(tuple(values))
