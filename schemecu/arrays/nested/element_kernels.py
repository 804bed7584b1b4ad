"""The launches of flattened code whose work is shared out by the elements of all lanes' arrays.

The job has the arrays, or a `LaneFold` of them, and their segments' starts.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import Any
from weakref import ref

from schemecu.arrays.elements import size_of
from schemecu.arrays.kernels.compaction import shortened
from schemecu.arrays.kernels.glue import flag
from schemecu.arrays.kernels.job import THREADS, Kernel, Vectors, allocate, pieces, scratch
from schemecu.arrays.nested.columns import Segments, place_in_row
from schemecu.arrays.nested.launching import (
    ITEMS,
    READ_NEXT,
    WHO,
    ColumnJob,
    ColumnProgram,
    chain_state,
    has_checks,
    index_vector,
)
from schemecu.arrays.nested.passed_checks import PassedChecks
from schemecu.arrays.operators.combiners import Combiner
from schemecu.arrays.staging.places import Staged
from schemecu.device import current
from schemecu.launch.launcher import launcher
from schemecu.launch.signature import Launcher, Parameter
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.ranges.analysis import analyse
from schemecu.offload.ranges.assumptions import Assumptions
from schemecu.offload.render.functions import Rendering
from schemecu.offload.render.names import c_type
from schemecu.offload.types import StructType, Type
from schemecu.toolchain.source import Source
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import S64, U8, U64

_TILE_BYTES = 36 << 10
# A grid has fewer than 2^31 blocks.
_MOST_ELEMENTS = 1 << 38


@cache
def _items_for(type_: Type) -> int:
    fitting = _TILE_BYTES // (THREADS * size_of(type_))
    if not fitting:
        raise SchemeError(
            f"{WHO}: {type_} records of {size_of(type_)} bytes are too large for a fold, scan or filter",
            hint=f"the limit is {_TILE_BYTES // THREADS} bytes; work on their indices instead",
        )
    return min(ITEMS, fitting - 1 | 1)


@cache
def _tile_finder() -> Launcher:
    entry = f"skeleton::find_tile_rows<{THREADS}>"
    source = Source("nested-tiles", '#include "skeletons/segments.cuh"\n', (entry,))
    function = current.runtime().load(source).functions[entry]
    function.name = source.name
    modes = {"rows": "scalar", "width": "scalar", "offsets": "in", "size": "scalar", "tiles": "scalar"}
    return launcher(
        function, [Parameter(name, mode, S64) for name, mode in (modes | {"table": "out"}).items()]
    )


def _tiled(segments: Segments, items: int) -> tuple[Any, ...]:
    """The number of tiles, and then the arguments for `ColumnProgram.segments`."""
    if segments.total > _MOST_ELEMENTS:
        raise SchemeError(
            f"{WHO}: the rows have more than 2^38 elements in all", hint="map over fewer at a time"
        )
    size = THREADS * items
    tiles = pieces(segments.count + segments.total, size)
    table = segments.tile_rows.get(size) if tiles > 1 else scratch(S64, 0)
    if table is None:
        table = index_vector(tiles + 1)
        grid = (pieces(tiles + 1, THREADS), 1, 1)
        _tile_finder()(
            grid, (THREADS, 1, 1), 0, segments.count, segments.width, segments.offsets, size, tiles, table
        )
        segments.tile_rows[size] = table
    return tiles, segments.count, segments.total, segments.width, segments.offsets, table


def _drop_checks(body: ir.Body) -> None:
    """But for those that always fail, which end their paths."""
    body[:] = [each for each in body if not (isinstance(each, ir.Check) and isinstance(each.test, ir.Var))]
    for statement in body:
        for name in ("then", "otherwise", "body"):
            _drop_checks(getattr(statement, name, []))


def _element(program: ColumnProgram, builder: Builder, row: Scalar, index: Scalar) -> Any:
    arrays, starts, *_ = program.roots
    array = arrays(builder, row)
    return array.read(builder, place_in_row(builder, array, index, starts(builder, row)))


def over_elements(job: ColumnJob, type_: Type) -> ColumnProgram:
    program = ColumnProgram(job)
    program.define("element", (S64, S64), partial(_element, program), type_)
    return program


class LaneFold(Value):
    """What one lane folds or scans, in the code for that lane."""

    def term(self, builder: Builder, combiner: Combiner, element: Callable[[Staged], Value]) -> Value:
        """`element` reads the one in hand, from the lane's array."""
        raise NotImplementedError

    def combine(self, builder: Builder, combiner: Combiner, left: Value, right: Value) -> Value:
        raise NotImplementedError

    def start(self, builder: Builder, combiner: Combiner) -> Value:
        raise NotImplementedError

    def result(self, total: Value) -> Value:
        """What is stored for a total."""
        return total


def _over_terms(job: ColumnJob, combiner: Combiner, result: Type) -> ColumnProgram:
    """With the functions that segmented_folds.cuh names."""
    program, type_ = ColumnProgram(job), combiner.accumulator
    fold, starts = program.roots

    def term(builder: Builder, row: Scalar, index: Scalar) -> Any:
        start = starts(builder, row)
        return fold(builder, row).term(
            builder, combiner, lambda array: array.read(builder, place_in_row(builder, array, index, start))
        )

    def finish(builder: Builder, row: Scalar, total: Value) -> Any:
        return fold(builder, row).result(combiner.finish(builder, total))

    program.define("element", (S64, S64), term, type_)
    program.define("safe_element", (S64, S64), term, type_)
    _drop_checks(program.unit.functions["safe_element"].body)
    program.define(
        "combine", (S64, type_, type_), lambda b, row, x, y: fold(b, row).combine(b, combiner, x, y), type_
    )
    program.define("initial", (S64,), lambda b, row: fold(b, row).start(b, combiner), type_)
    program.define("finish", (S64, type_), finish, result)
    program.define("settle", (type_, type_), combiner.settle, type_)
    program.define("residue", (type_, type_), combiner.residue, type_)
    program.define("nothing", (), combiner.nothing, type_)
    return program


def _compile_copy(job: ColumnJob, type_: Type) -> Kernel:
    program = over_elements(job, type_)
    call = f"skeleton::copy_rows<{THREADS}, {ITEMS}>({program.segments()}, functor, {program.sink(type_)});"
    return program.compile_as("nested-copy", "segments", call)


def compute_elements(job: ColumnJob, type_: Type, segments: Segments) -> Vectors:
    tiled, outputs = _tiled(segments, ITEMS), allocate(type_, segments.total)
    job.launch((_compile_copy, type_), *tiled, *outputs)
    return outputs


def _compile_filter(job: ColumnJob, marked: StructType, is_bounded: bool) -> Kernel:
    program = over_elements(job, marked)
    own = [
        program.segments(),
        program.vector("state", U64, "inout"),
        program.vector("offsets", S64, "out"),
        "functor",
    ]
    own.append(program.sink(marked, skipped=1, mode="inout", is_bounded=is_bounded))
    call = f"skeleton::filter_rows<{THREADS}, {_items_for(marked)}>({', '.join(own)});"
    return program.compile_as("nested-filter", "segments", call, READ_NEXT)


def filter_elements(
    job: ColumnJob, marked: StructType, segments: Segments, room: int | None = None
) -> tuple[Segments, Vectors]:
    """The elements are pairs: whether to keep a value, and the value.

    Memory is taken for them all, or for just `room` of them. If more are kept, it runs once more.
    """
    tiled, count = _tiled(segments, _items_for(marked)), segments.count
    offsets, outputs = index_vector(count + 1), allocate(marked.fields[1], room or segments.total)
    sink = (room, *outputs) if room else outputs
    job.launch((_compile_filter, marked, bool(room)), *tiled, chain_state(tiled[0], S64.size), offsets, *sink)
    kept = offsets.peek(count, count + 1)[0]
    if room and kept > room:
        return filter_elements(job, marked, segments, kept)
    return Segments(count, kept, offsets), tuple([shortened(vector, kept) for vector in outputs])


class _FoldKernel:
    def __init__(self, job: ColumnJob, combiner: Combiner, result: Type) -> None:
        program, type_ = _over_terms(job, combiner, result), combiner.accumulator
        unit, terms = program.unit, ("element", "safe_element")
        usages = Rendering(unit, analyse(unit, Assumptions())).usages
        rows = {
            name: unit.functions[name].parameters[0][0] for name in (*terms, "combine", "initial", "finish")
        }
        indices = [*rows.values(), *(unit.functions[name].parameters[1][0] for name in terms)]
        # Without its checks, `safe_element` seems able to overflow in more ways than it can.
        self.passed = PassedChecks(unit, {x: usages[x] for x in usages if x != "safe_element"}, indices)
        segments, edges = program.segments(), program.vector("edges", U8, "inout")
        sink = program.sink(result, mode="inout")
        arguments = f"{segments}, (skeleton::Edges<{c_type(type_)}> *){edges}, functor, {sink}"
        is_safe = f"{program.scalar('is_safe')} || {flag(not has_checks(unit.functions['element']))}"
        tiling = f"{THREADS}, {_items_for(type_)}"
        by_row = ", ".join(flag(rows[name] in usages[name].counts) for name in terms)
        within = f"skeleton::fold_within_tiles<{tiling}, {by_row}>({is_safe}, {arguments});"
        across = f"skeleton::fold_across_tiles<{tiling}>({arguments});"
        call = f"if ({program.scalar('is_first')}) {within} else {across}"
        program.scalar("waits")
        self._launch = program.compile_as("nested-fold", "segmented_folds", call, "waits")

    def __call__(self, *arguments: Any) -> bool:
        return self._launch(*arguments)


def fold_elements(job: ColumnJob, combiner: Combiner, segments: Segments, result: Type) -> Vectors:
    type_, variant = combiner.accumulator, (_FoldKernel, combiner, result)
    tiles, *tiled = _tiled(segments, _items_for(type_))
    outputs, passed = allocate(result, segments.count), job.once(_FoldKernel, combiner, result).passed
    case = passed.case_of(job.inputs, (ref(segments.offsets), segments.count, segments.width))
    is_safe = case == passed.last
    nbytes, edges = 2 * size_of(type_) * tiles, segments.edges
    if edges is None or edges.length < nbytes:
        edges = segments.edges = current.runtime().memory.unfilled_vector(U8, nbytes)
    job.launch(variant, tiles, *tiled, edges, *outputs, is_safe, 1, not is_safe and tiles == 1)
    if tiles > 1:
        job.launch(variant, pieces(tiles, THREADS), *tiled, edges, *outputs, is_safe, 0, not is_safe)
    passed.note(case)
    return outputs


def _compile_scan(job: ColumnJob, combiner: Combiner, to_end: bool) -> Kernel:
    program, type_ = _over_terms(job, combiner, combiner.algebra.state), combiner.accumulator
    own = [program.segments(), program.vector("state", U64, "inout"), "functor"]
    own.append(program.sink(combiner.algebra.state))
    layout = f"{THREADS}, {_items_for(type_)}, {flag(to_end)}, {c_type(type_)}"
    return program.compile_as(
        "nested-scan", "segmented_folds", f"skeleton::scan_rows<{layout}>({', '.join(own)});"
    )


def scan_elements(job: ColumnJob, combiner: Combiner, segments: Segments, to_end: bool) -> Vectors:
    """Inclusive. Unless it goes `to_end`, the last place of each row is left unset."""
    type_ = combiner.accumulator
    tiled, outputs = _tiled(segments, _items_for(type_)), allocate(combiner.algebra.state, segments.total)
    last_row_bytes = S64.size * (1 + pieces(size_of(type_), S64.size))
    job.launch((_compile_scan, combiner, to_end), *tiled, chain_state(tiled[0], last_row_bytes), *outputs)
    return outputs
