"""Folds whose rows lie side by side in memory, as a matrix's columns do, and layers of partial totals."""

from __future__ import annotations

from schemecu.arrays.array import Shape
from schemecu.arrays.elements import size_of
from schemecu.arrays.kernels.glue import flag
from schemecu.arrays.kernels.job import THREADS, Job, pieces, power_of_two_within, words_of
from schemecu.arrays.kernels.program import Program
from schemecu.arrays.kernels.reductions import End, Pass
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


def layers_in(program: Program, aligned: bool = False, size: str = "rows") -> str:
    """The sink or the source for the layers, each of which has `size` totals."""
    state = program.vector("state", U32, "inout")
    return f"Layers<{c_type(program.job.combiner.accumulator)}>{{{state}, {program.scalar(size)}}}"


def with_layers(job: Job, count: int) -> None:
    job.with_scratch(U32, count * job.anchor.size * words_of(job.combiner.accumulator))


def _launch(job: Job, way: Pass, shape: Shape, length: int, chunks: int, may_split: bool) -> int:
    """Gives the number of layers that it leaves."""
    rows, size = job.anchor.size, max(size_of(job.combiner.accumulator), 1)
    threads = power_of_two_within(_SHARED_BYTES // size, 1, THREADS)
    wanted = min(pieces(length, LOADS_IN_FLIGHT), pieces(THREADS_TO_FILL, rows))
    fewest = _LANES_IN_CACHE if rows * length <= _CACHED_TERMS else _LANES_IN_MEMORY
    lanes = power_of_two_within(max(threads // wanted, fewest), 1, threads)
    lanes = rows if rows <= min(2 * lanes - 1, threads) else lanes
    parts, across = threads // lanes, pieces(rows, lanes)
    layers = pieces(wanted, parts) if may_split and length > parts * _SHORT_SPAN else 1
    span = pieces(length, layers * parts * LOADS_IN_FLIGHT) * LOADS_IN_FLIGHT
    if (layers := pieces(length, parts * span)) > 1:
        with_layers(job, layers)
        way = way._replace(sink=layers_in)
    way = way._replace(call=f"fold_strided<{threads}, {chunks}, {flag(layers > 1)}>", threads=threads)
    way.launch(job, across * layers, shape, rows=rows, length=length, span=span, lanes=lanes, across=across)
    return layers


def fold_layers(job: Job, shape: Shape, count: int, header: str = "fold", sink: End = Program.sink) -> None:
    """Ends a plan whose launches leave so many layers."""
    _launch(job, Pass(header, "", source=layers_in, sink=sink), shape, count, LOADS_IN_FLIGHT, False)


def plan_strided(job: Job, shape: Shape, length: int, chunks: int) -> None:
    if (count := _launch(job, Pass("fold", ""), shape, length, chunks, True)) > 1:
        fold_layers(job, shape, count)
