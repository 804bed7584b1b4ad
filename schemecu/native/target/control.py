"""The lowerings of what lifting adds: the start of a function and of a turn, returns, and escapes."""

from __future__ import annotations

from schemecu.native.target.builder import HostBuilder
from schemecu.native.target.expressions import may_be_integer, unboxed
from schemecu.native.target.operands import given_up, placeholders, type_of
from schemecu.native.target.steps import EVERYTHING, Poll, appended
from schemecu.offload.ir import Const, Scalar, Value
from schemecu.offload.staged import Struct
from schemecu.scheme.compiler import ir as tree
from schemecu.values.records import RecordType
from schemecu.values.scalars import BOOL, S64


def truth(builder: HostBuilder, value: Scalar) -> Value:
    return builder.truth(value)


def _poll(builder: HostBuilder, text: str) -> Value:
    """The frame state is still good after it, and nothing has been read since that."""
    poll = Poll(None, None, text, (), "acts", part=EVERYTHING, drops=True)
    builder.require(appended(poll, BOOL, builder.scope.body), builder.departure("it is interrupted"))
    return builder.unspecified()


def start(builder: HostBuilder) -> Value:
    is_needless = builder.instance.is_quiet or len(builder.frames) > 1
    return builder.unspecified() if is_needless else _poll(builder, "MAY_START()")


def head(builder: HostBuilder) -> Value:
    builder.note_change(EVERYTHING)
    builder.renew_state()
    return _poll(builder, "MAY_GO_ON()")


def counter(builder: HostBuilder, loop: tree.Loop, first: Scalar, step: Scalar) -> Value:
    """A counter with an integer for its step is taken to start as one."""
    if step.type is not S64 or not may_be_integer(first):
        return first
    return unboxed(
        builder, "i", first, builder.miss(loop, "a loop counts from other than an integer", guess=True)
    )


def is_in_tail(builder: HostBuilder) -> bool:
    """Whether the innermost frame's result is that of the whole function."""
    return all(isinstance(each.statement, tree.Call) and each.statement.tail for each in builder.frames[:-1])


def deliver(builder: HostBuilder, value: Scalar) -> Value:
    if is_in_tail(builder):
        instance = builder.instance
        instance.result = builder.program.joined(instance.result, type_of(value))
        (operand,) = placeholders([value])
        builder.write(f"result = {given_up(operand).packed(instance.result)}", [value], takes_from=0)
        builder.end()
    return value


def escape(builder: HostBuilder, kind: RecordType, *values: Scalar) -> Value:
    return Struct(kind, values)


def _kind(outcome: Value) -> RecordType | None:
    return outcome.record_type if isinstance(outcome, Struct) else None


def is_escape(builder: HostBuilder, kind: RecordType, outcome: Value) -> Value:
    return Const(BOOL, _kind(outcome) is kind)


# These two follow that test, so their other paths are never taken.


def field(builder: HostBuilder, kind: RecordType, index: int, outcome: Value) -> Value:
    return outcome.fields[index] if isinstance(outcome, Struct) and _kind(outcome) is kind else builder.end()


def other_than(builder: HostBuilder, kinds: list[RecordType], outcome: Value) -> Value:
    return builder.end() if _kind(outcome) in kinds else outcome
