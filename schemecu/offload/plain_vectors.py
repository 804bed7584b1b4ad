"""Plain Scheme vectors in device code, which reads and sets the tags of `launch/plain_vectors.py`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from schemecu.launch.plain_vectors import BOOLEAN, FLOAT, INTEGER, OTHER, RATIO, WRITTEN, written_tag
from schemecu.offload.ir import Buffer, Const, Scalar, Value
from schemecu.offload.lowering import exactness, numbers
from schemecu.offload.staged import Fraction
from schemecu.values.scalars import BOOL, F64, S64, U8

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder

_EXACT_IN_F64 = 1 << 53
_OTHER_HINT = (
    "a plain vector can bring integers of 64 bits, ratios, floats and booleans; "
    "keep a matrix in one flat vector, and records in an array or in a vector for each field"
)


@dataclass(eq=False)
class PlainBuffer(Buffer):
    """`kinds` has those of the elements at the start and of the values stored."""

    kinds: frozenset[int] = frozenset()
    tags: Buffer = field(init=False)

    def __post_init__(self) -> None:
        self.tags = Buffer(f"{self.name}-tags", U8, self.length)
        self.admit(self.kinds)

    def admit(self, kinds: frozenset[int]) -> None:
        self.kinds |= kinds
        self.element = F64 if self.kinds & {FLOAT, RATIO} else S64

    def describe(self) -> str:
        return f"the vector {self.name}"


def _has_kind(builder: Builder, tags: Buffer, index: Scalar, kind: int) -> Value:
    tag = builder.emit("load", U8, index, effect="reads", buffer=tags)
    return builder.primitive("=", builder.primitive("bitwise-and", tag, WRITTEN - 1), kind)


def _check_not(builder: Builder, who: str, buffer: PlainBuffer, index: Scalar, kind: int) -> None:
    if kind in buffer.kinds:
        builder.check(
            builder.primitive("not", _has_kind(builder, buffer.tags, index, kind)),
            f"{who}: element {{}} of {buffer.name} is not a number that the device can hold",
            index,
            hint=_OTHER_HINT,
        )


def _check_unrounded(builder: Builder, who: str, buffer: PlainBuffer, integer: Scalar, most: int) -> None:
    builder.check(
        builder.primitive("<=", -most, integer, most),
        f"{who}: {{}} would be rounded, since {buffer.name} holds floats too",
        integer,
        hint="fill the vector with integers, or use an s64vector",
    )


def note_access(builder: Builder, who: str, buffer: Buffer, index: Scalar, access: str) -> None:
    """For a kernel's parameter that was given a plain vector, whose elements have the parameter's type."""
    if (tags := builder.unit.tags.get(buffer)) is None:
        return
    if access != "write":
        is_number = builder.primitive("not", _has_kind(builder, tags, index, OTHER))
        problem = f"{who}: element {{}} of {buffer.name} is not {buffer.element.wanted}"
        builder.check(
            is_number, problem, index, hint="write it before reading it, or fill the vector with numbers"
        )
    if access != "read":
        builder.act("store", index, Const(U8, written_tag(buffer.element)), buffer=tags)


def atomic_operands(
    builder: Builder, who: str, buffer: PlainBuffer, index: Scalar, values: Sequence[Value]
) -> list[Scalar]:
    """It tags the element too, which stays an integer until it meets a float."""
    for kind in (BOOLEAN, OTHER, RATIO):
        _check_not(builder, who, buffer, index, kind)
    scalars = [numbers.number(builder, who, value) for value in values]
    _admit(builder, buffer, frozenset(INTEGER if each.type.is_integer else FLOAT for each in scalars))
    if buffer.element is S64:
        return [encode(builder, who, buffer, index, each) for each in scalars]
    old = builder.emit("load", U8, index, effect="reads", buffer=buffer.tags)
    new = builder.primitive("bitwise-ior", old, WRITTEN | (INTEGER if scalars[-1].type.is_integer else FLOAT))

    def retag() -> None:
        tag = builder.cast(builder.scalar(new), U8)
        builder.emit("scm::atomic_max", U8, index, tag, effect="acts", buffer=buffer.tags)

    builder.branch(builder.primitive("=", old, new), lambda: None, retag)
    return [builder.cast(each, F64) for each in scalars]


def check_update(
    builder: Builder, who: str, buffer: PlainBuffer, index: Scalar, old: Scalar, given: Scalar
) -> None:
    """Follows an atomic operation on a vector of floats, whose element may still be an integer."""

    def check() -> None:
        sums = [builder.scalar(builder.primitive("+", old, given))] if who == "atomic-add!" else []
        for each in (old, given, *sums):
            _check_unrounded(builder, who, buffer, each, _EXACT_IN_F64 - 1)

    if given.type.is_integer:
        builder.branch(_has_kind(builder, buffer.tags, index, INTEGER), check, lambda: None)


def _admit(builder: Builder, buffer: PlainBuffer, kinds: frozenset[int]) -> None:
    if not kinds <= buffer.kinds:
        buffer.admit(kinds)
        builder.lessons.changed = True


def decode(builder: Builder, who: str, buffer: PlainBuffer, index: Scalar, element: Scalar) -> Value:
    """The value that a loaded element stands for."""
    if buffer.kinds == {OTHER}:
        raise builder.refusal(f"{who}: {buffer.name} holds no numbers that the device can read", _OTHER_HINT)
    _check_not(builder, who, buffer, index, OTHER)

    def number() -> Value:
        if INTEGER not in buffer.kinds or buffer.element is S64:
            return fraction()
        return builder.branch(_has_kind(builder, buffer.tags, index, INTEGER), integer, fraction)

    def fraction() -> Value:
        if RATIO not in buffer.kinds:
            return element
        if FLOAT not in buffer.kinds:
            return Fraction(element)
        return builder.branch(
            _has_kind(builder, buffer.tags, index, RATIO), lambda: Fraction(element), lambda: element
        )

    def integer() -> Value:
        # A larger integer may have been rounded to the limit itself.
        _check_unrounded(builder, who, buffer, element, _EXACT_IN_F64 - 1)
        return builder.cast(element, S64)

    if BOOLEAN not in buffer.kinds:
        return number()
    truth = builder.cast(element, BOOL)
    if not buffer.kinds & {INTEGER, FLOAT, RATIO}:
        return truth
    return builder.branch(_has_kind(builder, buffer.tags, index, BOOLEAN), lambda: truth, number)


def encode(builder: Builder, who: str, buffer: PlainBuffer, index: Scalar, value: Value) -> Scalar:
    """Tags an element as written, and gives the number to store in it."""
    if not isinstance(value, Scalar):
        raise builder.wrong_type(who, "a number or a boolean", value, "use one vector for each field")
    if numbers.is_complex(value):
        raise builder.wrong_type(who, f"a real number for {buffer.describe()}", value, "use a c128vector")
    kind = BOOLEAN if value.type is BOOL else INTEGER if value.type.is_integer else FLOAT
    kinds, tag = frozenset([kind]), builder.constant(kind | WRITTEN)
    if kind == FLOAT and exactness.may_be_exact(builder, value):
        exactness.check_not_rounded(builder, who, value)
        is_integer = builder.primitive("exact-integer?", value)
        kinds |= {INTEGER}
        tag = builder.scalar(builder.branch(is_integer, lambda: INTEGER | WRITTEN, lambda: FLOAT | WRITTEN))
    _admit(builder, buffer, kinds)
    builder.act("store", index, builder.cast(tag, U8), buffer=buffer.tags)
    if kind == BOOLEAN:
        return builder.cast(value, buffer.element)
    if kind == INTEGER and buffer.element is F64:
        _check_unrounded(builder, who, buffer, value, _EXACT_IN_F64)
    return builder.scalar(builder.convert(value, buffer.element, who=who))
