"""Elementwise kernels."""

from __future__ import annotations

from schemecu.arrays.array import FewTurns
from schemecu.arrays.kernels.job import THREADS, Job, Kernel, pieces
from schemecu.arrays.kernels.program import Program, stays_in_line, width_for
from schemecu.arrays.staging.measures import HEAVY, LOOP

_WIDTH_WITH_LOOPS = 4


def _width(job: Job) -> int:
    unrolled = [rule for rule in job.expression.rules if isinstance(rule.details, FewTurns)]
    if unrolled and job.expression.cost - sum(rule.cost - rule.cost % LOOP for rule in unrolled) < HEAVY:
        return _WIDTH_WITH_LOOPS
    return width_for(job, job.root.type)


def _compile(job: Job, stays: bool) -> Kernel:
    program, root = Program(job, "size"), job.expression.root
    program.stays = stays
    source = program.source("source", program.staged[root], root, job.root.type)
    arguments = f"{program.scalar('size')}, {source}, {program.sink()}"
    return program.compile("map", f"map<{THREADS}, {job.once(_width)}>({arguments});")


def plan(job: Job) -> None:
    root = job.root
    stays = stays_in_line(job, root.shape, job.once(_width))
    job.launch((_compile, stays), pieces(root.size, THREADS * job.once(_width)), root.shape, root.size)
