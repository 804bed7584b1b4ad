"""Code that is emitted later than it stands, as the elements of an inner array or of a mapped list are.

It must see what it would have seen in its own place. Variables are copied. A thread cannot copy a vector, so
a read that may come after a write is refused.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from schemecu.offload import ir
from schemecu.offload.cells import Cell
from schemecu.offload.free_variables import free_in
from schemecu.offload.ir import Buffer, Value
from schemecu.offload.staged import Choice, Closure, Environment, Items, Struct

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder

T = TypeVar("T")

_HINT = "read the array before the write, and outside any loop that makes it; or write to another vector"


def _free_values(closure: Closure) -> Environment:
    environment = closure.environment
    return {name: environment[name] for name in free_in(closure.code)[0] if name in environment}


def _sees_cells(value: Value, seen: set[Closure]) -> bool:
    if isinstance(value, Closure) and not value.captured and value not in seen:
        seen.add(value)
        # A variable that it only assigns is not among its free ones.
        if any(isinstance(each, Cell) for each in value.environment.values()):
            return True
        return any(_sees_cells(each, seen) for each in _free_values(value).values())
    if isinstance(value, Choice):
        return any(_sees_cells(each, seen) for _, each in value.options)
    parts = value.fields if isinstance(value, Struct) else value.values if isinstance(value, Items) else ()
    return any(_sees_cells(each, seen) for each in parts)


def as_now(procedure: Value) -> Value:
    """The same procedure, over the present values of the variables that `set!` names."""
    copies: dict[Closure, Closure] = {}

    def copy(value: Value) -> Value:
        if isinstance(value, Cell):
            return value.read()
        if not _sees_cells(value, set()):
            return value
        if isinstance(value, Closure):
            if value not in copies:
                copies[value] = made = Closure(value.code, {})
                made.environment.update((name, copy(each)) for name, each in _free_values(value).items())
            return copies[value]
        if isinstance(value, Choice):
            return Choice(tuple((flag, copy(each)) for flag, each in value.options))
        if isinstance(value, Struct):
            return replace(value, fields=tuple(map(copy, value.fields)))
        assert isinstance(value, Items)
        return replace(value, values=tuple(map(copy, value.values)))

    return copy(procedure)


def _sources(body: ir.Body) -> Iterator[Buffer]:
    """The vectors that some code reads, but for the local ones that it fills for itself."""
    uses = [(each.op, each.buffer) for each in ir.walk(body) if isinstance(each, ir.Let) and each.buffer]
    scratch = {buffer for op, buffer in uses if op == "store" and buffer.space == "local"}
    return (buffer for op, buffer in uses if op == "load" and buffer not in scratch)


def unchanging(
    builder: Builder, who: str, emit: Callable[[Builder, T], Value]
) -> Callable[[Builder, T], Value]:
    """`emit`, which is refused wherever a vector that it reads may have been written since now."""
    writes = builder.writes.copy()
    builder.has_delayed_code = True

    def guarded(builder: Builder, place: T) -> Value:
        written, body = builder.scope.written - writes, builder.scope.body
        start, position = len(body), builder.position
        value = emit(builder, place)
        builder.position = position
        for source in _sources(body[start:]) if written else ():
            problem = f"has been written since {who} made a result that reads it"
            if source in written:
                raise builder.refusal(f"{source.describe()} {problem}", _HINT)
            for other in written:
                if source.space == other.space == "global" and source.element is other.element:
                    message = f"{source.describe()} is also {other.name}, which {problem}"
                    builder.unit.apart.setdefault((source, other), builder.refusal(message, _HINT))
        return value

    return guarded
