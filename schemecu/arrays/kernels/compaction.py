"""Filters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from schemecu.arrays.elements import size_of
from schemecu.arrays.kernels.job import THREADS, WARP, Job, Kernel, LaunchPlan, Vectors, pieces
from schemecu.arrays.kernels.program import Program, width_for
from schemecu.arrays.kernels.scans import chain_cells
from schemecu.arrays.kernels.totals import totals_of
from schemecu.arrays.staging.measures import HEAVY
from schemecu.arrays.staging.places import Staged
from schemecu.device import current
from schemecu.offload.ir import Value
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import BOOL, S64, U64

_TILE_BYTES = 32 << 10
_MOST_HELD = 32
# A result that fills at least this part of its memory stays there: copying it would add half to the time.
_SMALLEST_FILLING = 4


@dataclass(eq=False)
class Selection(Staged):
    test: Value


def _tile(job: Job) -> tuple[int, int, int]:
    """Threads, width and chunks."""
    size, cost = size_of(job.root.type), job.expression.cost
    threads = THREADS if THREADS * size <= _TILE_BYTES else 2 * WARP
    held = max(1, min(_TILE_BYTES // (threads * size), 2 if cost >= HEAVY else _MOST_HELD))
    width = min(2 * width_for(job, job.root.type), 1 << held.bit_length() - 1)
    return threads, width, held // width


def _compile(job: Job) -> Kernel:
    program = Program(job, "size", "count", "state")
    selection, (node,), type_ = program.anchored, program.operands, job.root.type
    assert isinstance(selection, Selection)
    threads, width, chunks = job.once(_tile)
    arguments = [
        program.scalar("size"),
        program.vector("state", U64, "inout"),
        f"reinterpret_cast<Index *>({program.scalar('count')})",
        program.source("source", program.staged[node], node, type_),
        program.function(
            "test", (type_,), lambda builder, x: builder.truth(builder.call(selection.test, x)), BOOL
        ),
        program.sink(mode="inout"),
    ]
    call = f"filter<{threads}, {width}, {chunks}>({', '.join(arguments)});"
    return program.compile(
        "filter", call, threads=threads, resident=5 if job.expression.cost < HEAVY // 8 else 1
    )


def shortened(vector: NumericVector, length: int) -> NumericVector:
    if length * _SMALLEST_FILLING < vector.length:
        return vector.copy(0, length)
    memory = current.runtime().memory
    memory.prepare([(vector, "in")])
    # Nobody may write a block that has two holders, nor take it over once this vector is dead.
    block, vector.residency.writable_on = vector.residency.block, None
    block.holders += 1
    return memory.vector_in(block, vector.element_type, length)


def plan(job: Job) -> None:
    """The anchor has the shape of its operand."""
    root = job.root
    threads, width, chunks = job.once(_tile)
    tiles = pieces(root.size, threads * width * chunks)
    job.with_zeros(U64, chain_cells(1, tiles, S64.size))
    job.launch((_compile,), tiles, root.shape, root.size, totals_of(current.runtime()).slots[0])


def run(plan: LaunchPlan, inputs: Sequence[Any]) -> tuple[int, Vectors] | None:
    """How many elements were kept, and those."""
    outputs, runtime = plan.run(inputs), current.runtime()
    if outputs is None:
        return None
    runtime.wait()
    [kept] = totals_of(runtime).read((S64,))
    return kept, tuple([shortened(vector, kept) for vector in outputs])
