"""Stretches of code that one thread can run for one lane. `offload` compiles them into delayed columns.

A stretch may well return an array, as long as that is a matter of saying where its elements come from.
What needs memory, a loop over a row or a stack is refused, and the interpreter takes it apart.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from math import prod
from typing import Any

from schemecu.arrays.nested import storage
from schemecu.arrays.nested.columns import Column, Form
from schemecu.arrays.nested.kinds import ArrayKind, Kind, as_staged, conformed, kind_of, stand_in
from schemecu.arrays.nested.plans import WHO
from schemecu.arrays.nested.tasks import Lanes, Unreached
from schemecu.arrays.nested.values import (
    EITHER,
    LIST,
    VALUES,
    Bundle,
    Host,
    Leaf,
    Lifted,
    Literal,
    Makers,
    Node,
    Structure,
    put_together,
    taken_apart,
)
from schemecu.arrays.staging import measures
from schemecu.arrays.staging.balance import LaneUnit
from schemecu.arrays.staging.places import Staged
from schemecu.arrays.staging.slicing import is_global_load
from schemecu.offload import ir, staged
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Scalar, Value
from schemecu.offload.refusals import Refusal
from schemecu.scheme import core
from schemecu.values.atoms import boolean
from schemecu.values.position import Position
from schemecu.values.scalars import BOOL, S64

# Code that makes an array runs again for each element, so more than this is stored for each lane instead.
_MOST_REPEATED = 40
_TRUTHS = {truth: Literal(boolean(truth)) for truth in (False, True)}


class Stretch:
    """A call, for given kinds of value. The first value is the procedure, or Python code that emits.

    Its `result` is an `Output`, a `Literal`, the number of the leaf that Scheme code returns, or a `Bundle`
    of those. Without a result or a `refusal`, it always fails.
    """

    def __init__(self, structure: Structure, leaves: Sequence[Leaf], position: Position) -> None:
        self._structure = structure
        self._position = position
        self._slots = [leaf if type(leaf) is Literal else type(leaf) for leaf in leaves]
        self._inputs = tuple(leaf.taken()[0] for leaf in leaves if type(leaf) is Host)
        self.result: Any = None
        self.refusal: Refusal | None = None
        # Whether the result is one column, with little to do for a lane before the work for its elements.
        self.is_plain = True
        # The numbers of the leaves that an element of the result reads at several places.
        self.reread: list[int] = []
        unit = LaneUnit(WHO)
        hosts = [unit.captured(leaf.taken()[0], leaf.taken()[1]) for leaf in leaves if type(leaf) is Host]
        kinds = [leaf.kind for leaf in leaves if type(leaf) is Column]
        try:
            unit.function("trial", (), lambda builder: self._try(builder, hosts, kinds))
        except Refusal as refusal:
            self.refusal = refusal.with_traceback(None)
        # For a call that is compiled into a kernel but has no column's value, such as one that fails.
        self.bare = Form(self._emit, self._inputs, can_fail=self.result is None)

    def _leaves(self, builder: Builder, hosts: Sequence[Value], columns: Sequence[Value]) -> list[Value]:
        sources: dict[object, Iterator[Value]] = {Host: iter(hosts), Column: iter(columns)}
        return [
            builder.lift(slot.value) if type(slot) is Literal else next(sources[slot]) for slot in self._slots
        ]

    def _call(self, builder: Builder, leaves: Sequence[Value]) -> Value:
        def closure(code: Any, environment: dict[Any, Any]) -> Value:
            environments.append(environment)
            return staged.Closure(code, environment)

        def bundle(tag: Any, fields: list[Any]) -> Value:
            if tag == EITHER:
                return builder.branch(fields[0], lambda: fields[1], lambda: fields[2])
            return (
                builder.list(fields)
                if tag == LIST
                else staged.Struct(None if tag == VALUES else tag, tuple(fields))
            )

        environments: list[dict[Any, Any]] = []
        outer, builder.position = builder.position, self._position
        (procedure, *arguments), _ = put_together(self._structure, leaves, Makers(closure, bundle, False))
        for environment in environments:
            builder.unit.literals.update(
                item for item in environment.items() if type(item[0]) is core.Constant
            )
        try:
            if isinstance(procedure, Value):
                return builder.call(procedure, *arguments)
            return builder.value(procedure(builder, *arguments))
        finally:
            builder.position = outer

    def _emit(self, builder: Builder, lane: Scalar, *parts: Any) -> Value:
        hosts, readers = parts[: len(self._inputs)], parts[len(self._inputs) :]
        return self._call(builder, self._leaves(builder, hosts, [read(builder, lane) for read in readers]))

    def _try(self, builder: Builder, hosts: Sequence[Value], kinds: Sequence[Kind]) -> None:
        self.result, self.is_plain = None, True
        reads: Counter[Value] = Counter()
        columns = [_counted(stand_in(builder, kind), reads) for kind in kinds]
        leaves = self._leaves(builder, hosts, columns)
        value = self._call(builder, leaves)
        body = builder.scope.body
        lane_cost = measures.cost(body)
        can_fail = any(isinstance(each, ir.Check) for each in ir.walk(body))

        def output(part: Value, path: tuple[int, ...]) -> Any:
            same = [index for index, leaf in enumerate(leaves) if leaf is part]
            if same and not can_fail and not isinstance(self._structure[0], Node):
                return same[0]
            # A test that the kinds decide must not run its other side, which may make no sense for them.
            is_decided = isinstance(part, Const) and part.type is BOOL and not builder.unit.pinned
            if is_decided and not can_fail and not isinstance(self._structure[0], Node):
                return _TRUTHS[part == Const(BOOL, True)]
            elements: ir.Body = []
            kind = kind_of(builder, part, elements)
            if kind is not None:
                self.is_plain &= not isinstance(kind, ArrayKind) or lane_cost <= _MOST_REPEATED
                form = Form(
                    self._emitter(path, kind),
                    self._inputs,
                    _element_cost(elements) if isinstance(kind, ArrayKind) else lane_cost,
                    can_fail,
                )
                _note_shape(form, part, columns)
                return Output(form, kind)
            self.is_plain = False
            if isinstance(part, staged.Datum):
                return Literal(part.value)
            if isinstance(part, staged.Items | staged.Struct):
                tag = LIST if isinstance(part, staged.Items) else part.record_type or VALUES
                return Bundle(
                    tag, [output(each, (*path, at)) for at, each in enumerate(_fields(builder, part))]
                )
            raise _not_data(builder, part)

        reads.clear()
        self.result = output(value, ())
        self.reread = [index for index, leaf in enumerate(leaves) if type(leaf) is Staged and reads[leaf] > 1]

    def _emitter(self, path: tuple[int, ...], kind: Kind) -> Callable[..., Value]:
        def emit(builder: Builder, *given: Any) -> Value:
            value = self._emit(builder, *given)
            for at in path:
                value = _fields(builder, value)[at]
            return conformed(builder, _placed(value, self._position), kind)

        return emit


@dataclass(frozen=True)
class Output:
    form: Form
    kind: Kind


def _element_cost(body: ir.Body) -> int:
    """Without its loads, which reading a stored copy would take too."""
    return measures.cost(body) - measures.cost([each for each in ir.walk(body) if is_global_load(each)])


def _counted(value: Value, reads: Counter[Value]) -> Value:
    """The same value. If it is an array, `reads` counts the elements that are emitted."""
    if not isinstance(value, Staged):
        return value

    def element(builder: Builder, place: Any) -> Value:
        reads[array] += 1
        return value.element(builder, place)

    array = Staged(value.extents, element)
    return array


def _placed(value: Value, position: Position) -> Value:
    """An array whose elements, when they are emitted later, report errors at the place that made it."""
    array = as_staged(value)
    if array is None:
        return value

    def element(builder: Builder, place: Any) -> Value:
        outer, builder.position = builder.position, position
        try:
            return array.read(builder, place)
        finally:
            builder.position = outer

    return Staged(array.extents, element)


def _fields(builder: Builder, value: Value) -> Sequence[Value]:
    return value.fields if isinstance(value, staged.Struct) else builder.items(WHO, value)


def _note_shape(form: Form, value: Value, operands: Sequence[Value]) -> None:
    if array := as_staged(value):
        sizes = [int(extent.value) for extent in array.extents if isinstance(extent, Const)]
        form.width = prod(sizes) if len(sizes) == len(array.extents) and min(sizes, default=0) >= 0 else None
        models = (at for at, each in enumerate(operands) if getattr(each, "extents", None) == array.extents)
        form.like = next(models, None)


_stretches: dict[Hashable, Stretch] = {}


def stretch_of(values: Sequence[Lifted], position: Position) -> tuple[Stretch, Sequence[Leaf]]:
    """The stretch for a procedure and its arguments, and their leaves."""
    parts = taken_apart(values)
    kinds = [
        leaf.kind if type(leaf) is Column else leaf.taken()[0] if type(leaf) is Host else leaf
        for leaf in parts.leaves
    ]
    key = (position, *parts.nodes, *kinds)
    found = _stretches.get(key)
    if found is None:
        found = _stretches[key] = Stretch(tuple(parts.nodes), parts.leaves, position)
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


def run(stretch: Stretch, leaves: Sequence[Leaf], lanes: Lanes) -> Lifted:
    if stretch.refusal:
        raise _again(stretch.refusal)
    if stretch.result is None:
        storage.check(column_over(stretch.bare, S64, leaves, lanes.count))
        raise Unreached
    for index in stretch.reread:
        if type(leaf := leaves[index]) is Column:
            leaf.expect_reuse()
    return _value(stretch.result, leaves, lanes.count)


def _again(refusal: Refusal) -> Refusal:
    """A copy to raise, since a traceback on the one that is kept would keep columns alive."""
    made = type(refusal)(refusal.message, *refusal.irritants, hint=refusal.hint, position=refusal.position)
    made.backtrace = copy(refusal.backtrace)
    return made


def kind_given(stretch: Stretch) -> Kind:
    """Of a stretch that gives a new column."""
    if stretch.refusal:
        raise _again(stretch.refusal)
    kind: Kind = stretch.result.kind
    return kind


def call(lanes: Lanes, *values: Lifted) -> Lifted:
    """The value of a procedure and its arguments, which must make a stretch."""
    return run(*stretch_of(values, lanes.position), lanes)


def _not_data(builder: Builder, value: Value) -> Refusal:
    if as_staged(value):
        hint = "give them one depth and rank, and make all numbers, all booleans or all records of one type"
        return builder.refusal("the elements of an array have no common type", hint)
    return builder.refusal(
        f"expected a number, a boolean, a record of them or an array, got {value.describe()}",
        "give every branch a value, and all of them the same kind of value",
    )


def as_data(builder: Builder, value: Value) -> Value:
    if kind_of(builder, value) is None:
        raise _not_data(builder, value)
    return value


def as_column(lanes: Lanes, value: Lifted) -> Column:
    if type(value) is Column:
        return value
    stretch, leaves = stretch_of((as_data, value), lanes.position)
    column: Column = run(stretch, leaves, lanes)
    return column


def column_if_data(lanes: Lanes, value: Lifted) -> Column | None:
    if type(value) is not Column and stretch_of((as_data, value), lanes.position)[0].refusal:
        return None
    return as_column(lanes, value)
