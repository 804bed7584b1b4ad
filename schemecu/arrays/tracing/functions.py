"""Traces a procedure into functions of lanes. A call that cannot be inlined becomes a `Call` of one.

Those are the calls of a recursion, and of a loop that makes a collective statement at each turn. A function
is specialised to the layout of its arguments. That of its result is found by tracing it again until it holds.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice, pairwise
from typing import Any, TypeAlias

from schemecu.arrays.staging.places import ONE, Staged
from schemecu.arrays.tracing import collectives, layouts, lists
from schemecu.arrays.tracing.kinds import ArrayKind, Kind, array_argument, conformed, kind_of, row_shape_of
from schemecu.arrays.tracing.lanes import (
    LaneUnit,
    Retrace,
    collectives_in,
    emit,
    frame_of,
    is_unguarded,
    new_frame,
    region,
    require_settled_types,
)
from schemecu.arrays.tracing.layouts import Layout
from schemecu.arrays.tracing.passing import Passing, rebuilt
from schemecu.arrays.tracing.selection import as_run
from schemecu.arrays.tracing.statements import Call, LaneFunction
from schemecu.arrays.tracing.tables import Table, new_elements, new_table, run_of
from schemecu.arrays.tracing.uniformity import inputs_of
from schemecu.offload import ir, shapes
from schemecu.offload.builder import Builder
from schemecu.offload.cells import Cell
from schemecu.offload.control import Join, distribute, for_each_option
from schemecu.offload.free_variables import is_shipped
from schemecu.offload.ir import Buffer, Scalar, Value, Var
from schemecu.offload.lowering.numbers import in_passing, passed, restored
from schemecu.offload.refusals import Refusal
from schemecu.offload.registry import LOWERINGS
from schemecu.offload.staged import Choice, Closure, Primitive, Struct
from schemecu.offload.types import StructType, Type
from schemecu.offload.verify import after_pass
from schemecu.scheme import core
from schemecu.values.position import Position
from schemecu.values.scalars import S64, ScalarType

_MOST_TRIES = 200
_MOST_RESULTS = 12
_MOST_VERSIONS = 32
# Each level of nesting multiplies the time of a trace, so arguments that nest without end are stopped early.
_MOST_DEEPENINGS = 4
# These look at an array's place in memory, or at little of it, so they are emitted for each alternative.
_DISTRIBUTED = ("array-ref", "array-row", "array-slice", "array-size", "array-shape", "array-rank")

# A procedure's code. A standard library's reports errors at its caller, whose place comes with it.
_Key: TypeAlias = tuple[core.Lambda | core.CaseLambda, Position | None]


@dataclass(eq=False)
class _Version:
    """A procedure, for some arguments. Without a `result` it never returns, as far as is known."""

    key: _Key
    arguments: Layout
    result: Layout | None
    function: LaneFunction
    is_open: bool = True
    is_assumed: bool = False
    changes: int = 0


def _linked(builder: Builder) -> Refusal:
    return builder.refusal(
        "the recursion builds linked data, and the device has no heap",
        "keep the nodes in an array of records, and link them by their indices",
    )


def _numbers(kinds: Sequence[Kind]) -> StructType:
    return StructType(None, tuple(in_passing(each) for each in kinds if isinstance(each, ScalarType)))


def _restored(builder: Builder, number: Scalar, kind: Kind) -> Scalar:
    assert isinstance(kind, ScalarType)
    return restored(builder, number, kind)


def _parameter_type(kinds: Sequence[Kind]) -> StructType:
    """An array is given as its start in a table, its extents and any shape of its rows."""
    types: list[Type] = []
    for kind in kinds:
        types += (
            [S64] * (1 + kind.rank + kind.has_row_shape * getattr(kind.element, "rank", 0))
            if isinstance(kind, ArrayKind)
            else _numbers([kind]).fields
        )
    return StructType(None, tuple(types))


class Tracer(LaneUnit):
    def __init__(self) -> None:
        super().__init__()
        # What each input was made from.
        self.nodes: dict[Value, shapes.Node] = {}
        self._outlined: set[Hashable] = set()
        self._versions: list[_Version] = []
        # The layouts that versions began with, each with the version as it ended.
        self._earlier: list[tuple[Layout, _Version]] = []
        self._is_entering = False
        # The buffers that hold the results of calls.
        self._returned: set[Var | Buffer] = set()

    def _captured_input(self, node: Any, now: Any) -> Value:
        self.nodes[value := super()._captured_input(node, now)] = node
        self.constants.add(value)
        return value

    def _compound(self, node: shapes.Node, value_at: Callable[[int], Value]) -> Value:
        value = super()._compound(node, value_at)
        if type(value).__eq__ is object.__eq__:
            self.constants.add(value)
        return value

    # The specialiser's hooks.

    def is_outlined(self, closure: Closure) -> bool:
        return any(each.is_open and each.key[0] is closure.code for each in self._versions)

    def outline(self, call: Hashable) -> None:
        if call not in self._outlined:
            self._outlined.add(call)
            raise Retrace

    def note_loop(self, call: Hashable, loop: ir.Loop) -> None:
        if any(isinstance(each, ir.Collective) for each in ir.before_repeat(loop)):
            self.outline(call)

    def takes_call(self, builder: Builder, operator: Value, arguments: Sequence[Value], join: Join) -> bool:
        if self.is_in_one_thread:
            return False
        if isinstance(operator, Primitive):
            return self._takes_primitive(builder, operator.name, arguments, join)
        is_entering, self._is_entering = self._is_entering, False
        if not isinstance(operator, Closure) or is_entering:
            return False
        key = operator.code, builder.position if is_shipped(operator.code) else None
        is_open = any(each.is_open and each.key == key for each in self._versions)
        if not is_open and (builder.path, operator.code) not in self._outlined:
            return False
        if ((key,), operator.code) not in self._outlined and builder.specialiser.is_turn(
            operator, arguments, join
        ):
            return False
        passing = Passing(builder, Struct(None, (operator, *arguments)))

        def call(_: Value | None = None) -> None:
            if choice := passing.open_choice():
                distribute(builder, choice, call)
            else:
                join.leave(self._call(builder, key, passing))

        call()
        return True

    def _takes_primitive(self, builder: Builder, name: str, arguments: Sequence[Value], join: Join) -> bool:
        if any(isinstance(each, Choice) for each in arguments):
            # An operation for each alternative would multiply the launches, and the alternatives after it.
            kinds = [kind_of(builder, each) if isinstance(each, Choice) else None for each in arguments]
            if not name.startswith("array-") or name in _DISTRIBUTED or not any(kinds):
                return False
            pairs = zip(arguments, kinds, strict=True)
            join.leave(
                builder.primitive(name, *(conformed(builder, x, kind) if kind else x for x, kind in pairs))
            )
            return True
        takes = name in lists.RULES and (name not in LOWERINGS or LOWERINGS[name].takes(len(arguments)))
        if value := takes and lists.RULES[name](builder, name, arguments):
            join.leave(value)
        return bool(value)

    # Tracing.

    def traced(
        self, function: LaneFunction, build: Callable[[Builder], None], is_single: bool = False
    ) -> LaneFunction:
        """`build` emits its body, and sets all else of it."""

        def framed(builder: Builder) -> None:
            self.costly, self.reads = {}, type(self.reads)()
            with new_frame(builder, is_single) as function.frame:
                build(builder)

        outer, known = (self.frames, self.trials, self.costly, self.reads), len(self._versions)
        try:
            for _ in range(_MOST_TRIES):
                self.frames, self.trials = [], 0
                try:
                    traced = self.specialised(function.name, (), framed)
                except Retrace as retrace:
                    del self._versions[known:]
                    if retrace.args and retrace.args[0] is not function:
                        raise
                else:
                    self._check(traced, function)
                    return function
            raise Refusal(f"{self.what}: the types of its recursions do not settle")
        finally:
            self.frames, self.trials, self.costly, self.reads = outer

    def _check(self, traced: ir.Function, function: LaneFunction) -> None:
        given = [x for table in function.sources for x in table.variables if isinstance(x, Var)]
        after_pass("tracing", traced, [*self.spelled, *self.uniform, function.frame.lane, *given])

    def _version(self, builder: Builder, key: _Key, layout: Layout) -> _Version:
        alike = [each for each in self._versions if each.key == key]
        for version in alike:
            if layouts.joined(version.arguments, layout, is_result=False) == version.arguments:
                version.is_assumed |= version.is_open
                return version
        unfinished = [each for each in alike if each.is_open]
        for version in reversed(unfinished):
            if wider := layouts.joined(version.arguments, layout, is_result=False):
                version.arguments = wider
                raise Retrace(version.function)
        depths = [layouts.nesting(each) for each in (*(x.arguments for x in unfinished), layout)]
        deepenings = sum(outer < inner for outer, inner in pairwise(accumulate(depths, max)))
        if layouts.is_linked(layout) or len(unfinished) == _MOST_VERSIONS or deepenings > _MOST_DEEPENINGS:
            raise _linked(builder)
        ended = next(
            (each for first, each in reversed(self._earlier) if (each.key, first) == (key, layout)), None
        )
        function = LaneFunction(key[0].name or "lambda")
        version = _Version(
            key, ended.arguments if ended else layout, ended.result if ended else None, function
        )
        known, position, calls = len(self._versions), builder.position, builder.calls[:] if key[1] else []

        def build(own: Builder) -> None:
            own.position, own.calls, own.path = position, calls[:], (key,)
            self._body(own, version)

        self._versions.append(version)
        try:
            self.traced(function, build)
        except BaseException:
            del self._versions[known:]
            raise
        version.is_open = False
        self._earlier.append((layout, version))
        return version

    def _body(self, builder: Builder, version: _Version) -> None:
        function, kinds = version.function, layouts.slots_of(version.arguments)
        function.parameters, function.results = new_elements(_parameter_type(kinds)), ()
        function.sources = [new_table(each.element) for each in kinds if isinstance(each, ArrayKind)]
        self.uniform.update(x for table in function.sources for x in table.variables if isinstance(x, Var))
        numbers, sources = (
            iter(builder.leaves(collectives.own(builder, function.parameters))),
            iter(function.sources),
        )

        def slot(kind: Kind) -> Value:
            if not isinstance(kind, ArrayKind):
                return _restored(builder, next(numbers), kind)
            start, *extents = islice(numbers, len(_parameter_type([kind]).fields))
            return run_of(next(sources), start, tuple(extents[: kind.rank]), tuple(extents[kind.rank :]))

        seen: list[Value] = []
        call = rebuilt(builder, version.arguments, map(slot, kinds), seen)
        assert isinstance(call, Struct)
        cells, self._is_entering = [each for each in seen if isinstance(each, Cell)], True
        value = self._released(builder, builder.call(*call.fields))
        passing = Passing(builder, Struct(None, (value, *(cell.read() for cell in cells))), cells)
        layout = passing.layout(is_result=True)
        require_settled_types(builder)
        if not version.result or layouts.joined(version.result, layout, is_result=True) != version.result:
            version.result, version.changes = layout, version.changes + 1
            if layouts.is_linked(layout) or version.changes > _MOST_RESULTS:
                raise _linked(builder)
            if version.is_assumed:
                raise Retrace(function)
        kinds, slots = layouts.slots_of(version.result), passing.slots(version.result)
        pairs = list(zip(slots, kinds, strict=True))
        arrays = [
            collectives.stored(builder, slot, kind) for slot, kind in pairs if isinstance(kind, ArrayKind)
        ]
        scalars = Struct(None, tuple(passed(builder, slot) for slot in slots if isinstance(slot, Scalar)))
        function.results = [collectives.saved(builder, scalars, _numbers(kinds)), *arrays]

    def _released(self, builder: Builder, value: Value) -> Value:
        """Stores the arrays of the lanes that do not recur, so that what those are a part of can be freed."""

        def early(option: Value) -> Value:
            kind = kind_of(builder, option)
            if not (isinstance(option, Staged) and isinstance(kind, ArrayKind)):
                return option
            read = {each for each in inputs_of(builder, [option]) if isinstance(each, Buffer)}
            if read & self._returned or read <= self.constants:
                return option
            return collectives.own(builder, collectives.stored_rows(builder, option, kind, exact=True))

        recurs = any(isinstance(each, Call) for each in collectives_in(builder.scope.body))
        return for_each_option(builder, value, early) if recurs and isinstance(value, Choice) else value

    def _call(self, builder: Builder, key: _Key, passing: Passing) -> Value:
        require_settled_types(builder)
        version = self._version(builder, key, passing.layout(is_result=False))
        if version.result and passing.keep_cells_of(version.result):
            return self._call(builder, key, passing)
        result, frame = version.result, frame_of(builder)
        kinds, returned = layouts.slots_of(version.arguments), layouts.slots_of(result) if result else [S64]
        numbers: list[Scalar] = []
        # For the place of each array's start among the numbers: its table, and where that will lie.
        arrays: dict[int, tuple[Table, Var]] = {}
        for slot, kind in zip(passing.slots(version.arguments), kinds, strict=True):
            if isinstance(kind, ArrayKind):
                run = as_run(builder, array_argument(builder, self.what, slot), kind)
                arrays[len(numbers)] = run.table, Var(S64, "base")
                numbers += (
                    run.start,
                    *run.extents,
                    *(row_shape_of(run, kind.row_rank) if kind.has_row_shape else ()),
                )
            else:
                numbers.append(passed(builder, builder.scalar(slot)))
        ranks = None if is_unguarded(builder) else collectives.measured(builder, ONE, exact=True)
        rank, first = ranks.start(builder, frame.lane) if ranks else frame.lane, Var(S64, "first")
        parameters = new_elements(_parameter_type(kinds))
        tables = [
            new_elements(_numbers(returned)),
            *(new_table(x) for x in returned if isinstance(x, ArrayKind)),
        ]

        def write() -> None:
            given = [
                builder.emit("add", S64, x, arrays[at][1]) if at in arrays else x
                for at, x in enumerate(numbers)
            ]
            collectives.store(
                builder, parameters, builder.emit("add", S64, first, rank), Struct(None, tuple(given))
            )

        sources, bases = [table for table, _ in arrays.values()], [base for _, base in arrays.values()]
        made = [variable for table in tables for variable in table.variables]
        self._returned.update(made)
        emit(
            builder,
            Call(
                builder.position,
                operands=tuple(x for part in (*sources, *filter(None, [ranks])) for x in part.variables),
                results=(first, *bases, *parameters.buffers, *made),
                regions={"write": region(builder, (), write)},
                function=version.function,
                ranks=ranks,
                first=first,
                parameters=parameters,
                sources=sources,
                bases=bases,
                tables=tables,
            ),
        )
        if not ranks:
            frame.lane.tables.update(tables[0].variables)
        index = builder.emit("add", S64, first, rank)
        scalars, *rows = [x.read(builder, index) if ranks else collectives.own(builder, x) for x in tables]
        if result is None:
            raise builder.fail("a call that never ends has returned", builder.leaves(scalars))
        return self._result(builder, result, iter(builder.leaves(scalars)), iter(rows), passing.cells)

    def _result(
        self,
        builder: Builder,
        layout: Layout,
        numbers: Iterator[Scalar],
        arrays: Iterator[Value],
        cells: list[Cell],
    ) -> Value:
        slots = (
            next(arrays) if isinstance(kind, ArrayKind) else _restored(builder, next(numbers), kind)
            for kind in layouts.slots_of(layout)
        )
        result = rebuilt(builder, layout, slots, list(cells))
        assert isinstance(result, Struct)
        for cell, contents in zip(cells, result.fields[1:], strict=True):
            builder.specialiser.assign(cell, contents)
        return result.fields[0]
