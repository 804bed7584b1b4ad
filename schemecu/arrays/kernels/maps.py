"""Elementwise kernels."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice

from schemecu.arrays.array import Array
from schemecu.arrays.elements import storage_types
from schemecu.arrays.kernels.job import THREADS, Job, Kernel, pieces
from schemecu.arrays.kernels.linking import Launching
from schemecu.arrays.kernels.program import Program, width_for
from schemecu.device import current


def _width(job: Job) -> int:
    return width_for(job, job.root.type)


def _compile(job: Job) -> Kernel:
    program, root = Program(job, "size"), job.expression.root
    source = program.source("source", program.staged[root], root, job.root.type)
    arguments = f"{program.scalar('size')}, {source}, {program.sink()}"
    launching = program.load("map", f"map<{THREADS}, {job.once(_width)}>({arguments});")
    *operands, array = job.arrays
    is_direct = list(array.operands) == operands and array.weight == 1
    if is_direct and array.rule.who in ("array-map", "array-generate"):
        array.rule.shortcut = _shortcut(job, launching, array.rule.shortcut)
    return launching.kernel()


def _shortcut(
    job: Job, launching: Launching, other: Callable[[Array], bool] | None
) -> Callable[[Array], bool]:
    """Does what a plan and `Array.store` do, for one rule over stored operands of any size, with no look-up.

    A loop that forces a small map at each turn spends its time here. It leaves other ranks to `other`.
    """
    root, inputs, runtime = job.root, iter(launching.inputs), current.runtime()
    rank, leaves = len(root.shape), storage_types(root.type)

    def targets(count: int) -> str:
        return f"[{', '.join(islice(inputs, count))}]"

    before = [
        "shape = source_shape = array.shape",
        f"if len(shape) != {rank} or runtime.recording: return {'other(array)' if other else False}",
        f"[{', '.join(f'a{k}' for k in range(len(root.operands)))}] = array.operands",
    ]
    for k, operand in enumerate(root.operands):
        before += [f"{targets(rank)} = shape", f"{targets(len(storage_types(operand.type)))} = a{k}.vectors"]
    before += [f"{targets(len(root.values))} = array.values"] if root.values else []
    before += [
        f"size = {' * '.join(f'shape[{axis}]' for axis in range(rank)) or 1}",
        f"outputs = ({''.join(f'unfilled({leaf.tag}, size), ' for leaf in leaves)})",
        f"blocks = -(-size // {THREADS * job.once(_width)})",
    ]
    after = ["array.vectors, array.weight = outputs, 0", "array.operands = array.values = ()"]
    names = {"runtime": runtime, "unfilled": runtime.memory.unfilled_vector, "other": other}
    return launching.stub("array", before, after, **names, **{leaf.tag: leaf for leaf in leaves})


def plan(job: Job) -> None:
    root = job.root
    job.launch((_compile,), pieces(root.size, THREADS * job.once(_width)), root.shape, root.size)
