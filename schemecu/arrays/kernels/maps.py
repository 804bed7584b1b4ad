"""Elementwise kernels."""

from __future__ import annotations

from schemecu.arrays.array import Reach
from schemecu.arrays.kernels.job import THREADS, Job, Kernel, pieces
from schemecu.arrays.kernels.program import Program, width_for
from schemecu.values.scalars import S64


def _width(job: Job) -> int:
    return width_for(job, job.root.type)


def _compile(job: Job, stays: bool) -> Kernel:
    program, root = Program(job, "size"), job.expression.root
    program.stays = stays
    source = program.source("source", program.staged[root], root, job.root.type)
    arguments = f"{program.scalar('size')}, {source}, {program.sink()}"
    return program.compile("map", f"map<{THREADS}, {job.once(_width)}>({arguments});")


def plan(job: Job) -> None:
    root = job.root
    # Only code that uses coordinates gains by a kernel of its own for such shapes.
    is_indexed = any(
        (rule.cost and S64 in rule.inputs) or {*rule.reach} - {Reach.SAME} for rule in job.expression.rules
    )
    stays = is_indexed and len(root.shape) > 1 and root.shape[-1] % job.once(_width) == 0
    job.launch((_compile, stays), pieces(root.size, THREADS * job.once(_width)), root.shape, root.size)
