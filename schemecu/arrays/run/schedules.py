"""A schedule: the steps for one signature, as a Python function that also recognises such a graph.

    def stub(a2, way):
        if a2.shape != s2: return None
        [a1] = a2.operands
        if a1.vectors is not None or a1.rule is not r1 or a1.shape != s1 or a1.uses != 2: return None
        ...
        x1 = run1((*s0, *x0, *v1))
        a1.store(x1)
        return way(p2, (*s1, *x1, *v2))

A loop over small arrays spends its time here, so the root's rule keeps its last few schedules to be tried
first. Like `way`, a schedule gives None if it has not computed the root.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

from schemecu.arrays.array import Array, GraphSchedule
from schemecu.arrays.elements import storage_types
from schemecu.arrays.kernels.job import LaunchPlan
from schemecu.arrays.passes import fusion
from schemecu.arrays.passes.pipeline import Step, job_for, steps_for
from schemecu.caches import Cache
from schemecu.launch.stubs import define

_MOST_AT_HAND = 4

_schedules: Cache[tuple[Any, ...], GraphSchedule] = Cache()


def schedule_of(root: Array, room: int | None, force: Callable[[Array], object]) -> GraphSchedule:
    """With a `room`, the schedule is a makeshift, and is not kept. `force` is for the steps with no plan."""
    outline = fusion.Outline(root)
    if room is not None:
        return _generated(list(outline.indices), steps_for(outline, room, by_rows=room > 0), force)
    signature = tuple(outline.signature)
    if signature not in _schedules:
        steps = steps_for(outline, fusion.usual_room(), by_rows=True)
        _schedules[signature] = _generated(list(outline.indices), steps, force)
    found = _schedules[signature]
    root.rule.schedules = tuple(dict.fromkeys([found, *root.rule.schedules]))[:_MOST_AT_HAND]
    return found


def _compiled_again(
    array: Array, plan: LaunchPlan, parts: int, way: Callable[[LaunchPlan, Sequence[Any]], Any]
) -> Any:
    """For a plan that was compiled for other captured sizes.

    It takes over the new kernels, unless one array stands for several of its `parts`.
    """
    job = job_for(fusion.Outline(array))
    result = job.run(way)
    if len(job.arrays) == parts:
        plan.set_launches(job.plan.launches)
    return result


def _guard(arrays: Sequence[Array], names: dict[str, Any]) -> list[str]:
    """Tests all that is in the signature, and leaves each node in a variable with its values or vectors."""
    numbers = {array: number for number, array in enumerate(arrays)}
    lines, named = [], {len(arrays) - 1}
    for k, array in reversed(list(enumerate(arrays))):
        names[f"s{k}"], names[f"r{k}"], names[f"t{k}"] = array.shape, array.rule, array.type
        tests = [f"a{k}.shape != s{k}"]
        if array.vectors is not None:
            tests += [f"(x{k} := a{k}.vectors) is None", f"a{k}.type != t{k}"]
        elif array is not arrays[-1]:
            uses = f"!= {array.uses}" if array.uses < fusion.MANY_USES else f"< {fusion.MANY_USES}"
            tests += [f"a{k}.vectors is not None", f"a{k}.rule is not r{k}", f"a{k}.uses {uses}"]
        if array.rule.skeleton == "host" and array.vectors is None:
            tests.append(f"len(a{k}.operands) != {len(array.operands)}")
        lines.append(f"if {' or '.join(tests)}: return None")
        for position, number in enumerate(numbers[operand] for operand in array.operands):
            operand = f"a{k}.operands[{position}]"
            lines.append(
                f"if {operand} is not a{number}: return None" if number in named else f"a{number} = {operand}"
            )
            named.add(number)
        lines += [f"v{k} = a{k}.values"] * (array.vectors is None)
    return lines


def _generated(
    arrays: Sequence[Array], steps: Sequence[Step], force: Callable[[Array], object]
) -> GraphSchedule:
    root = len(arrays) - 1
    names: dict[str, Any] = {"force": force, "again": _compiled_again, "run": LaunchPlan.run}
    lines = _guard(arrays, names)
    stored = {k for k, array in enumerate(arrays) if array.vectors is not None}
    last_steps = {part: step for step in steps for part in (*step.parts, *step.nodes)}
    for step in steps:
        k = step.nodes[-1]
        if step.plan is None:
            held = [f"{'x' if j in stored else 'v'}{j}" for j in range(root + 1)] + [
                f"a{j}" for j in range(root) if j != k
            ]
            lines += [f"{' = '.join(held)} = None", f"force(a{k})"]
            break
        names[f"p{k}"] = step.plan
        inputs = f"({''.join(f'*s{j}, *x{j}, ' if j in stored else f'*v{j}, ' for j in step.parts)})"
        way, made = "way" if k == root else "run", [j for j in step.nodes if j != root]
        lines.append(f"x{k} = {way}(p{k}, {inputs})")
        if len(step.nodes) == 1:
            lines.append(f"if x{k} is None: x{k} = again(a{k}, p{k}, {len(step.parts)}, {way})")
        else:
            # If the plan turns the inputs down, the others get kernels of their own.
            lines += [f"if x{k} is None:", *(f"    force(a{j})" for j in step.nodes[:-1]), "    return None"]
            ends = [0, *accumulate(len(storage_types(arrays[j].type)) for j in step.nodes)]
            lines += [f"x{j} = x{k}[{a}:{b}]" for j, a, b in zip(step.nodes, ends, ends[1:], strict=False)]
        lines += [f"a{j}.store(x{j})" for j in made]
        if k == root:
            lines.append(f"return x{k}")
            break
        stored.update(made)
        # What no later step reads may be freed.
        spent = [f"a{j} = {'x' if j in stored else 'v'}{j}" for j in step.parts if last_steps[j] is step]
        lines.append(f"{' = '.join([*(f'v{j}' for j in made), *spent])} = None")
    return define("schedule", [f"def stub(a{root}, way):", *(f"    {line}" for line in lines)], names)
