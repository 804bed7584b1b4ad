"""All the passes of the array compiler, in order. This file runs those on the host's graph.

An operation's procedure goes through these when the operation is called:

    specialising  Scheme -> IR for one call, with array statements               procedures
    placement     that IR -> a thread for each call, or flattened                passes.placement
    lifting       folds in it -> arrays of their own, if their sizes say so      ops.lifting, ops.lifted_folds

One that stays in its thread is now a node of a graph, which `passes.cuts` keeps short. Reading an array takes
the graph behind it through:

    siblings      folds down the columns of arrays of one shape -> one fold      passes.siblings
    fusion        a graph -> producers to store first, and one kernel's arrays   passes.fusion
    by-products   those producers -> the ones that the kernel stores as it goes  passes.by_products
    planning      one kernel's arrays -> a skeleton, its geometry and its text   kernels

Each producer goes through those in turn, which gives the order of the launches:

    (array-map / e (along (array-sum e)))   ->   1. store e    2. store its sum    3. compute the root

They work on a copy of the graph and launch nothing, so all the kernels of a graph compile side by side.
A procedure that is flattened goes through these instead:

    tracing       Scheme -> functions of lanes, with array statements on tables  tracing
    rows          one over rows of one shape -> nodes of a graph, if it can be   nested.regular_rows
    ordering      a function's statements -> stages, with its calls together     nested.ordering
    flattening    those -> steps, each with the slices that its kernel runs      nested.flatten

Every kernel's functions then take the road of `offload`: range analysis and rendering. SCHEMECU_PRINT_IR=1
prints the IR between passes, and SCHEMECU_VERIFY_IR=1 verifies it. `listing` makes IR of a graph.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, NamedTuple

from schemecu.arrays.array import Array
from schemecu.arrays.elements import storage_types
from schemecu.arrays.kernels import compaction, folds, maps, rows, scans, scatters, tiles
from schemecu.arrays.kernels.expression import expression_of
from schemecu.arrays.kernels.job import Job, LaunchPlan
from schemecu.arrays.passes import fusion
from schemecu.arrays.passes.by_products import to_store_with, together
from schemecu.arrays.passes.listing import inspect
from schemecu.arrays.passes.siblings import joint, siblings_behind
from schemecu.caches import Cache
from schemecu.values.numeric_vectors import VECTOR_CLASSES

_SKELETONS: dict[str | None, Callable[[Job], None]] = {
    "fold": folds.plan,
    "scan": scans.plan,
    "filter": compaction.plan,
    "scatter": scatters.plan,
    "stencil": tiles.plan_stencil,
    None: tiles.plan_transpose,
}

_plans: Cache[tuple[Any, ...], LaunchPlan] = Cache()


class Step(NamedTuple):
    """Computes some `nodes` of an outline from its `parts`, which are all the nodes in its kernel.

    The `plan` gives the vectors of each node in turn. Without one, the only node takes launches of its own.
    Those may store other nodes, so no step follows it.
    """

    nodes: tuple[int, ...]
    plan: LaunchPlan | None
    parts: tuple[int, ...]


def job_for(outline: fusion.Outline) -> Job:
    """For one kernel's worth of arrays."""
    job = Job(expression_of(outline.key), outline.inputs, list(outline.indices))
    anchor = job.expression.anchor
    if anchor is None:
        (rows.plan if job.expression.row_folds else maps.plan)(job)
    else:
        _SKELETONS[job.expression.rules[anchor].skeleton](job)
    return job


def steps_for(outline: fusion.Outline, room: int, by_rows: bool) -> list[Step]:
    """No shared producer of over `room` bytes is stored. With `by_rows`, the root may work by rows."""
    nodes: dict[Array, int] = {}
    copies: list[Array] = []
    for array in outline.indices:
        copies.append(twin := copy(array))
        twin.operands = [copies[outline.indices[operand]] for operand in array.operands]
        nodes[twin] = len(nodes)
    steps: list[Step] = []
    inspect("lifting", copies[-1])
    _add_steps(copies[-1], nodes, steps, room, by_rows)
    return steps


def _add_steps(
    array: Array,
    nodes: dict[Array, int],
    steps: list[Step],
    room: int,
    by_rows: bool,
    others: Sequence[Array] = (),
) -> bool:
    """Says whether more steps may follow. The `others` are to be stored too, sooner or later."""
    if array.rule.skeleton == "host":
        steps.append(Step((nodes[array],), None, ()))
        return False
    while by_rows and (folds := siblings_behind(array)):
        inspect("siblings", one := joint(folds))
        if not _add_kernel(one, folds, nodes, steps, room, False):
            return False
    return _add_kernel(array, [array], nodes, steps, room, by_rows, others)


def _add_kernel(
    array: Array,
    made: list[Array],
    nodes: dict[Array, int],
    steps: list[Step],
    room: int,
    by_rows: bool,
    others: Sequence[Array] = (),
) -> bool:
    """For an array that stands for the nodes that are `made`."""
    kept: list[Array] = []
    while array.weight > 1:
        kept, apart = to_store_with(array, room, by_rows, others)
        if not apart:
            break
        for producer in reversed(apart):
            if producer.vectors is None and not _add_steps(
                producer, nodes, steps, fusion.usual_room(), True, apart
            ):
                return False
    inspect("by-products" if kept else "fusion", root := together([*kept, array]) if kept else array)
    kernel = fusion.Outline(root)
    signature = tuple(kernel.signature)
    if signature not in _plans:
        _plans[signature] = job_for(kernel).plan
    parts = tuple(nodes[part] for part in (*list(kernel.indices)[:-1], *([] if kept else made)))
    steps.append(Step(tuple(nodes[each] for each in (*kept, *made)), _plans[signature], parts))
    for each in (*kept, *made):
        each.store(tuple(VECTOR_CLASSES[leaf](each.size, None) for leaf in storage_types(each.type)))
    return True
