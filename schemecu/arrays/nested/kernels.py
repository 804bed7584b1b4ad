"""The launches of flattened code that have a thread for each lane. The job has one column."""

from __future__ import annotations

from schemecu.arrays.elements import storage_types
from schemecu.arrays.kernels.job import THREADS, Kernel, Vectors, allocate, pieces
from schemecu.arrays.nested.columns import Segments
from schemecu.arrays.nested.plans import (
    ITEMS,
    READ_NEXT,
    Job,
    Program,
    chain_state,
    has_checks,
    index_vector,
)
from schemecu.arrays.staging.places import Place, product
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.types import NOTHING, Type
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import BOOL, S64, U64


def _compile_lanes(job: Job, type_: Type) -> Kernel:
    program = Program(job)
    program.function("lane", (S64,), program.roots[0], type_)
    call = f"skeleton::each_lane<{THREADS}>({program.scalar('count')}, functor, {program.sink(type_)});"
    return program.compile("nested-lanes", "lanes", call)


def compute_lanes(job: Job, type_: Type, count: int) -> Vectors:
    outputs = allocate(type_, count)
    job.launch((_compile_lanes, type_), pieces(count, THREADS), count, *outputs)
    return outputs


def _checking(job: Job) -> Program:
    program = Program(job)
    program.unit.function(
        "lane", (S64,), lambda builder, lane: program.roots[0](builder, lane) and None, NOTHING
    )
    return program


def _can_fail(job: Job) -> bool:
    return has_checks(_checking(job).unit.functions["lane"])


def _for_effect(name: str, program: Program) -> Kernel:
    index = "skeleton::thread_index()"
    return program.compile(name, "lanes", f"if ({index} < {program.scalar('count')}) functor.lane({index});")


def _compile_checks(job: Job) -> Kernel:
    return _for_effect("nested-checks", _checking(job))


def check_lanes(job: Job, count: int) -> None:
    """Runs each lane's code for its errors alone."""
    if job.once(_can_fail):
        job.launch((_compile_checks,), pieces(count, THREADS), count)


def _compile_whole(job: Job, type_: Type) -> Kernel:
    program = Program(job)
    arrays, starts = program.roots
    outputs = [program.unit.vector("out", leaf, "out") for leaf in storage_types(type_)]

    def lane(builder: Builder, row: Scalar) -> None:
        array, start = arrays(builder, row), starts(builder, row)

        def store(index: Scalar, _: Value) -> None:
            element = builder.convert(array.read(builder, Place(None, index)), type_, checked=False)
            for output, leaf in zip(outputs, builder.leaves(element), strict=True):
                builder.store(output, builder.emit("add", S64, start, index), leaf)

        builder.loop(0, product(builder, array.extents), None, store)

    program.unit.function("lane", (S64,), lane, NOTHING)
    return _for_effect("nested-whole", program)


def compute_by_lane(job: Job, type_: Type, segments: Segments) -> Vectors:
    """Each lane's thread stores its whole array. The job has the segments' starts too."""
    outputs = allocate(type_, segments.total)
    job.inputs += outputs
    job.launch((_compile_whole, type_), pieces(segments.count, THREADS), segments.count)
    return outputs


def _compile_offsets(job: Job) -> Kernel:
    program = Program(job)
    program.function("lane", (S64,), lambda b, lane: product(b, program.roots[0](b, lane).extents), S64)
    own = [
        program.scalar("count"),
        program.vector("state", U64, "inout"),
        program.vector("offsets", S64, "out"),
    ]
    call = f"skeleton::lane_offsets<{THREADS}, {ITEMS}>({', '.join(own)}, functor);"
    return program.compile("nested-offsets", "lanes", call, READ_NEXT)


def measure(job: Job, count: int) -> Segments:
    """Lays the lanes' arrays end to end."""
    tiles, offsets = pieces(count, THREADS * ITEMS), index_vector(count + 1)
    job.launch((_compile_offsets,), tiles, count, chain_state(tiles, S64.size), offsets)
    return Segments(count, offsets.peek(count, count + 1)[0], offsets)


def _compile_split(job: Job) -> Kernel:
    program = Program(job)
    program.function("lane", (S64,), program.roots[0], BOOL)
    own = [
        program.scalar("count"),
        program.vector("state", U64, "inout"),
        program.vector("ranks", S64, "out"),
    ]
    own += [program.vector(name, S64, "inout") for name in ("passing", "failing")]
    call = f"skeleton::split_lanes<{THREADS}, {ITEMS}>({', '.join(own)}, functor);"
    return program.compile("nested-split", "lanes", call, READ_NEXT)


def split(job: Job, count: int) -> tuple[int, NumericVector, NumericVector, NumericVector]:
    """How many lanes are true; each lane's rank; and the lanes of either side, with room to spare."""
    tiles, vectors = (
        pieces(count, THREADS * ITEMS),
        (index_vector(count + 1), index_vector(count), index_vector(count)),
    )
    job.launch((_compile_split,), tiles, count, chain_state(tiles, S64.size), *vectors)
    return vectors[0].peek(count, count + 1)[0], *vectors
