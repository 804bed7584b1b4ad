"""Procedures as array operations see them: captured at once, and tried out to learn their types."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from schemecu.arrays.staging import measures
from schemecu.arrays.staging.places import Staged
from schemecu.caches import MOST_ENTRIES
from schemecu.offload import ir
from schemecu.offload.builder import Builder, Operand
from schemecu.offload.capture import capture, freeze, register_capture
from schemecu.offload.control import Join
from schemecu.offload.ir import Buffer, Scalar, Value
from schemecu.offload.refusals import Refusal
from schemecu.offload.shapes import CaptureShape, PlainInput, ScalarInput, VectorInput
from schemecu.offload.staged import PAIR, Procedure, Struct, options_of
from schemecu.offload.types import Type
from schemecu.offload.unit import Unit
from schemecu.values.errors import wrong_type


class Native:
    """A procedure written in Python: a call of it emits `emit(builder, *captured, *arguments)`.

    `emit` is part of the kernel's key, so it must be the same function each time, and keep no numbers of
    its own. `captured` may be anything that a Scheme procedure could capture, arrays and procedures too.
    """

    __slots__ = ("captured", "emit")

    def __init__(self, emit: Callable[..., Operand], *captured: object) -> None:
        self.emit = emit
        self.captured = captured


@dataclass(eq=False)
class _StagedNative(Procedure):
    emit: Callable[..., Operand]
    captured: list[Value]

    def call(self, builder: Builder, arguments: Sequence[Value]) -> Value:
        return builder.value(self.emit(builder, *self.captured, *arguments))


register_capture(Native, lambda native: (native.emit, native.captured), _StagedNative)


def take(value: object) -> tuple[CaptureShape, tuple[Any, ...]]:
    """A value's shape, and all that it reaches as it is now."""
    shape, values = capture(value)
    if not shape.mutable:
        return shape, values
    frozen = freeze(shape, values)
    for at in shape.mutable:
        if getattr(values[at], "length", 0) == 1:
            shape = _with_single(shape, at)
    return shape, frozen


@lru_cache(MOST_ENTRIES)
def _with_single(shape: CaptureShape, position: int) -> CaptureShape:
    """The vector at that position among the values has one element."""
    nodes = list(shape.nodes)
    at, node = [
        each for each in enumerate(nodes) if isinstance(each[1], ScalarInput | VectorInput | PlainInput)
    ][position]
    assert isinstance(node, VectorInput)
    nodes[at] = replace(node, is_single=True)
    return CaptureShape(tuple(nodes))


def require_procedure(who: str, procedure: object) -> None:
    if not callable(procedure) and type(procedure) is not Native:
        raise wrong_type(who, "a procedure", procedure)


def take_procedure(who: str, procedure: object) -> tuple[CaptureShape, tuple[Any, ...]]:
    require_procedure(who, procedure)
    return take(procedure)


def is_array(value: Value) -> bool:
    """Whether it is, or may be, an array or a numeric vector."""
    return any(isinstance(each, Staged | Buffer) for _, each in options_of(value))


def beyond_thread(builder: Builder, op: str, message: str, hint: str | None = None) -> Exception:
    """To be raised at a step that one thread cannot take. In a kernel's body that is the user's error."""
    return builder.unit.beyond_thread(builder, op, builder.refusal(message, hint))


def as_element(builder: Builder, value: Value) -> Value:
    """What a procedure returned, if an array can hold it."""
    value = builder.unless_false(value)
    if is_array(value):
        raise beyond_thread(builder, "nest", "the procedure returns arrays, so the result is ragged")
    if isinstance(value, Struct):
        if value.record_type in (None, PAIR):
            raise builder.refusal(f"the procedure returns {value.describe()}", "return one record instead")
        for field in value.fields:
            as_element(builder, field)
    return value


def fold_operand(builder: Builder, value: Value) -> Value:
    """The same value, for a fold's loop. That cannot combine arrays."""
    if is_unplaced(builder) and is_array(value):
        raise beyond_thread(builder, "nest", "a fold of a ragged array is not work for one thread")
    return value


@dataclass(eq=False, kw_only=True)
class Unplaced(ir.Collective):
    """An array statement of a procedure whose place has yet to be chosen. It lies in so many `loops`.

    A "fold" has its length as its operand, and is followed by the loop that one thread would run. No thread
    can run any other, so that ends the code:

        call     a procedure calls itself, and cannot be a loop
        nest     an array is an element, or a fold's operand
        assign   `set!` is given an array, a list or a procedure
        store    an array needs memory: it is read too often, or a scan, filter, sort or scatter makes it
    """

    loops: int


class _TrialUnit(Unit):
    def __init__(self, who: str) -> None:
        super().__init__(who)
        # Whether array statements are emitted; and the one that has ended the code, if any.
        self.is_unplaced = False
        self.last: Unplaced | None = None

    def beyond_thread(self, builder: Builder, op: str, refusal: Refusal) -> Exception:
        if not self.is_unplaced:
            return refusal
        self.last = emit_unplaced(builder, op)
        return builder.fail(refusal.message, ())

    def takes_call(self, builder: Builder, operator: Value, arguments: Sequence[Value], join: Join) -> bool:
        if self.is_unplaced and self.last:
            # The other paths may recur without end too.
            raise builder.fail("one thread does not get here", ())
        return False


def is_unplaced(builder: Builder) -> bool:
    return isinstance(builder.unit, _TrialUnit) and builder.unit.is_unplaced


def emit_unplaced(builder: Builder, op: str, *operands: Scalar) -> Unplaced:
    statement = Unplaced(builder.position, operands=operands, op=op, loops=builder.scope.loops)
    builder.scope.body.append(statement)
    return statement


class Trial:
    """A procedure in a unit of its own, which is thrown away. `passes.placement` reads what `run` leaves."""

    def __init__(self, who: str, captured: CaptureShape, values: Sequence[Any]) -> None:
        self.who = who
        self.unit = _TrialUnit(who)
        self.procedure = self.unit.captured(captured, values)
        self.body: ir.Body = []
        # Why one thread cannot run it. That is an error only if it is placed in one.
        self.refusal: Refusal | None = None
        # Whether procedures that call each other make a loop in it.
        self.has_hidden_loop = False

    @property
    def function(self) -> ir.Function:
        """There is none if there is a refusal."""
        return self.unit.functions["trial"]

    @property
    def cost(self) -> int:
        return measures.cost(self.body)

    def run(self, types: Sequence[Type], build: Callable[..., Value | None] | None = None) -> Trial:
        """Specialises it, or else `build(builder, *arguments)`, to such arguments."""
        unit = self.unit

        def call(builder: Builder, *arguments: Value) -> Value | None:
            self.body, unit.last = builder.scope.body, None
            try:
                result = build(builder, *arguments) if build else builder.call(self.procedure, *arguments)
                self.has_hidden_loop = bool(builder.lessons.loops)
                return result and as_element(builder, result)
            finally:
                # It may stand in code that was only sampled, for its type.
                if unit.last and unit.last not in ir.walk(self.body):
                    self.body.insert(0, unit.last)

        unit.is_unplaced, self.refusal = True, None
        try:
            unit.function("trial", types, call)
        except Refusal as refusal:
            self.refusal = refusal
        unit.is_unplaced = False
        return self
