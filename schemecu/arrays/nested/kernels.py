"""The kernels of flattened code: with a thread for each lane, or shared out by the elements of all lanes."""

from __future__ import annotations

from functools import cache, partial
from typing import Any, TypeAlias

from schemecu.arrays.elements import size_of, storage_types
from schemecu.arrays.kernels import glue
from schemecu.arrays.kernels.glue import flag
from schemecu.arrays.kernels.job import THREADS
from schemecu.arrays.kernels.writer import KernelWriter
from schemecu.arrays.nested.flatten import LaneStep
from schemecu.arrays.nested.passed_checks import PassedChecks
from schemecu.arrays.nested.replay import Replay, parts_of
from schemecu.arrays.staging.places import ZERO, zero_of
from schemecu.arrays.tracing import statements
from schemecu.arrays.tracing.functions import Tracer
from schemecu.arrays.tracing.lanes import WHO
from schemecu.offload import ir, shapes
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Buffer, Scalar, Value, Var
from schemecu.offload.ranges.analysis import analyse
from schemecu.offload.ranges.assumptions import Assumptions
from schemecu.offload.render.functions import Rendering
from schemecu.offload.render.names import c_type
from schemecu.offload.staged import Struct
from schemecu.offload.types import NOTHING, StructType, Type
from schemecu.offload.unit import LONGEST_VECTOR
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import S64, U8, U64

# The value of each input, and of each result of the steps so far.
Bindings: TypeAlias = dict[Any, Any]

# What a thread takes of a tile. An odd number keeps the threads' runs in different banks of shared memory.
ITEMS = 7
_TILE_BYTES = 36 << 10
# There is no need to wait for a kernel whose result the host is about to read.
_READ_NEXT = "False"


@cache
def items_for(type_: Type) -> int:
    fitting = _TILE_BYTES // (THREADS * size_of(type_))
    if not fitting:
        raise SchemeError(
            f"{WHO}: {type_} records of {size_of(type_)} bytes are too large for a fold, scan or filter",
            hint=f"the limit is {_TILE_BYTES // THREADS} bytes; work on their indices instead",
        )
    return min(ITEMS, fitting - 1 | 1)


def _has_checks(function: ir.Function) -> bool:
    return any(isinstance(each, ir.Check) for each in ir.walk(function.body))


def _unless_check(statement: ir.Statement) -> ir.Body:
    """A check that always fails stays, since it ends its path."""
    return [] if isinstance(statement, ir.Check) and isinstance(statement.test, ir.Var) else [statement]


class StepKernel(KernelWriter):
    """One of its methods compiles it. It takes as inputs what its slices turn out to use."""

    trusts_inputs = True

    def __init__(self, step: LaneStep, tracer: Tracer, memory: Bindings) -> None:
        self._samples: list[Any] = []
        super().__init__(WHO, self._samples)
        self._step, self._tracer, self._nodes, self._memory = step, tracer, tracer.nodes, memory
        self.unit.definitions, self.unit.prints = tracer.definitions, tracer.prints
        self._declared: dict[Value, Value] = {}
        self._keys: list[Value] = []
        self.passed: PassedChecks | None = None

    def inputs(self, memory: Bindings) -> list[Any]:
        return [memory[key] for key in self._keys]

    def __call__(self, blocks: int, inputs: list[Any], *own: Any) -> None:
        self._launch(blocks, inputs, (), (), (), *own)

    def _given(self, thing: Value) -> Value:
        if isinstance(thing, Var) and (spelling := self._tracer.spelled.get(thing, "")).isdigit():
            return self.unit.known_at_launch(thing.name, spelling, thing.type)
        if thing not in self._declared:
            self._declare(next((each for each in self._nodes if thing in parts_of(each)), thing))
        return self._declared[thing]

    def _declare(self, key: Value) -> None:
        unit, now = self.unit, self._memory[key]
        if key in self._nodes:
            made = unit.captured(shapes.CaptureShape((self._nodes[key],)), [now])
        elif isinstance(key, Buffer):
            made = unit.vector(key.name, key.element, "inout" if key in self._step.results else "in")
        else:
            assert isinstance(key, Var)
            made = unit.scalar(key.name, key.type, 0, LONGEST_VECTOR)
        self._declared.update(zip(parts_of(key), parts_of(made), strict=True))
        self._keys.append(key)
        self._samples.append(now)

    def _replay(self, builder: Builder, name: str, lane: Scalar) -> Replay:
        return Replay(builder, self._given, self._step.slices[name], self._step.frame, lane)

    def _finish(self, name: str, header: str, statement: str, waits: str = "True") -> None:
        """Profiles show it by that name."""
        self.unit.what, self._memory = name, {}
        self._launch = self.compile(header, statement, waits=waits)
        self._samples.clear()

    # A thread for each lane.

    def _lane(self, builder: Builder, lane: Scalar) -> Value:
        replay = self._replay(builder, "lane", lane)
        replay.saves = self._step.saves
        builder.scope.body.append(ir.Assign(None, replay.length, ZERO))
        replay.run_frame(self._step.frame)
        return builder.emit("copy", S64, replay.length, effect="reads")

    def each_lane(self) -> None:
        self.unit.function("lane", (S64,), lambda builder, lane: self._lane(builder, lane) and None, NOTHING)
        index = "skeleton::thread_index()"
        self._finish("nested-lanes", "lanes", f"if ({index} < {self.scalar('count')}) functor.lane({index});")

    def offsets(self) -> None:
        self.define("lane", (S64,), self._lane, S64)
        own = [self.scalar("count"), self.vector("state", U64, "inout"), self.vector("offsets", S64, "out")]
        call = f"skeleton::lane_offsets<{THREADS}, {ITEMS}>({', '.join(own)}, functor);"
        self._finish("nested-offsets", "lanes", call, _READ_NEXT)

    # A thread for each few elements.

    def _define_region(self, name: str, region: str, types: tuple[Type, ...], result: Type) -> None:
        """Its first parameter is a lane. For an idle one it gives zeros, or the left of two operands."""
        code = self._step.statements[0].regions[region]

        def build(builder: Builder, lane: Scalar, *given: Value) -> Value:
            replay, leaves = (
                self._replay(builder, region, lane),
                [x for each in given for x in builder.leaves(each)],
            )
            idle = given[0] if len(given) > 1 else zero_of(builder, result)
            return replay.follow(lambda: replay.value(code, leaves, result), idle)

        self.define(name, (S64, *types), build, result)

    def _segments(self) -> str:
        members = [*map(self.scalar, ("rows", "total", "width"))]
        members += [self.vector(name, S64, "in") for name in ("starts", "tile_rows")]
        return f"skeleton::Segments{{{', '.join(members)}}}"

    def _sink(self, type_: Type, skipped: int = 0, mode: str = "out", is_bounded: bool = False) -> str:
        """Stores each leaf of a value in a vector of its own, but for the first few.

        One that `is_bounded` takes the vectors' length before them, and drops what lies beyond it.
        """
        guard = [f"if (at >= {self.scalar('room')}) return;"] if is_bounded else []
        leaves = list(zip(storage_types(type_), glue.members(type_, "value"), strict=True))[skipped:]
        stores = [
            f"{self.vector(f'out{k}', leaf, mode)}[at] = {member};" for k, (leaf, member) in enumerate(leaves)
        ]
        heading = f"const auto sink = [&](skeleton::Index at, const {c_type(type_)} &value)"
        self._lines.append(f"{heading} {{ {' '.join([*guard, *stores])} }};")
        return "sink"

    def copy(self, type_: Type) -> None:
        self._define_region("element", "element", (S64,), type_)
        call = f"skeleton::copy_rows<{THREADS}, {ITEMS}>({self._segments()}, functor, {self._sink(type_)});"
        self._finish("nested-copy", "segments", call)

    def filter(self, marked: StructType, is_bounded: bool) -> None:
        self._define_region("element", "element", (S64,), marked)
        own = [
            self._segments(),
            self.vector("state", U64, "inout"),
            self.vector("offsets", S64, "out"),
            "functor",
        ]
        own.append(self._sink(marked, skipped=1, mode="inout", is_bounded=is_bounded))
        call = f"skeleton::filter_rows<{THREADS}, {items_for(marked)}>({', '.join(own)});"
        self._finish("nested-filter", "segments", call, _READ_NEXT)

    def _define_terms(self, nth: int) -> Type:
        """The functions that segmented_folds.cuh names. It gives the type of what is stored."""
        step, statement = self._step, self._step.statements[0]
        assert isinstance(statement, statements.Combine)
        combiner, table = statement.combiners[nth], statement.table
        type_ = combiner.accumulator
        result = (
            StructType(None, tuple(each.type for each in step.ending.values)) if step.ending else table.kind
        )

        def finish(builder: Builder, lane: Scalar, accumulator: Value) -> Value:
            total, ending = combiner.finish(builder, accumulator), step.ending
            if not ending:
                return total
            replay = self._replay(builder, "lane", lane)
            for buffer, leaf in zip(table.buffers, builder.leaves(total), strict=True):
                replay.held[buffer] = partial(lambda held, *_: held, builder.cast(leaf, buffer.element))
            replay.run_frame(step.frame)
            return Struct(None, tuple(map(replay.of, ending.values)))

        for name in ("element", "safe_element"):
            self._define_region(name, f"element {nth}", (S64,), type_)
        ir.rewrite(self.unit.functions["safe_element"].body, _unless_check)
        self._define_region("combine", f"combine {nth}", (type_, type_), type_)
        self._define_region("initial", f"initial {nth}", (), type_)
        self.define("finish", (S64, type_), finish, result)
        self.define("settle", (type_, type_), combiner.settle, type_)
        self.define("residue", (type_, type_), combiner.residue, type_)
        self.define("nothing", (), combiner.nothing, type_)
        return result

    def fold(self, nth: int, type_: Type) -> None:
        result, unit, terms = self._define_terms(nth), self.unit, ("element", "safe_element")
        usages = Rendering(unit, analyse(unit, Assumptions())).usages
        rows = {
            name: unit.functions[name].parameters[0][0] for name in (*terms, "combine", "initial", "finish")
        }
        indices = [*rows.values(), *(unit.functions[name].parameters[1][0] for name in terms)]
        # Without its checks, `safe_element` seems able to overflow in more ways than it can.
        self.passed = PassedChecks(unit, {x: usages[x] for x in usages if x != "safe_element"}, indices)
        segments, edges = self._segments(), self.vector("edges", U8, "inout")
        sink = self._sink(result, mode="inout")
        arguments = f"{segments}, (skeleton::Edges<{c_type(type_)}> *){edges}, functor, {sink}"
        is_safe = f"{self.scalar('is_safe')} || {flag(not _has_checks(unit.functions['element']))}"
        tiling = f"{THREADS}, {items_for(type_)}"
        by_row = ", ".join(flag(rows[name] in usages[name].counts) for name in terms)
        within = f"skeleton::fold_within_tiles<{tiling}, {by_row}>({is_safe}, {arguments});"
        across = f"skeleton::fold_across_tiles<{tiling}>({arguments});"
        call = f"if ({self.scalar('is_first')}) {within} else {across}"
        self._finish("nested-fold", "segmented_folds", call, self.scalar("waits"))

    def scan(self, nth: int, type_: Type, to_end: bool) -> None:
        result = self._define_terms(nth)
        own = [self._segments(), self.vector("state", U64, "inout"), "functor", self._sink(result)]
        layout = f"{THREADS}, {items_for(type_)}, {flag(to_end)}, {c_type(type_)}"
        self._finish("nested-scan", "segmented_folds", f"skeleton::scan_rows<{layout}>({', '.join(own)});")
