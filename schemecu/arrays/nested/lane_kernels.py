"""The launches of flattened code that have a thread for each lane. The job has one column."""

from __future__ import annotations

from collections.abc import Callable

from schemecu.arrays.elements import storage_types
from schemecu.arrays.kernels.job import THREADS, Kernel, Vectors, allocate, pieces
from schemecu.arrays.nested.columns import Segments
from schemecu.arrays.nested.launching import (
    ITEMS,
    READ_NEXT,
    ColumnJob,
    ColumnProgram,
    chain_state,
    has_checks,
    index_vector,
)
from schemecu.arrays.operators.combiners import Combiner
from schemecu.arrays.staging.places import ONE, Place, product
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.types import NOTHING, Type
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import BOOL, S64, U64


def _compile_lanes(job: ColumnJob, type_: Type) -> Kernel:
    program = ColumnProgram(job)
    program.define("lane", (S64,), program.roots[0], type_)
    call = f"skeleton::each_lane<{THREADS}>({program.scalar('count')}, functor, {program.sink(type_)});"
    return program.compile_as("nested-lanes", "lanes", call)


def compute_lanes(job: ColumnJob, type_: Type, count: int) -> Vectors:
    outputs = allocate(type_, count)
    job.launch((_compile_lanes, type_), pieces(count, THREADS), count, *outputs)
    return outputs


def _checking(job: ColumnJob) -> ColumnProgram:
    program = ColumnProgram(job)
    program.unit.function(
        "lane", (S64,), lambda builder, lane: program.roots[0](builder, lane) and None, NOTHING
    )
    return program


def _can_fail(job: ColumnJob) -> bool:
    return has_checks(_checking(job).unit.functions["lane"])


def _for_effect(name: str, program: ColumnProgram) -> Kernel:
    index = "skeleton::thread_index()"
    return program.compile_as(
        name, "lanes", f"if ({index} < {program.scalar('count')}) functor.lane({index});"
    )


def _compile_checks(job: ColumnJob) -> Kernel:
    return _for_effect("nested-checks", _checking(job))


def check_lanes(job: ColumnJob, count: int) -> None:
    """Runs each lane's code for its errors alone."""
    if job.once(_can_fail):
        job.launch((_compile_checks,), pieces(count, THREADS), count)


def _storing(program: ColumnProgram, type_: Type) -> Callable[[Builder, Scalar, Value], None]:
    """Stores an element at an index of the outputs, which are the job's last inputs."""
    outputs = [program.unit.vector("out", leaf, "out") for leaf in storage_types(type_)]

    def store(builder: Builder, index: Scalar, element: Value) -> None:
        leaves = builder.leaves(builder.convert(element, type_, checked=False))
        for output, leaf in zip(outputs, leaves, strict=True):
            builder.store(output, index, leaf)

    return store


def _compile_whole(job: ColumnJob, type_: Type) -> Kernel:
    program = ColumnProgram(job)
    arrays, starts = program.roots
    store = _storing(program, type_)

    def lane(builder: Builder, row: Scalar) -> None:
        array, start = arrays(builder, row), starts(builder, row)

        def step(index: Scalar, _: Value) -> None:
            store(builder, builder.emit("add", S64, start, index), array.read(builder, Place(None, index)))

        builder.loop(0, product(builder, array.extents), None, step)

    program.unit.function("lane", (S64,), lane, NOTHING)
    return _for_effect("nested-whole", program)


def compute_by_lane(job: ColumnJob, type_: Type, segments: Segments) -> Vectors:
    """Each lane's thread stores its whole array. The job has the segments' starts too."""
    outputs = allocate(type_, segments.total)
    job.inputs += outputs
    job.launch((_compile_whole, type_), pieces(segments.count, THREADS), segments.count)
    return outputs


def _compile_scan(job: ColumnJob, combiner: Combiner, inclusive: bool) -> Kernel:
    program = ColumnProgram(job)
    arrays, starts, operation = program.roots
    store = _storing(program, combiner.algebra.state)

    def lane(builder: Builder, row: Scalar) -> None:
        array, start = arrays(builder, row), starts(builder, row)
        operator, initial = operation(builder, row).fields

        def step(index: Scalar, state: Value) -> Value:
            def following() -> Value:
                return combiner.combine(builder, operator, state, array.at(builder, index))

            if inclusive:
                kept = state = following()
            else:
                is_last = builder.emit("eq", BOOL, builder.emit("add", S64, index, ONE), array.extents[0])
                kept, state = state, builder.branch(is_last, lambda: state, following)
            store(builder, builder.emit("add", S64, start, index), kept)
            return state

        builder.loop(0, array.extents[0], combiner.start(builder, initial), step)

    program.unit.function("lane", (S64,), lane, NOTHING)
    return _for_effect("nested-scan-in-order", program)


def scan_by_lane(job: ColumnJob, combiner: Combiner, segments: Segments, inclusive: bool) -> Vectors:
    """Each lane's thread scans its array. The job has the segments' starts, and the operator too."""
    outputs = allocate(combiner.algebra.state, segments.total)
    job.inputs += outputs
    job.launch((_compile_scan, combiner, inclusive), pieces(segments.count, THREADS), segments.count)
    return outputs


def _compile_offsets(job: ColumnJob) -> Kernel:
    program = ColumnProgram(job)
    program.define("lane", (S64,), lambda b, lane: product(b, program.roots[0](b, lane).extents), S64)
    own = [
        program.scalar("count"),
        program.vector("state", U64, "inout"),
        program.vector("offsets", S64, "out"),
    ]
    call = f"skeleton::lane_offsets<{THREADS}, {ITEMS}>({', '.join(own)}, functor);"
    return program.compile_as("nested-offsets", "lanes", call, READ_NEXT)


def measure(job: ColumnJob, count: int) -> Segments:
    """Lays the lanes' arrays end to end."""
    tiles, offsets = pieces(count, THREADS * ITEMS), index_vector(count + 1)
    job.launch((_compile_offsets,), tiles, count, chain_state(tiles, S64.size), offsets)
    return Segments(count, offsets.peek(count, count + 1)[0], offsets)


def _compile_split(job: ColumnJob) -> Kernel:
    program = ColumnProgram(job)
    program.define("lane", (S64,), program.roots[0], BOOL)
    own = [
        program.scalar("count"),
        program.vector("state", U64, "inout"),
        program.vector("ranks", S64, "out"),
    ]
    own += [program.vector(name, S64, "inout") for name in ("passing", "failing")]
    call = f"skeleton::split_lanes<{THREADS}, {ITEMS}>({', '.join(own)}, functor);"
    return program.compile_as("nested-split", "lanes", call, READ_NEXT)


def split(job: ColumnJob, count: int) -> tuple[int, NumericVector, NumericVector, NumericVector]:
    """How many lanes are true; each lane's rank; and the lanes of either side, with room to spare."""
    tiles, vectors = (
        pieces(count, THREADS * ITEMS),
        (index_vector(count + 1), index_vector(count), index_vector(count)),
    )
    job.launch((_compile_split,), tiles, count, chain_state(tiles, S64.size), *vectors)
    return vectors[0].peek(count, count + 1)[0], *vectors
