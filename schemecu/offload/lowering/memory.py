"""Reading and writing vectors, with the checks that make it safe."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from schemecu.device.protocol import Limits
from schemecu.offload import plain_vectors
from schemecu.offload.ir import Buffer, Const, Scalar, Value
from schemecu.offload.lowering import numbers
from schemecu.offload.plain_vectors import PlainBuffer
from schemecu.offload.registry import lowering
from schemecu.offload.staged import UNSPECIFIED, Datum
from schemecu.offload.types import type_named
from schemecu.values.scalars import ELEMENT_TYPES, S64, U8, ScalarType

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder

MOST_SHARED_BYTES = Limits(processors=1).shared_bytes
MOST_LOCAL_BYTES = 64 << 10

# The element type that each family of accessors wants; None for any.
FAMILIES = {"vector": None, "bytevector": U8, **{f"{each.tag}vector": each for each in ELEMENT_TYPES}}


@dataclass(eq=False, kw_only=True)
class BufferView(Buffer):
    """A part of another buffer. The IR has accesses to that one alone."""

    base: Buffer
    start: Scalar

    @staticmethod
    def of(base: Buffer, start: Scalar, length: Scalar) -> BufferView:
        return BufferView(
            base.name, base.element, length, base.space, base.writable, base.loops, base=base, start=start
        )


class InMemory(Value):
    """Another package's value that, like a vector, may be given to the device under several names."""


def _vector(builder: Builder, who: str, value: Value) -> Buffer:
    wanted = FAMILIES.get(who.partition("-")[0])
    if not isinstance(value, Buffer):
        raise builder.wrong_type(who, f"a {wanted.tag}vector" if wanted else "a vector", value)
    if wanted and (isinstance(value, PlainBuffer) or value.element is not wanted):
        raise builder.wrong_type(
            who, f"a {wanted.tag}vector", value, "vector-ref and its kin take any vector"
        )
    return value


def _place(
    builder: Builder, who: str, buffer: Buffer, value: Value, checked: bool, access: str
) -> tuple[Buffer, Scalar]:
    index, base = builder.integer(who, value), buffer.base if isinstance(buffer, BufferView) else buffer
    if access != "read":
        if not buffer.writable:
            raise builder.refusal(
                f"{who}: {buffer.name} cannot be written here", builder.unit.rules.read_only_hint
            )
        builder.note_write(base)
    if checked:
        builder.check_index(who, value, buffer.length, buffer.name)
    if isinstance(buffer, BufferView):
        index = numbers.compute(builder, who, "add", buffer.start, index)
    plain_vectors.note_access(builder, who, base, index, access)
    return base, index


def load(builder: Builder, who: str, buffer: Buffer, at: Value, checked: bool) -> Value:
    buffer, index = _place(builder, who, buffer, at, checked, "read")
    element = builder.emit("load", buffer.element, index, effect="reads", buffer=buffer)
    return (
        plain_vectors.decode(builder, who, buffer, index, element)
        if isinstance(buffer, PlainBuffer)
        else element
    )


def store(builder: Builder, who: str, buffer: Buffer, at: Value, value: Value, checked: bool) -> None:
    buffer, index = _place(builder, who, buffer, at, checked, "write")
    if isinstance(buffer, PlainBuffer):
        element = plain_vectors.encode(builder, who, buffer, index, value)
    else:
        element = numbers.fit(builder, who, value, buffer.element, True)
    builder.act("store", index, element, buffer=buffer)


def _update(builder: Builder, who: str, vector: Value, at: Value, *values: Value) -> Scalar:
    """An atomic operation, which gives the element's old value."""
    buffer, operation = _vector(builder, who, vector), who.removeprefix("atomic-")[:-1].replace("-", "_")
    buffer, index = _place(builder, who, buffer, at, builder.unit.checked, "atomic")
    element = buffer.element
    if element.kind == "complex" and operation != "add":
        raise builder.wrong_type(
            who, "a vector of real numbers", buffer, "only atomic-add! takes complex ones"
        )
    if isinstance(buffer, PlainBuffer):
        operands, element = plain_vectors.atomic_operands(builder, who, buffer, index, values), buffer.element
    elif operation == "add" and element.is_integer:
        # Only the sum need fit: adding a negative number to an unsigned element counts down.
        operands = [builder.emit("wrap", element, numbers.any_integer(builder, who, values[0]))]
    else:
        operands = [numbers.fit(builder, who, value, element, True) for value in values]
    if buffer.space == "local":
        old = builder.emit("load", element, index, effect="reads", buffer=buffer)
        new = builder.emit(f"scm::after_{operation}", element, old, *operands)
        builder.act("store", index, new, buffer=buffer)
    else:
        old = builder.emit(
            f"scm::atomic_{operation}", element, index, *operands, effect="acts", buffer=buffer
        )
    if isinstance(buffer, PlainBuffer) and not element.is_integer:
        plain_vectors.check_update(builder, who, buffer, index, old, builder.scalar(values[-1]))
    if operation == "add" and element.is_integer and builder.unit.checked:
        amount = numbers.any_integer(builder, who, values[0])
        total = numbers.compute(builder, who, "add", old, amount)
        builder.check(
            numbers.is_within(builder, total, element.low, element.high),
            f"{who}: {{}} plus {{}} does not fit in {element}, at index {{}} of {buffer.name}",
            old,
            amount,
            index,
            hint="use a vector of a wider type",
        )
    return old


def allocate(builder: Builder, space: Literal["shared", "local"], element: ScalarType, length: int) -> Buffer:
    key = builder.place(space), element, length
    made = Buffer("", element, Const(S64, length), space)
    buffer = builder.lessons.buffers.setdefault(key, made)
    buffer.loops = builder.scope.loops
    builder.vectors.append(buffer)
    builder.allocated[space] += length * element.size
    most = MOST_SHARED_BYTES if space == "shared" else MOST_LOCAL_BYTES
    if builder.allocated[space] > most:
        raise builder.refusal(
            f"{space}-vector: {builder.allocated[space]} bytes in all are over the limit of {most}",
            "work in smaller tiles, or keep the data in a vector that is passed to the kernel",
        )
    return buffer


@lowering("shared-vector", "local-vector", named=True)
def _new_vector(builder: Builder, who: str, spelling: Value, size: Value) -> Value:
    element = type_named(spelling.value) if isinstance(spelling, Datum) else None
    if element is None:
        raise builder.wrong_type(who, "a quoted element type such as 'f32", spelling)
    length = builder.static_integer(who, size)
    if length < 0:
        raise builder.refusal(f"{who}: expected a non-negative length, got {length}")
    if who == "local-vector":
        made = allocate(builder, "local", element, length)
        _fill(builder, who, made, numbers.ZERO)
        return made
    builder.unit.rules.require_threads(builder, who)
    return allocate(builder, "shared", element, length)


@lowering(*(f"{family}-length" for family in FAMILIES), named=True)
def _length(builder: Builder, who: str, vector: Value) -> Value:
    return builder.unit.resolve(_vector(builder, who, vector).length)


@lowering(
    "bytevector-u8-ref", *(f"{family}-ref" for family in FAMILIES if family != "bytevector"), named=True
)
def _ref(builder: Builder, who: str, vector: Value, index: Value) -> Value:
    return load(builder, who, _vector(builder, who, vector), index, builder.unit.checked)


@lowering(
    "bytevector-u8-set!", *(f"{family}-set!" for family in FAMILIES if family != "bytevector"), named=True
)
def _set(builder: Builder, who: str, vector: Value, index: Value, element: Value) -> Value:
    store(builder, who, _vector(builder, who, vector), index, element, builder.unit.checked)
    return UNSPECIFIED


def _range(
    builder: Builder, who: str, buffer: Buffer, start: Value | None, end: Value | None
) -> tuple[Scalar, Scalar]:
    first, last = builder.integer(who, start or numbers.ZERO), builder.integer(who, end or buffer.length)
    if start:
        fits = builder.primitive("<=", 0, first, last, buffer.length)
        builder.check(
            fits, f"{who}: {{}} to {{}} is out of range for length {{}}", first, last, buffer.length
        )
    return first, last


@lowering(*(f"{family}-fill!" for family in FAMILIES), named=True)
def _fill(
    builder: Builder,
    who: str,
    vector: Value,
    element: Value,
    start: Value | None = None,
    end: Value | None = None,
) -> Value:
    buffer = _vector(builder, who, vector)
    first, last = _range(builder, who, buffer, start, end)
    return builder.loop(first, last, None, lambda index, _: _set(builder, who, buffer, index, element))


@lowering(*(f"{each.tag}vector-view" for each in ELEMENT_TYPES), named=True)
def _view(builder: Builder, who: str, vector: Value, start: Value, end: Value | None = None) -> Value:
    buffer = _vector(builder, who, vector)
    first, last = _range(builder, who, buffer, start, end)
    length = numbers.compute(builder, who, "sub", last, first)
    if isinstance(buffer, BufferView):
        return BufferView.of(buffer.base, numbers.compute(builder, who, "add", buffer.start, first), length)
    return BufferView.of(buffer, first, length)


@lowering("atomic-add!", "atomic-min!", "atomic-max!", "atomic-exchange!", named=True)
def _atomic(builder: Builder, who: str, vector: Value, index: Value, value: Value) -> Value:
    return _update(builder, who, vector, index, value)


@lowering("atomic-compare-and-swap!", named=True)
def _swap_if(builder: Builder, who: str, vector: Value, index: Value, expected: Value, value: Value) -> Value:
    return _update(builder, who, vector, index, expected, value)
