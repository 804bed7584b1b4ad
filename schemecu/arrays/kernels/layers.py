"""Folds whose rows lie side by side in memory, as a matrix's columns do, and layers of partial totals."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from schemecu.arrays.array import Shape
from schemecu.arrays.elements import size_of
from schemecu.arrays.kernels.glue import flag
from schemecu.arrays.kernels.job import THREADS, Job, Kernel, pieces, power_of_two_within, words_of
from schemecu.arrays.kernels.program import Program
from schemecu.offload.render.names import c_type
from schemecu.values.scalars import U32

# These do not depend on the device, so that the order of a fold depends on its shape alone.
THREADS_TO_FILL = 1 << 18
LOADS_IN_FLIGHT = 8
# A thread takes about as long over so many terms as a second launch would.
_SHORT_SPAN = 64
# The fewest neighbouring rows that a block takes: a sector of the cache, or a burst from memory.
_LANES_IN_CACHE = 8
_LANES_IN_MEMORY = 64
_CACHED_TERMS = 1 << 22
_SHARED_BYTES = 32 << 10

SIZES = ("rows", "length", "span", "lanes", "across")
# What writes a program's sink.
SinkOf: TypeAlias = Callable[..., str]


class Spans(NamedTuple):
    """The `SIZES` of `fold_strided`, and how many layers it leaves."""

    rows: int
    length: int
    span: int
    lanes: int
    across: int
    layers: int


def _threads(job: Job) -> int:
    return power_of_two_within(_SHARED_BYTES // max(size_of(job.combiner.accumulator), 1), 1, THREADS)


def spans_for(job: Job, rows: int, length: int, may_split: bool) -> Spans:
    threads = _threads(job)
    wanted = min(pieces(length, LOADS_IN_FLIGHT), pieces(THREADS_TO_FILL, rows))
    fewest = _LANES_IN_CACHE if rows * length <= _CACHED_TERMS else _LANES_IN_MEMORY
    lanes = power_of_two_within(max(threads // wanted, fewest), 1, threads)
    lanes = rows if rows <= min(2 * lanes - 1, threads) else lanes
    parts = threads // lanes
    layers = pieces(wanted, parts) if may_split and length > parts * _SHORT_SPAN else 1
    span = pieces(length, layers * parts * LOADS_IN_FLIGHT) * LOADS_IN_FLIGHT
    return Spans(rows, length, span, lanes, pieces(rows, lanes), pieces(length, parts * span))


def compile_strided(
    program: Program, header: str, parts: str, sink: str, chunks: int, splits: bool
) -> Kernel:
    """`parts` are the source, the operator and the initial value."""
    threads, sizes = _threads(program.job), ", ".join(map(program.scalar, SIZES))
    call = f"fold_strided<{threads}, {chunks}, {flag(splits)}>({sizes}, {parts}, {sink});"
    return program.compile(header, call, threads=threads)


def layers_in(program: Program, size: str) -> str:
    """The sink or the source for the layers, each of which has `size` totals."""
    state = program.vector("state", U32, "inout")
    return f"Layers<{c_type(program.job.combiner.accumulator)}>{{{state}, {program.scalar(size)}}}"


def _compile_layers(job: Job, header: str, sink_of: SinkOf) -> Kernel:
    program = Program(job, *SIZES, "state")
    parts = ", ".join([layers_in(program, "rows"), *program.operator()])
    return compile_strided(program, header, parts, sink_of(program), LOADS_IN_FLIGHT, False)


def fold_layers(job: Job, shape: Shape, count: int, header: str, sink_of: SinkOf) -> None:
    """Ends a plan whose launches leave so many layers in their last argument."""
    size = job.anchor.size
    spans = spans_for(job, size, count, may_split=False)
    job.with_scratch(U32, count * size * words_of(job.combiner.accumulator))
    job.launch((_compile_layers, header, sink_of), spans.across, shape, *spans[:-1])
