"""Values that exist only while compiling: records, procedures, constants, and choices between them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import TYPE_CHECKING, TypeAlias

from schemecu.offload.ir import Buffer, Const, Scalar, Value, Var
from schemecu.offload.types import StructType, Type, join_scalars
from schemecu.scheme import core
from schemecu.scheme.printer import written
from schemecu.values import atoms
from schemecu.values.records import RecordRole, RecordType
from schemecu.values.scalars import BOOL, S64, U64, ScalarType

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder


# A pair that is no list is a record of this type.
PAIR = RecordType("pair", ("car", "cdr"), ("car", "cdr"))


@dataclass(eq=False)
class Struct(Value):
    """A record or, without a `record_type`, multiple values."""

    record_type: RecordType | None
    fields: tuple[Value, ...]

    def describe(self) -> str:
        if self.record_type is PAIR:
            return "a pair"
        return f"a {self.record_type.name} record" if self.record_type else f"{len(self.fields)} values"


@dataclass(frozen=True)
class Datum(Value):
    """A constant that is not a number: a symbol, a string, a quoted list."""

    value: object

    def describe(self) -> str:
        return "no value" if self.value is atoms.UNSPECIFIED else written(self.value)


UNSPECIFIED = Datum(atoms.UNSPECIFIED)


@dataclass(eq=False)
class Foreign(Value):
    """A captured value that cannot go to the device. Mentioning it is refused.

    A power of two, such as the modulus 2^64, has an `exponent`, and is computed where it is mentioned.
    """

    description: str
    hint: str
    exponent: int | None = None

    def describe(self) -> str:
        return self.description

    def call(self, builder: Builder, arguments: Sequence[Value]) -> Value:
        raise builder.wrong_type("call", "a procedure that can go to the device", self, self.hint)


@dataclass(eq=False)
class Fraction(Value):
    """An exact ratio, with the flonum nearest to it. It may have come without its parts."""

    real: Scalar
    numerator: Scalar | None = None
    denominator: Scalar | None = None

    def describe(self) -> str:
        return "an exact ratio"


@dataclass(eq=False)
class Items(Value):
    """A list of known length, such as rest arguments or a shape. `car` and its kin take an `open` one."""

    values: tuple[Value, ...]
    open: bool = True

    def describe(self) -> str:
        return "a list"


@dataclass(eq=False)
class ListView(Value):
    """A list whose length is known at run time: `item(builder, k)` for each k from `start` up to `end`.

    Its tails differ from it in `start` alone, so a loop can carry them.
    """

    item: Callable[[Builder, Scalar], Value]
    start: Scalar
    end: Scalar
    open = is_code = True

    def describe(self) -> str:
        return "a list"

    def total(self, builder: Builder, operator: Value, initial: Value) -> Value:
        """Its fold by an associative operator."""
        return builder.loop(
            self.start, self.end, initial, lambda k, sum_: builder.call(operator, sum_, self.item(builder, k))
        )


class Procedure(Value):
    def describe(self) -> str:
        return "a procedure"


@dataclass(frozen=True)
class Primitive(Procedure):
    name: str


@dataclass(frozen=True)
class RecordProcedure(Procedure):
    name: str
    role: RecordRole


@dataclass(eq=False)
class Closure(Procedure):
    """A `captured` one was made on the host, so it is the same object in every pass over the code."""

    code: core.Lambda | core.CaseLambda
    environment: Environment = field(repr=False)
    captured: bool = False


@dataclass(eq=False)
class Choice(Value):
    """One of several values that have no common type. Each has a flag, of which exactly one is true."""

    options: tuple[tuple[Scalar, Value], ...]

    def describe(self) -> str:
        return " or ".join(value.describe() for _, value in self.options)


Environment: TypeAlias = dict[core.Variable, Value]
# The type in which two others meet, if there is one.
TypeJoin: TypeAlias = Callable[[ScalarType, ScalarType], ScalarType | None]


def options_of(value: Value) -> Sequence[tuple[Scalar, Value]]:
    return value.options if isinstance(value, Choice) else ((Const(BOOL, True), value),)


def leaves(value: Value) -> list[Scalar]:
    """The scalars that a value carries at run time, depth first."""
    if isinstance(value, Struct):
        return [leaf for part in value.fields for leaf in leaves(part)]
    if isinstance(value, ListView):
        return [value.start]
    return [value] if isinstance(value, Scalar) else []


def map_leaves(value: Value, change: Callable[[Scalar], Scalar]) -> Value:
    if isinstance(value, Struct):
        return Struct(value.record_type, tuple(map_leaves(part, change) for part in value.fields))
    if isinstance(value, ListView):
        return replace(value, start=change(value.start))
    return change(value) if isinstance(value, Scalar) else value


def with_leaves(value: Value, scalars: Sequence[Scalar]) -> Value:
    rest = iter(scalars)
    return map_leaves(value, lambda _: next(rest))


def assemble(type_: Type, scalars: Iterator[Scalar]) -> Value:
    if isinstance(type_, StructType):
        return Struct(type_.record_type, tuple(assemble(part, scalars) for part in type_.fields))
    return next(scalars)


def alike(first: Value, second: Value, join: TypeJoin = join_scalars) -> bool:
    """Whether two values differ in their leaves alone, so that the same variables can hold either."""
    if isinstance(first, Scalar) and isinstance(second, Scalar):
        return join(first.type, second.type) is not None
    if isinstance(first, Struct) and isinstance(second, Struct):
        return (
            first.record_type is second.record_type
            and len(first.fields) == len(second.fields)
            and all(map(alike, first.fields, second.fields, repeat(join)))
        )
    if isinstance(first, ListView) and isinstance(second, ListView):
        return first.item is second.item and first.end == second.end
    return first == second


def widened(
    types: Sequence[ScalarType], value: Value, signed: set[int], join: TypeJoin = join_scalars
) -> list[ScalarType]:
    """Leaf types that hold a value as well as what they held, which it is `alike`.

    `signed` gathers the leaves that were given a negative constant, such as -1 for "none". They stay s64
    where they meet a u64.
    """
    signed.update(i for i, leaf in enumerate(leaves(value)) if isinstance(leaf, Const) and leaf.value < 0)
    joined = [join(old, leaf.type) or old for old, leaf in zip(types, leaves(value), strict=True)]
    return [S64 if each is U64 and index in signed else each for index, each in enumerate(joined)]


def leaf_names(name: str, value: Value) -> list[str]:
    """What to call the variables that hold a value which Scheme calls `name`."""
    if isinstance(value, Struct):
        labels = value.record_type.fields if value.record_type else map(str, range(len(value.fields)))
        parts = zip(labels, value.fields, strict=True)
        return [each for label, part in parts for each in leaf_names(f"{name}-{label}", part)]
    return [name] if isinstance(value, Scalar | ListView) else []


def give_name(name: str, value: Value) -> None:
    """Names what has no name yet, for messages and for the C code."""
    if isinstance(value, Buffer) and not value.name:
        value.name = name
    for leaf, leaf_name in zip(leaves(value), leaf_names(name, value), strict=True):
        if isinstance(leaf, Var) and not leaf.name:
            leaf.name = leaf_name
