"""Elementwise kernels."""

from __future__ import annotations

from collections.abc import Callable

from schemecu.arrays.array import Array
from schemecu.arrays.elements import storage_types
from schemecu.arrays.kernels.job import THREADS, Job, Kernel, Vectors, pieces
from schemecu.arrays.kernels.program import Program, width_for
from schemecu.device import current
from schemecu.launch.stubs import define


def _width(job: Job) -> int:
    return width_for(job, job.root.type)


def _compile(job: Job) -> Kernel:
    program, root = Program(job, "size"), job.expression.root
    source = program.source("source", program.staged[root], root, job.root.type)
    arguments = f"{program.scalar('size')}, {source}, {program.sink()}"
    return program.compile("map", f"map<{THREADS}, {job.once(_width)}, 1>({arguments});")


def _shortcut(job: Job, kernel: Kernel) -> Callable[[Array], Vectors | None]:
    """Does what a plan does, for this one rule over stored operands of any size, and looks nothing up.

    A loop that forces a small map at each turn spends its time here.
    """
    root, axes = job.root, [f"n{axis}" for axis in range(len(job.root.shape))]
    operands = [f"a{k}" for k in range(len(root.operands))]
    inputs = ""
    for name, operand in zip(operands, root.operands, strict=True):
        vectors = [f"{name}.vectors[{k}]" for k in range(len(storage_types(operand.type)))]
        inputs += "".join(f"{each}, " for each in (*axes, *vectors))
    given = f"({inputs}) + array.values" if root.values else f"({inputs})"
    leaves = storage_types(root.type)
    lines = [
        "def stub(array):",
        f"    [{', '.join(operands)}] = array.operands",
        f"    [{', '.join(axes)}] = shape = array.shape",
        f"    size = {' * '.join(axes) or 1}",
        f"    outputs = ({''.join(f'unfilled({leaf.tag}, size), ' for leaf in leaves)})",
        f"    blocks = -(-size // {THREADS * job.once(_width)})",
        f"    if kernel(blocks, {given}, outputs, shape, shape, size): return outputs",
    ]
    names = {"kernel": kernel, "unfilled": current.runtime().memory.unfilled_vector}
    return define(root.rule.who, lines, names | {leaf.tag: leaf for leaf in leaves})


def plan(job: Job) -> None:
    root = job.root
    job.launch((_compile,), pieces(root.size, THREADS * job.once(_width)), root.shape, root.size)
    is_direct = root.weight == 1 and len(job.arrays) == len(root.operands) + 1
    if is_direct and root.rule.who in ("array-map", "array-generate"):
        root.rule.shortcuts[len(root.shape)] = _shortcut(job, job.plan.steps[0][0])
