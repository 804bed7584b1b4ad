"""Runs one step for all lanes: finds its memory and its geometry, and launches its kernel."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary, ref

from schemecu.arrays.elements import size_of
from schemecu.arrays.kernels.compaction import shortened
from schemecu.arrays.kernels.job import THREADS, pieces, scratch
from schemecu.arrays.kernels.scans import chain_cells
from schemecu.arrays.nested import ragged
from schemecu.arrays.nested.flatten import LaneStep
from schemecu.arrays.nested.kernels import ITEMS, Bindings, StepKernel, items_for
from schemecu.arrays.operators.combiners import regrouping
from schemecu.arrays.tracing import statements
from schemecu.arrays.tracing.functions import Tracer
from schemecu.arrays.tracing.lanes import WHO
from schemecu.arrays.tracing.tables import Cuts, ElementTable, Segments
from schemecu.device import current
from schemecu.launch.launcher import launcher
from schemecu.launch.signature import Launcher, Parameter
from schemecu.offload import ir
from schemecu.offload.ir import Buffer, Const, Var
from schemecu.offload.types import StructType
from schemecu.toolchain.source import Source
from schemecu.values.errors import SchemeError
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import BOOL, S64, U8, U64

# A grid has fewer than 2^31 blocks.
_MOST_ELEMENTS = 1 << 38
# Fewer elements than this, or fewer copies, take too little memory to be worth a kernel of their own.
_FEWEST_REPEATED = 1 << 16
_LEAST_REPEATS = 8


@dataclass
class _Tiles:
    """For some offsets: the first row of each tile, by the size of a tile; and where a fold's tiles meet."""

    rows: dict[int, NumericVector] = field(default_factory=dict)
    edges: NumericVector | None = None


_tiles: WeakKeyDictionary[NumericVector, _Tiles] = WeakKeyDictionary()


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


def _chain_state(tiles: int, value_bytes: int) -> NumericVector:
    return scratch(U64, chain_cells(1, tiles, value_bytes))


def _unfilled(element_type: Any, length: int) -> NumericVector:
    return current.runtime().memory.unfilled_vector(element_type, length)


class Runner:
    """The steps of one call of a function. `values` are the inputs of the `tracer`."""

    def __init__(self, tracer: Tracer, values: Sequence[Any]) -> None:
        self._tracer, self._values = tracer, values
        self.memory: Bindings = dict(zip(tracer.nodes, values, strict=True))
        self._even_tiles: dict[Cuts, _Tiles] = {}

    def run(self, step: LaneStep) -> None:
        memory = self.memory
        if not memory[step.frame.count] or any(memory[test] != truth for test, truth in step.verdicts):
            self.leave_empty(step.results)
        elif step.statements:
            _RUNNERS[type(step.statements[0])](self, step, step.statements[0])
        else:
            self.each_lane(step)
        self.free(step)

    def free(self, step: LaneStep) -> None:
        for node in step.spent:
            self.memory.pop(node, None)

    def leave_empty(self, results: Iterable[Var | Buffer]) -> None:
        for each in results:
            self.memory[each] = ragged.one_zero(each.element) if isinstance(each, Buffer) else 0

    def allocate(self, buffers: Iterable[Var | Buffer], length: int) -> list[NumericVector]:
        made = {each: _unfilled(each.element, length) for each in buffers if isinstance(each, Buffer)}
        self.memory.update(made)
        return list(made.values())

    def _kernel(
        self, step: LaneStep, compile: Callable[..., None], *details: Hashable
    ) -> tuple[StepKernel, list[Any]]:
        """With its inputs."""
        kernel = step.kernels.get(details)
        if kernel is None:
            compile(kernel := StepKernel(step, self._tracer, self.memory), *details)
            step.kernels[details] = kernel
        return kernel, kernel.inputs(self.memory)

    def _set(self, segments: Segments, cuts: Cuts) -> None:
        given = cuts.count, cuts.total, cuts.width if cuts.offsets is None else cuts.offsets
        self.memory.update(zip(segments.variables, given, strict=False))

    # A thread for each lane.

    def each_lane(self, step: LaneStep) -> None:
        count = self.memory[step.frame.count]
        self.allocate(step.saves.values(), count)
        kernel, inputs = self._kernel(step, StepKernel.each_lane)
        kernel(pieces(count, THREADS), inputs, count)

    def _write(self, step: LaneStep, write: statements.Write) -> None:
        size = int(write.size.value) if isinstance(write.size, Const) else self.memory[write.size]
        for vector in self.allocate(write.results, size):
            if write.is_zeroed:
                vector.fill(0, 0, size)
        self.each_lane(step)

    def _measure(self, step: LaneStep, measure: statements.Measure) -> None:
        count = self.memory[step.frame.count]
        if measure.spelling:
            if not step.kernels:
                step.kernels[()] = self._tracer.of_inputs(measure.spelling)
            try:
                width = max(step.kernels[()](*self._values), 0)
            except ArithmeticError:
                width = 0  # A check will report it, with its line.
            self._set(measure.segments, ragged.even(count, width))
            return
        self.allocate(step.saves.values(), count)
        tiles, offsets = pieces(count, THREADS * ITEMS), _unfilled(S64, count + 1)
        kernel, inputs = self._kernel(step, StepKernel.offsets)
        kernel(tiles, inputs, count, _chain_state(tiles, S64.size), offsets)
        self._set(measure.segments, Cuts(count, offsets.peek(count, count + 1)[0], offsets))

    # No launch of their own.

    def _map(self, step: LaneStep, statement: statements.Map) -> None:
        self.memory[statement.frame.count] = self.memory[statement.count]

    def _empty(self, step: LaneStep, statement: ir.Collective) -> None:
        self.leave_empty(statement.results)

    def _host(self, step: LaneStep, host: statements.HostCall) -> None:
        memory = self.memory

        def value(argument: Any) -> Any:
            if isinstance(argument, tuple):
                return ragged.column_in(memory, argument[0], memory[argument[1]])
            return ragged.cuts_in(memory, argument) if isinstance(argument, Segments) else memory[argument]

        for output, result in zip(host.outputs, host.work(*map(value, host.arguments)), strict=True):
            if isinstance(output, ElementTable):
                ragged.bind(memory, output, result)
            else:
                memory[output] = result

    # A thread for each few elements.

    def _tiles_of(self, cuts: Cuts) -> _Tiles:
        known: Any = self._even_tiles if cuts.offsets is None else _tiles
        key = cuts if cuts.offsets is None else cuts.offsets
        found: _Tiles = known.get(key) or known.setdefault(key, _Tiles())
        return found

    def _tiled(self, cuts: Cuts, items: int) -> tuple[Any, ...]:
        """The number of tiles, and then the arguments for a `skeleton::Segments`."""
        if cuts.total > _MOST_ELEMENTS:
            raise SchemeError(
                f"{WHO}: the rows have more than 2^38 elements in all", hint="map over fewer at a time"
            )
        size, offsets = THREADS * items, scratch(S64, 0) if cuts.offsets is None else cuts.offsets
        tiles, known = pieces(cuts.count + cuts.total, size), self._tiles_of(cuts).rows
        table = known.get(size) if tiles > 1 else scratch(S64, 0)
        if table is None:
            table, grid = _unfilled(S64, tiles + 1), (pieces(tiles + 1, THREADS), 1, 1)
            _tile_finder()(grid, (THREADS, 1, 1), 0, cuts.count, cuts.width, offsets, size, tiles, table)
            known[size] = table
        return tiles, cuts.count, cuts.total, cuts.width, offsets, table

    def _generate(self, step: LaneStep, generate: statements.Generate) -> None:
        cuts = ragged.cuts_in(self.memory, generate.segments)
        if not cuts.total:
            self.leave_empty(generate.results)
            return
        tiles, *tiled = self._tiled(cuts, ITEMS)
        kernel, inputs = self._kernel(step, StepKernel.copy, generate.table.kind)
        kernel(tiles, inputs, *tiled, *self.allocate(generate.results, cuts.total))

    def _filter(self, step: LaneStep, statement: statements.Filter, room: int | None = None) -> None:
        """Memory is taken for all elements, or for `room` of them. If more are kept, it runs once more."""
        cuts, marked = (
            ragged.cuts_in(self.memory, statement.segments),
            StructType(None, (BOOL, statement.table.kind)),
        )
        if not cuts.total:
            self.leave_empty(statement.results)
            self._set(statement.kept, Cuts(cuts.count, 0, scratch(S64, cuts.count + 1)))
            return
        room = room or self._size_if_repeated(step, cuts.total)
        (tiles, *tiled), offsets = self._tiled(cuts, items_for(marked)), _unfilled(S64, cuts.count + 1)
        kernel, inputs = self._kernel(step, StepKernel.filter, marked, bool(room))
        outputs = self.allocate(statement.table.buffers, room or cuts.total)
        kernel(tiles, inputs, *tiled, _chain_state(tiles, S64.size), offsets, *[room] * bool(room), *outputs)
        kept = offsets.peek(cuts.count, cuts.count + 1)[0]
        if room and kept > room:
            self._filter(step, statement, kept)
            return
        self._set(statement.kept, Cuts(cuts.count, kept, offsets))
        self.memory.update(zip(statement.table.buffers, [shortened(x, kept) for x in outputs], strict=True))

    def _size_if_repeated(self, step: LaneStep, total: int) -> int | None:
        """The size of the memory that a kernel reads, if its lanes read that many times over."""
        if total < _FEWEST_REPEATED:
            return None
        read = [self.memory.get(each) for each in step.slices["element"].kept]
        behind = sum({id(x): x.length for x in read if isinstance(x, NumericVector)}.values())
        return behind if 0 < behind * _LEAST_REPEATS <= total else None

    def _combiner(self, statement: statements.Combine, cuts: Cuts) -> tuple[int, Any]:
        """Its number, and its accumulator."""
        first = statement.combiners[0]
        is_first = len(statement.combiners) == 1 or regrouping(
            first.algebra, statement.initial, cuts.total
        ) is type(first)
        nth = 0 if is_first else len(statement.combiners) - 1
        return nth, statement.combiners[nth].accumulator

    def _fold(self, step: LaneStep, fold: statements.Fold) -> None:
        cuts = ragged.cuts_in(self.memory, fold.segments)
        nth, type_ = self._combiner(fold, cuts)
        (tiles, *tiled), known = self._tiled(cuts, items_for(type_)), self._tiles_of(cuts)
        kernel, inputs = self._kernel(step, StepKernel.fold, nth, type_)
        outputs, passed = self.allocate(step.results, cuts.count), kernel.passed
        assert passed
        case = passed.case_of(inputs, (cuts.offsets and ref(cuts.offsets), cuts.count, cuts.width))
        is_safe, nbytes = case == passed.last, 2 * size_of(type_) * tiles
        if known.edges is None or known.edges.length < nbytes:
            known.edges = _unfilled(U8, nbytes)
        kernel(tiles, inputs, *tiled, known.edges, *outputs, is_safe, 1, not is_safe and tiles == 1)
        if tiles > 1:
            kernel(pieces(tiles, THREADS), inputs, *tiled, known.edges, *outputs, is_safe, 0, not is_safe)
        passed.note(case)

    def _scan(self, step: LaneStep, scan: statements.Scan) -> None:
        cuts = ragged.cuts_in(self.memory, scan.segments)
        if not cuts.total:
            self.leave_empty(scan.results)
            return
        nth, type_ = self._combiner(scan, cuts)
        tiles, *tiled = self._tiled(cuts, items_for(type_))
        kernel, inputs = self._kernel(step, StepKernel.scan, nth, type_, scan.to_end)
        state = _chain_state(tiles, S64.size * (1 + pieces(size_of(type_), S64.size)))
        kernel(tiles, inputs, *tiled, state, *self.allocate(scan.results, cuts.total))


_RUNNERS: dict[type, Callable[[Runner, LaneStep, Any], None]] = {
    statements.Measure: Runner._measure,
    statements.Write: Runner._write,
    statements.Save: Runner._write,
    statements.Generate: Runner._generate,
    statements.Filter: Runner._filter,
    statements.Fold: Runner._fold,
    statements.Scan: Runner._scan,
    statements.Map: Runner._map,
    statements.HostCall: Runner._host,
    ir.Collective: Runner._empty,
}
