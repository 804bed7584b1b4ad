"""Launches a skeleton of a fold or a scan: `call(sizes..., source, operator, initial, sink)`."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from schemecu.arrays.array import Shape
from schemecu.arrays.kernels.job import THREADS, Job, Kernel
from schemecu.arrays.kernels.program import Program
from schemecu.values.scalars import ScalarType

# Adds a source or a sink to a program, and gives its C++. It is told whether the rows are aligned.
End: TypeAlias = Callable[[Program, bool], str]


def _terms(program: Program, aligned: bool) -> str:
    job, rule = program.job, program.job.anchor.rule
    is_fold = rule.skeleton == "fold"
    node = None if is_fold and rule.details.lifted else program.operands[0]
    row_rank = len(job.anchor.shape) - (not is_fold)
    program.makers[job.expression.anchors[0]] = "source"
    return program.source("source", program.reduction.source, node, job.combiner.term_type, row_rank, aligned)


class Pass(NamedTuple):
    """`call` has its template arguments. With a type of `state`, the plan's scratch follows the sizes.

    `stays` is as for a `Program`.
    """

    header: str
    call: str
    aligned: bool = False
    threads: int = THREADS
    resident: int = 1
    state: ScalarType | None = None
    stays: bool = False
    source: End = _terms
    sink: End = Program.sink

    def launch(self, job: Job, blocks: int, shape: Shape, **sizes: int) -> None:
        """The plan must have any scratch by now."""
        variant = _compile, self, tuple(sizes), job.plan.scratch is not None
        job.launch(variant, blocks, shape, *sizes.values())


def _compile(job: Job, way: Pass, sizes: tuple[str, ...], has_scratch: bool) -> Kernel:
    program, rule = Program(job, *sizes, *["state"] * has_scratch), job.anchor.rule
    program.takes_addresses = rule.skeleton == "fold" and rule.details.to_host
    arguments = [
        *map(program.scalar, sizes),
        *([program.vector("state", way.state, "inout")] if way.state else []),
    ]
    program.stays = way.stays
    arguments += [way.source(program, way.aligned), *program.operator(), way.sink(program, way.aligned)]
    call = f"{way.call}({', '.join(arguments)});"
    return program.compile(way.header, call, threads=way.threads, resident=way.resident)
