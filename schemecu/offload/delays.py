"""Code that is emitted later than it stands, as the elements of an inner array or of a mapped list are.

It must see what it would have seen in its own place. Variables are copied. A thread cannot copy a vector, but
the launch can: code that stands before all writes reads that copy. Any other read that may come after a write
is refused. What it prints is printed in its own place.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from schemecu.offload import ir
from schemecu.offload.cells import Cell
from schemecu.offload.emitter import DeadEnd
from schemecu.offload.free_variables import free_in
from schemecu.offload.ir import Buffer, Scalar, Value, Var
from schemecu.offload.staged import Choice, Closure, Environment, Items, Struct
from schemecu.values.scalars import S64

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder

T = TypeVar("T")

PRINT = "scm::print"
_STALE_HINT = "make the array before any write and outside any loop that writes, or write to another vector"
_WRITE_HINT = (
    "it runs whenever an element is read, so let it only return a value; write in a do or a for-each"
)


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


@contextmanager
def aside(builder: Builder) -> Iterator[None]:
    """What is emitted within is thrown away. Only its types and forms are of use."""
    outer = builder.scope
    builder.scope = outer.nested([])
    builder.scope.written.clear()
    try:
        yield
    finally:
        builder.scope = outer


def _accesses(body: ir.Body, own: Collection[Buffer]) -> Iterator[tuple[ir.Let, Buffer]]:
    """Where some code reads or writes a vector that is not its own."""
    for each in ir.walk(body):
        if isinstance(each, ir.Let) and each.buffer and each.buffer not in own:
            yield each, each.buffer


def _may_be_one(first: Buffer, second: Buffer) -> bool:
    return first is second or (first.space == second.space == "global" and first.element is second.element)


def _refuse_stale(builder: Builder, who: str, source: Buffer, written: Collection[Buffer]) -> None:
    problem = f"has been written since {who} made a result that reads it"
    if source in written:
        raise builder.refusal(f"{source.describe()} {problem}", _STALE_HINT)
    for other in written:
        message = f"{source.describe()} is also {other.name}, which {problem}"
        builder.unit.apart.setdefault((source, other), builder.refusal(message, _STALE_HINT))


def unchanging(
    builder: Builder, who: str, emit: Callable[[Builder, T], Value]
) -> Callable[[Builder, T], Value]:
    """`emit`, which reads vectors as they are now or else is refused, and may write none but its own."""
    writes = builder.writes.copy()
    is_before_writes = not any(each.space == "global" for each in builder.scope.written)
    builder.has_delayed_code = True

    def guarded(builder: Builder, place: T) -> Value:
        written, earlier = builder.scope.written - writes, builder.writes.copy()
        body, start, position = builder.scope.body, len(builder.scope.body), builder.position
        made = len(builder.vectors)
        value = emit(builder, place)
        builder.position, own = position, builder.vectors[made:]
        for target in builder.writes - earlier:
            if target not in own:
                raise builder.refusal(f"the procedure of {who} cannot write {target.describe()}", _WRITE_HINT)
        for access, source in _accesses(body[start:], own) if written else ():
            if access.op == "load" and (suspects := [each for each in written if _may_be_one(source, each)]):
                if is_before_writes and (original := builder.unit.original_of(source)):
                    access.buffer = original
                else:
                    _refuse_stale(builder, who, source, suspects)
        return value

    return guarded


def printing_now(
    builder: Builder,
    emit: Callable[[Builder, T], Value],
    count: Callable[[], Scalar],
    place: Callable[[Scalar], T],
) -> Callable[[Builder, T], Value]:
    """`emit`, without its output. If it has any, a loop here runs it at the `place` of each index."""

    def silent(builder: Builder, at: T) -> Value:
        outer, builder.is_silent = builder.is_silent, True
        try:
            return emit(builder, at)
        finally:
            builder.is_silent = outer

    def step(index: Scalar, _: Value) -> None:
        emit(builder, place(index))

    if builder.is_silent:
        return silent
    if not builder.unit.may_print:
        return emit
    with aside(builder), suppress(DeadEnd):
        body = builder.scope.body
        emit(builder, place(Var(S64)))
    # Flattening computes such an element once, in a lane of its own.
    is_stored = any(isinstance(each, ir.Collective) and each.results for each in ir.walk(body))
    if is_stored or not any(isinstance(each, ir.Let) and each.op == PRINT for each in ir.walk(body)):
        return emit
    builder.loop(0, count(), None, step)
    return silent
