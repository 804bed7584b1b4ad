"""Elementwise kernels."""

from __future__ import annotations

from schemecu.arrays.kernels.job import THREADS, Job, Kernel, Vectors, allocate
from schemecu.arrays.kernels.program import Program, width_for


def _width(job: Job) -> int:
    return width_for(job, job.root.type)


def _compile(job: Job) -> Kernel:
    program, root = Program(job, "size"), job.expression.root
    source = program.source("source", program.staged[root], root, job.root.type)
    call = f"skeleton::map<{THREADS}, {job.once(_width)}, 1>({program.scalar('size')}, {source}, {program.sink()});"
    return program.compile("map", call)


def run(job: Job) -> Vectors:
    root = job.root
    size = root.size
    outputs = allocate(root.type, size)
    job.launch((_compile,), -(-size // (THREADS * job.once(_width))), outputs, root.shape, size)
    return outputs
