"""Thread code: what one thread can run for one lane. `offload` compiles it into delayed columns.

It may well return an array, as long as that is a matter of saying where its elements come from.
What needs memory, a loop over a row or a stack is refused, and the interpreter takes it apart.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

from schemecu.arrays.nested import storage
from schemecu.arrays.nested.columns import Column, Form, Widening
from schemecu.arrays.nested.kinds import ArrayKind, Kind, as_staged, kind_of, stand_in
from schemecu.arrays.nested.launching import WHO
from schemecu.arrays.nested.outputs import Output, Outputs, Result, not_data
from schemecu.arrays.nested.staging import staged_values
from schemecu.arrays.nested.tasks import Lanes, Unreached
from schemecu.arrays.nested.values import (
    Bundle,
    Host,
    Leaf,
    Lifted,
    Literal,
    Structure,
    TreeNode,
    Unready,
    taken_apart,
)
from schemecu.arrays.staging.balance import LaneUnit
from schemecu.arrays.staging.places import Place, Staged
from schemecu.caches import Cache
from schemecu.offload.builder import Builder
from schemecu.offload.cells import Cell
from schemecu.offload.emitter import CallRecord
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.lowering.exactness import from_another_kernel
from schemecu.offload.refusals import Refusal
from schemecu.offload.staged import Struct, map_leaves
from schemecu.offload.unit import Unit
from schemecu.values.scalars import S64


class Way(NamedTuple):
    """What thread code may do besides."""

    # Assign the variables around it that hold numbers. It gives two values: its own, and theirs afterwards.
    assigns: bool = False
    # Make folds of any length, and arrays after any amount of work.
    is_alone: bool = False


_USUAL = Way()


class ThreadCode:
    """A call, for given kinds of value. The first value is the procedure, or Python code that emits.

    Without a `result` or a `refusal`, it always fails.
    """

    def __init__(self, structure: Structure, leaves: Sequence[Leaf], lanes: Lanes, way: Way) -> None:
        self._structure, self._way = structure, way
        self._position, self._name = lanes.position, lanes.name
        self._slots = [leaf if type(leaf) is Literal else type(leaf) for leaf in leaves]
        self._widenings = [leaf.widening for leaf in leaves if type(leaf) is Column]
        self._inputs = tuple(leaf.taken()[0] for leaf in leaves if type(leaf) is Host)
        self.result: Result = None
        self.refusal: Refusal | None = None
        # Whether it makes an array, with much to do for a lane before the work for its elements.
        self.is_heavy = False
        # Whether it has to be run for its checks alone.
        self.is_unchecked = True
        # The numbers of the leaves that an element of the result reads at several places.
        self.reread: list[int] = []
        # For each box in the call, whether it may be assigned.
        self.assignable: list[bool] = []
        unit = Unit(WHO) if way.is_alone else LaneUnit(WHO)
        hosts = [unit.captured(*leaf.taken()) for leaf in leaves if type(leaf) is Host]
        kinds = [leaf.kind for leaf in leaves if type(leaf) is Column]
        try:
            unit.function("trial", (), lambda builder: self._try(builder, hosts, kinds))
        except Refusal as refusal:
            self.refusal = refusal.with_traceback(None)
        # For a call that is compiled into a kernel but has no column's value.
        self.bare = Form(self._emit, self._inputs, can_fail=self.is_unchecked)
        # Whether nothing is gained by taking it apart, since it gives one value at little cost.
        self.is_plain = not (self.refusal or self.is_heavy or isinstance(self.result, Bundle))

    def run(self, leaves: Sequence[Leaf], lanes: Lanes) -> Lifted:
        if self.refusal:
            raise _again(self.refusal)
        if self.is_unchecked:
            storage.check(column_over(self.bare, S64, leaves, lanes.count))
        if self.result is None:
            assert not lanes.count
            raise Unreached
        for index in self.reread:
            if type(leaf := leaves[index]) is Column:
                leaf.expect_reuse()
        return _value(self.result, leaves, lanes.count)

    @contextmanager
    def _in_place(self, builder: Builder) -> Iterator[None]:
        """Errors in what is emitted within are reported where the call stands, whichever kernel it is in."""
        outer = builder.position, builder.calls
        builder.position = self._position
        builder.calls = [CallRecord(self._name, self._position, False)] if self._name else []
        try:
            yield
        finally:
            builder.position, builder.calls = outer

    def _leaves(self, builder: Builder, hosts: Sequence[Value], columns: Sequence[Value]) -> list[Value]:
        columns = [_widened(builder, *each) for each in zip(columns, self._widenings, strict=True)]
        sources: dict[object, Iterator[Value]] = {Host: iter(hosts), Column: iter(columns)}
        return [
            builder.lift(slot.value) if type(slot) is Literal else next(sources[slot]) for slot in self._slots
        ]

    def _call(self, builder: Builder, leaves: Sequence[Value]) -> Value:
        with self._in_place(builder):
            (procedure, *arguments), contents = staged_values(
                builder, self._structure, leaves, self._way.assigns
            )
            if isinstance(procedure, Value):
                value = builder.call(procedure, *arguments)
            else:
                value = builder.value(procedure(builder, *arguments))
        if not self._way.assigns:
            return value
        self.assignable = [isinstance(each, Cell) for each in contents]
        return Struct(None, (value, Struct(None, tuple(x.read() for x in contents if isinstance(x, Cell)))))

    def _leaves_in(self, builder: Builder, lane: Scalar, parts: Sequence[Any]) -> list[Value]:
        hosts, readers = parts[: len(self._inputs)], parts[len(self._inputs) :]
        return self._leaves(builder, hosts, [read(builder, lane) for read in readers])

    def _emit(self, builder: Builder, lane: Scalar, *parts: Any) -> Value:
        return self._call(builder, self._leaves_in(builder, lane, parts))

    def _tried(self, builder: Builder, leaves: Sequence[Value]) -> Value:
        return self._call(builder, leaves)

    def _try(self, builder: Builder, hosts: Sequence[Value], kinds: Sequence[Kind]) -> None:
        self.result, self.is_unchecked = None, True
        reads: Counter[Value] = Counter()
        columns = [_counted(stand_in(builder, kind), reads) for kind in kinds]
        leaves = self._leaves(builder, hosts, columns)
        value = self._tried(builder, leaves)
        # Python code is called for the column that it makes.
        passed = None if isinstance(self._structure[0], TreeNode) else leaves
        outputs = Outputs(builder, self._inputs, columns, passed, self._placed, self._way.is_alone)
        reads.clear()
        with self._in_place(builder):
            self.result = outputs.of(value, self._emit)
        self.is_heavy, self.is_unchecked = outputs.is_heavy, outputs.is_unchecked
        self.reread = [
            index for index, leaf in enumerate(leaves) if isinstance(leaf, Staged) and reads[leaf] > 1
        ]

    def _placed(self, value: Value) -> Value:
        """An array whose elements, when they are emitted later, report errors at the place that made it."""
        array = as_staged(value)
        if array is None:
            return value

        def element(builder: Builder, place: Place) -> Value:
            with self._in_place(builder):
                return array.read(builder, place)

        return replace(array, element=element)


def _widened(builder: Builder, value: Value, widening: Widening) -> Value:
    is_rounded = widening is Widening.ANY_INTEGER
    return (
        map_leaves(value, lambda leaf: from_another_kernel(builder, leaf, is_rounded)) if widening else value
    )


def _counted(value: Value, reads: Counter[Value]) -> Value:
    """The same value. If it is an array, `reads` counts the elements that are emitted."""
    if not isinstance(value, Staged):
        return value

    def element(builder: Builder, place: Place) -> Value:
        reads[array] += 1
        return value.element(builder, place)

    array = replace(value, element=element)
    return array


_compiled: Cache[Hashable, ThreadCode] = Cache()


def compiled_call(
    values: Sequence[Lifted], lanes: Lanes, way: Way = _USUAL, kind: type[ThreadCode] = ThreadCode
) -> tuple[ThreadCode, Sequence[Leaf]]:
    """The code for a procedure and its arguments, and their leaves."""
    parts = taken_apart(values)
    kinds = [
        (leaf.kind, leaf.widening)
        if type(leaf) is Column
        else leaf.taken()[0]
        if type(leaf) is Host
        else leaf
        for leaf in parts.leaves
    ]
    key: tuple[Any, ...] = (lanes.position, lanes.name, way, kind, *parts.nodes, *kinds)
    found = _compiled.get(key)
    if found is None:
        found = _compiled[key] = kind(tuple(parts.nodes), parts.leaves, lanes, way)
    return found, parts.leaves


def column_over(
    form: Form, kind: Kind, leaves: Sequence[Leaf], count: int, is_repeated: bool = False
) -> Column:
    """With `is_repeated`, it will be read for each element of some array."""
    inputs: list[Any] = []
    operands = []
    # Without lanes nothing may be computed, not even what would be the same for all of them.
    varies = not count
    for leaf in leaves:
        if type(leaf) is Column:
            operands.append(leaf)
            varies |= leaf.count is not None
            if not isinstance(leaf.kind, ArrayKind) and (is_repeated or leaf.count is None):
                leaf.expect_reuse()
        elif type(leaf) is Host:
            inputs += leaf.taken()[1]
    return Column(form, kind, count if varies else None, inputs, operands)


def _value(result: Any, leaves: Sequence[Leaf], count: int) -> Lifted:
    if type(result) is Output:
        return column_over(result.form, result.kind, leaves, count, isinstance(result.kind, ArrayKind))
    if type(result) is Bundle:
        return Bundle(result.tag, [_value(field, leaves, count) for field in result.fields])
    return leaves[result] if type(result) is int else result


def _again(refusal: Refusal) -> Refusal:
    """A copy to raise, since a traceback on the one that is kept would keep columns alive."""
    made = type(refusal)(refusal.message, *refusal.irritants, hint=refusal.hint, position=refusal.position)
    made.backtrace = copy(refusal.backtrace)
    return made


def result_of(compiled: ThreadCode) -> Result:
    if compiled.refusal:
        raise _again(compiled.refusal)
    return compiled.result


def call(lanes: Lanes, *values: Lifted) -> Lifted:
    """The value of a procedure and its arguments, which must be thread code."""
    compiled, leaves = compiled_call(values, lanes)
    return compiled.run(leaves, lanes)


def call_if_plain(lanes: Lanes, *values: Lifted) -> Lifted:
    """None if the call is better taken apart, or if some value is not ready."""
    try:
        compiled, leaves = compiled_call(values, lanes)
    except Unready:
        return None
    return compiled.run(leaves, lanes) if compiled.is_plain else None


def _as_data(builder: Builder, value: Value) -> Value:
    if kind_of(builder, value) is None:
        raise not_data(builder, value)
    return value


def as_column(lanes: Lanes, value: Lifted) -> Column:
    column: Column = value if type(value) is Column else call(lanes, _as_data, value)
    return column


def column_if_data(lanes: Lanes, value: Lifted) -> Column | None:
    if type(value) is not Column and compiled_call((_as_data, value), lanes)[0].refusal:
        return None
    return as_column(lanes, value)
