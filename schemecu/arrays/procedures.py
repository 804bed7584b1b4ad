"""Procedures as array operations see them: captured at once, and tried out to learn their types."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from schemecu.arrays.handover import Irregular
from schemecu.arrays.operators.algebra import Algebra, examine, with_law
from schemecu.arrays.staging import measures
from schemecu.arrays.staging.places import Staged
from schemecu.offload.builder import Builder, Operand
from schemecu.offload.capture import capture, freeze, register_capture
from schemecu.offload.ir import Buffer, Value
from schemecu.offload.shapes import Shape as Captured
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


def take(value: object) -> tuple[Captured, tuple[Any, ...]]:
    """A value's shape, and all that it reaches as it is now."""
    shape, values = capture(value)
    return shape, freeze(shape, values) if shape.mutable else values


def require_procedure(who: str, procedure: object) -> None:
    if not callable(procedure) and type(procedure) is not Native:
        raise wrong_type(who, "a procedure", procedure)


def take_procedure(who: str, procedure: object) -> tuple[Captured, tuple[Any, ...]]:
    require_procedure(who, procedure)
    return take(procedure)


def is_array(value: Value) -> bool:
    """Whether it is, or may be, an array or a numeric vector."""
    return any(isinstance(each, Staged | Buffer) for _, each in options_of(value))


def as_element(builder: Builder, value: Value) -> Value:
    """What a procedure returned, if an array can hold it."""
    if is_array(value):
        raise builder.refusal("the procedure returns arrays, so the result is ragged", kind=Irregular)
    if isinstance(value, Struct):
        if value.record_type in (None, PAIR):
            raise builder.refusal(f"the procedure returns {value.describe()}", "return one record instead")
        for field in value.fields:
            as_element(builder, field)
    return value


class TrialUnit(Unit):
    """Its code is only tried out, so what it refuses as `Irregular` can still be flattened."""


class Trial:
    """A procedure in a unit of its own, which is thrown away."""

    def __init__(self, who: str, captured: Captured, values: Sequence[Any]) -> None:
        self.who = who
        self.unit = TrialUnit(who)
        self.procedure = self.unit.captured(captured, values)
        self.cost = 0
        # Whether procedures that call each other make a loop in it.
        self.has_hidden_loop = False

    def run(self, types: Sequence[Type], build: Callable[..., Value] | None = None) -> Type:
        """The type of what it returns for such arguments, or of what `build(builder, *arguments)` does."""

        def call(builder: Builder, *arguments: Value) -> Value:
            result = build(builder, *arguments) if build else builder.call(self.procedure, *arguments)
            self.has_hidden_loop = bool(builder.lessons.loops)
            return as_element(builder, result)

        result = self.unit.function("trial", types, call)
        self.cost = measures.cost(self.unit.functions["trial"].body)
        return result

    def algebra(self, initial: Callable[[Builder], Value], element: Type, commutes: bool = False) -> Algebra:
        """What is known of it as the operator of a fold of such elements."""
        found: list[Algebra] = []

        def probe(builder: Builder, sample: Value) -> None:
            if algebra := examine(builder, self.who, self.procedure, initial(builder), lambda: sample):
                found.append(with_law(builder, self.who, self.procedure, algebra, commutes))

        self.unit.function("probe", (element,), probe)
        self.run((found[-1].state, element))
        return found[-1]
