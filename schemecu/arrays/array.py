"""The array: a node in a graph of delayed operations, until it is stored."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache, singledispatch
from math import prod
from typing import Any, Literal, NoReturn, TypeAlias, TypeVar

from schemecu.arrays.elements import size_of, storage_types
from schemecu.arrays.staging import places
from schemecu.arrays.staging.places import Staged
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Scalar, Value
from schemecu.offload.shapes import CaptureShape
from schemecu.offload.types import StructType, Type
from schemecu.values.compounds import Delayed
from schemecu.values.errors import SchemeError
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import BOOL, S64, ScalarType

T = TypeVar("T")
Shape: TypeAlias = tuple[int, ...]
# For each coordinate at which an operation reads an operand: which of its own it is, or None for 0.
Axes: TypeAlias = tuple[int | None, ...]
# The kernels that do more than map. What is the "host"'s takes launches of its own.
Skeleton: TypeAlias = Literal["fold", "scan", "filter", "scatter", "stencil", "host"]
# See `schedules`.
GraphSchedule: TypeAlias = Callable[["Array", Callable[..., Any]], Any]


NO_VECTOR = "an array of {} records has no single numeric vector"
NO_VECTOR_HINT = "take one field with array-map, or all of them with array->list"


class Reach(Enum):
    """How an operation's element gets at an operand."""

    SAME = auto()  # The element at the same flat index.
    MOVED = auto()  # Some other one, and each at most once.
    REPEATED = auto()  # Any, however often.
    SOURCE = auto()  # A skeleton runs through it in order.
    UNREAD = auto()  # None, though another part of the same procedure reads it.


@dataclass(frozen=True)
class VectorOf:
    element: ScalarType


@dataclass(frozen=True)
class Turn:
    """The details of a transpose that is faster through tiles. Along `axis` it runs through its operand."""

    axis: int


class FewTurns:
    """The details of a large array whose procedure's only loop is so short that it will be unrolled."""


# A plain S64 stands for an extent or an index, and a `CaptureShape` for all the values that its shape has.
Input: TypeAlias = ScalarType | VectorOf | CaptureShape


@dataclass(eq=False, slots=True)
class Rule:
    """A typed array statement, without its operands. There is one object for each, so it is a cheap key.

    `stage(*inputs, *operands)` gives the staged array, from the staged inputs and operands. `cost` is the
    work for one element, and 0 for a view. A rule with a `skeleton` is not computed element by element, but
    by the kernel of that name, which finds what else it needs in `details`. `passes.listing` prints its code.
    """

    who: str
    type: Type
    inputs: tuple[Input, ...]
    reach: tuple[Reach, ...]
    stage: Callable[..., Staged]
    cost: int = 0
    skeleton: Skeleton | None = None
    details: Any = None
    # For each operand, if that is known. The axes of a lifted fold's terms come after its own.
    axes: tuple[Axes | None, ...] = ()
    # Whether neighbours along its last axis, or a lifted fold's terms, come from far apart in memory.
    turns: bool = False
    # Whether it may need only some of an operand's elements.
    selects: bool = False
    # How many reads of an operand the code for an element has, at most.
    reads: int = 1
    # The last few that computed such an array.
    schedules: tuple[GraphSchedule, ...] = field(default=(), repr=False)
    # If its last operand has the totals of a fold in its procedure: the rule that makes the fold itself.
    unlifted: Rule | None = field(default=None, repr=False)
    prints: bool = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.prints = any(isinstance(each, CaptureShape) and each.prints for each in self.inputs)

    def in_step(self, operands: Sequence[T]) -> list[T]:
        """Those of its operands that it reads at its own flat index."""
        return [each for each, reach in zip(operands, self.reach, strict=False) if reach is Reach.SAME]


def never_staged(*parts: object) -> Staged:
    raise AssertionError("an array that takes launches of its own was fused")


@cache
def stored_rule(type_: Type, rank: int) -> Rule:
    return Rule(
        "array",
        type_,
        (*[S64] * rank, *map(VectorOf, storage_types(type_))),
        (),
        lambda *inputs: places.stored(type_, inputs[:rank], inputs[rank:]),
    )


@dataclass
class _Failure:
    """The work of an array that cannot be computed."""

    error: SchemeError
    type: Type

    def __call__(self, *extents: int) -> NoReturn:
        raise self.error

    def stage(self, *extents: Scalar) -> Staged:
        def element(builder: Builder, place: places.Place) -> Value:
            outer, builder.position = builder.position, self.error.position or builder.position
            # A test that is known to fail would end the path, and what follows has to be typed.
            never = builder.emit("copy", BOOL, Const(BOOL, False), effect="reads")
            builder.fail(self.error.message, [builder.lift(each) for each in self.error.irritants], never)
            builder.position = outer
            return places.zero_of(builder, self.type)

        return Staged(extents, element)


# Reading an array takes the compiler, so `run.evaluation` and `printing` give these two their methods.
@singledispatch
def computed(array: object) -> tuple[NumericVector, ...]:
    raise NotImplementedError


@singledispatch
def representation(array: object) -> str:
    return object.__repr__(array)


class Array(Delayed):
    """An immutable array. While `vectors` is None it is `rule` applied to `values` and `operands`.

    `uses` counts the operations that were given it. `weight` bounds the delayed arrays behind it, itself
    included. `as_captured` is for `capturing`.
    """

    __slots__ = (
        "__weakref__", "as_captured", "operands", "rule", "shape", "type", "uses", "values", "vectors",
        "weight",
    )  # fmt: skip

    def __init__(self, rule: Rule, shape: Shape, values: tuple[Any, ...], operands: Sequence[Array]) -> None:
        self.rule = rule
        self.type = rule.type
        self.shape = shape
        self.values = values
        self.operands = operands
        self.vectors: tuple[NumericVector, ...] | None = None
        self.as_captured: tuple[Any, Any] | None = None
        self.uses = 0
        weight = 1
        for operand in operands:
            operand.uses += 1
            weight += operand.weight
        self.weight: int = weight

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * size_of(self.type)

    def __repr__(self) -> str:
        return representation(self)

    def materialise(self) -> tuple[NumericVector, ...]:
        return self.vectors or computed(self)

    def as_vector(self, who: str = "a kernel's argument") -> NumericVector:
        """Its own vector, which nobody may write. Booleans are bytes."""
        if isinstance(self.type, StructType):
            raise SchemeError(f"{who}: {NO_VECTOR.format(self.type)}", hint=NO_VECTOR_HINT)
        return (self.vectors or computed(self))[0]

    def store(self, vectors: tuple[NumericVector, ...]) -> None:
        """Takes vectors that nobody will write again, and lets go of all that it was made from."""
        self.vectors = vectors
        self.operands = self.values = ()
        self.as_captured = None
        self.weight = 0

    def unlift(self) -> None:
        """Takes back the folds that were lifted out of its procedure, so that each element fails alone."""
        while self.vectors is None and self.rule.unlifted and self.operands[-1].vectors is None:
            self.rule, self.operands = self.rule.unlifted, self.operands[:-1]

    def fail(self, error: SchemeError) -> None:
        """Lets go of all that it was made from. Computing or reading any element will raise the error."""
        if not isinstance(self.rule.details, _Failure):
            failure = _Failure(error, self.type)
            inputs = (S64,) * len(self.shape)
            self.rule = Rule(self.rule.who, self.type, inputs, (), failure.stage, 0, "host", failure)
            self.values, self.operands, self.weight = self.shape, (), 1


class Nested(Delayed):
    """The base class of arrays whose elements are arrays."""

    __slots__ = ("size",)

    size: int

    @property
    def type(self) -> Type:
        """Of its innermost elements."""
        raise NotImplementedError

    def row(self, index: int) -> object:
        raise NotImplementedError

    def items(self) -> list[Any]:
        """Its rows, as lists."""
        raise NotImplementedError

    def flattened(self) -> object:
        """Its rows, end to end."""
        raise NotImplementedError

    def ranks(self) -> list[int]:
        """Its own, its rows', and so on inward."""
        raise NotImplementedError

    def stored(self) -> object:
        raise NotImplementedError

    def materialise(self) -> object:
        return self.stored()


def stored(type_: Type, shape: Shape, vectors: tuple[NumericVector, ...]) -> Array:
    array = Array(stored_rule(type_, len(shape)), shape, (), ())
    array.store(vectors)
    return array


def spelled(shape: Sequence[object]) -> str:
    return f"({' '.join(map(str, shape))})"
