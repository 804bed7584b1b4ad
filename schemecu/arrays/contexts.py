"""Where an operation is called: on the `Host`, or `Inside` a procedure, which may be flattened.

An operation is defined once, as a function of its context. Its arrays are `Array`s on the host and `Staged`
inside, and an `Extent` is an integer wherever it is known. A check is a loop over the tests that are left:

    for test in on.equal(first, second):
        on.check(test, "the shapes {} and {} disagree", source.shape, shape)

On the host there is a test only if it fails. Inside, each becomes a check in the code.
"""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, lru_cache, reduce
from math import prod
from typing import Any, TypeAlias, TypeVar

from schemecu.arrays.array import Array, Nested, spelled
from schemecu.arrays.procedures import is_array
from schemecu.arrays.staging.differences import difference
from schemecu.arrays.staging.places import Extent, Staged, as_extent, as_scalar, as_staged, calculate
from schemecu.caches import MOST_ENTRIES
from schemecu.offload.builder import Builder
from schemecu.offload.delays import aside
from schemecu.offload.emitter import DeadEnd
from schemecu.offload.ir import Scalar, Value, Var
from schemecu.offload.staged import Struct, options_of
from schemecu.offload.types import Type
from schemecu.offload.unit import LONGEST_VECTOR
from schemecu.scheme.runtime.backtrace import calling_position
from schemecu.values.atoms import boolean
from schemecu.values.data import to_list
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.position import Position
from schemecu.values.scalars import BOOL, S64

A = TypeVar("A", bound=Array | Staged)
Sizes: TypeAlias = tuple[Extent, ...]
Test: TypeAlias = int | Scalar

_MOST_AXES_SHOWN = 6
_FAILING = (False,)
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "quotient": operator.floordiv,
    "modulo": operator.mod,
    "max": max,
    "<": operator.lt,
    "=": operator.eq,
}


_position = lru_cache(MOST_ENTRIES)(Position)


def call_site() -> Position:
    """Where the user's call is, for an error that comes later. It can be part of a key."""
    position = calling_position()
    return _position(position.file, position.line, position.column)


def is_known(shape: Sizes) -> bool:
    return all(isinstance(extent, int) for extent in shape)


def described(shape: Sizes) -> str:
    """As much as is known of an array, for an error that does not wait for the code to run."""
    return f"the shape {spelled(shape)}" if is_known(shape) else f"an array of rank {len(shape)}"


def along(shape: Sizes, axis: int) -> str:
    """An axis in a message. A `{}` is left for its extent."""
    if len(shape) == 1:
        return "length {}"
    return f"axis {axis} of {described(shape)}" if is_known(shape) else f"length {{}}, along axis {axis}"


class Context(ABC):
    """Errors name the operation, `who`. Only a context inside a procedure has a `builder`."""

    who: str
    builder: Builder

    @abstractmethod
    def named(self, who: str) -> Context: ...

    @abstractmethod
    def site(self) -> Position | None:
        """Of the call, for an error that comes later."""

    @abstractmethod
    def error(self, message: str, hint: str | None = None) -> SchemeError:
        """For what is wrong whatever the extents are."""

    @abstractmethod
    def wrong_type(self, wanted: str, value: Any) -> SchemeError: ...

    @abstractmethod
    def check(self, test: Test, message: str, *irritants: Extent | Sizes, hint: str | None = None) -> None:
        """Each `{}` in the message takes a number or a shape."""

    @abstractmethod
    def at_most(self, limit: Extent, *numbers: Extent) -> Iterable[Test]:
        """That the numbers lie from 0 to the limit."""

    @abstractmethod
    def equal(self, first: Extent, second: Extent) -> Iterable[Test]: ...

    @abstractmethod
    def index(self, index: Any, shape: Sizes, axis: int) -> Extent:
        """An argument, checked as an index along the axis."""

    @abstractmethod
    def calculate(self, name: str, *operands: Extent) -> Extent:
        """By a procedure of Scheme's. A quotient's operands are not negative."""

    @abstractmethod
    def product(self, shape: Sizes) -> Extent: ...

    @abstractmethod
    def difference(self, end: Extent, start: Extent) -> Extent: ...

    @abstractmethod
    def pieces(self, total: Extent, size: Extent) -> Extent:
        """Their quotient, rounded up."""

    @abstractmethod
    def element_type(self, array: Any) -> Type | None:
        """None if the elements are arrays, or all fail."""

    @abstractmethod
    def ranks(self, array: Any) -> list[int]:
        """Its own and, if it is ragged, its rows', and so on inward."""

    @abstractmethod
    def boolean(self, truth: bool) -> object: ...

    @abstractmethod
    def listed(self, items: Sequence[Any]) -> object: ...

    def choose(self, test: Extent, then: Callable[[], Extent], otherwise: Callable[[], Extent]) -> Extent:
        return then() if test else otherwise()

    def varies(self, extent: Extent) -> bool:
        """Whether it may differ from thread to thread."""
        return False

    def check_size(self, shape: Sizes) -> None:  # noqa: B027
        """Of a result. Inside a procedure that takes no memory."""

    def check_shapes(
        self, tests: Iterable[Test], first: Sizes, second: Sizes, hint: str | None = None
    ) -> None:
        for test in tests:
            self.check(test, "the shapes {} and {} disagree", first, second, hint=hint)


class Host(Context):
    """Its extents are all integers. There is one object for each name, which `host` gives."""

    def __init__(self, who: str) -> None:
        self.who = who

    def named(self, who: str) -> Context:
        return host(who)

    def error(self, message: str, hint: str | None = None) -> SchemeError:
        return SchemeError(f"{self.who}: {message}", hint=hint)

    def wrong_type(self, wanted: str, value: Any) -> SchemeError:
        return wrong_type(self.who, wanted, value)

    def check(self, test: Test, message: str, *irritants: Extent | Sizes, hint: str | None = None) -> None:
        if not test:
            raise self.error(
                message.format(*(spelled(x) if type(x) is tuple else x for x in irritants)), hint
            )

    def at_most(self, limit: Any, *numbers: Any) -> Iterable[Test]:
        for number in numbers:
            if not 0 <= number <= limit:
                return _FAILING
        return ()

    def equal(self, first: Extent, second: Extent) -> Iterable[Test]:
        return () if first == second else _FAILING

    def index(self, index: Any, shape: Any, axis: int) -> int:
        if type(index) is not int:
            raise self.wrong_type("an exact integer", index)
        if not 0 <= index < shape[axis]:
            self.check(False, f"index {{}} is out of range for {along(shape, axis)}", index, shape[axis])
        return index

    def calculate(self, name: str, *operands: Any) -> int:
        result: int = reduce(_ARITHMETIC[name], operands)
        return result

    site: Any = staticmethod(call_site)
    product: Any = staticmethod(prod)
    difference: Any = staticmethod(operator.sub)
    boolean: Any = staticmethod(boolean)
    listed: Any = staticmethod(to_list)

    def pieces(self, total: Any, size: Any) -> Any:
        return -(-total // size)

    def element_type(self, array: Array | Nested) -> Type | None:
        return array.type if type(array) is Array else None

    def ranks(self, array: Array | Nested) -> list[int]:
        return [len(array.shape)] if isinstance(array, Array) else array.ranks()

    def check_size(self, shape: Any) -> None:
        if (prod(shape) or max(shape)) > LONGEST_VECTOR:
            self.check(False, "the shape {} is too large", shape, hint="an array has at most 2^47 elements")


host = cache(Host)


class Inside(Context):
    def __init__(self, builder: Builder, who: str) -> None:
        self.builder, self.who = builder, who

    def named(self, who: str) -> Context:
        return Inside(self.builder, who)

    def site(self) -> Position | None:
        return self.builder.position

    def error(self, message: str, hint: str | None = None) -> SchemeError:
        return self.builder.refusal(f"{self.who}: {message}", hint)

    def wrong_type(self, wanted: str, value: Any) -> SchemeError:
        return self.builder.wrong_type(self.who, wanted, value)

    def check(self, test: Test, message: str, *irritants: Extent | Sizes, hint: str | None = None) -> None:
        shown = [
            x[:_MOST_AXES_SHOWN] if isinstance(x, tuple) else (x,) for x in irritants[: message.count("{}")]
        ]
        pairs = zip(irritants, shown, strict=False)
        blanks = [spelled(["{}"] * len(own)) if isinstance(x, tuple) else "{}" for x, own in pairs]
        self.builder.check(test, f"{self.who}: {message.format(*blanks)}", *sum(shown, ()), hint=hint)

    def at_most(self, limit: Extent, *numbers: Extent) -> Iterable[Test]:
        """In the form that range analysis can decide."""
        for number in numbers:
            yield self.builder.emit("below", BOOL, as_scalar(number), calculate(self.builder, "+", limit, 1))

    def equal(self, first: Extent, second: Extent) -> Iterable[Test]:
        return [] if first == second else [*self.at_most(second, first), *self.at_most(first, second)]

    def index(self, index: Any, shape: Sizes, axis: int) -> Extent:
        builder, extent = self.builder, shape[axis]
        test = builder.emit("below", BOOL, number := builder.integer(self.who, index), as_scalar(extent))
        self.check(test, f"index {{}} is out of range for {along(shape, axis)}", index, extent)
        return as_extent(builder.cast(number, S64))

    def calculate(self, name: str, *operands: Extent) -> Extent:
        return as_extent(calculate(self.builder, name, *operands))

    def product(self, shape: Sizes) -> Extent:
        return self.calculate("*", *shape)

    def difference(self, end: Extent, start: Extent) -> Extent:
        return as_extent(difference(self.builder, as_scalar(end), as_scalar(start)))

    def choose(self, test: Extent, then: Callable[[], Extent], otherwise: Callable[[], Extent]) -> Extent:
        return as_extent(self.builder.scalar(self.builder.branch(test, then, otherwise)))

    def varies(self, extent: Extent) -> bool:
        if not isinstance(extent, Var) or extent in self.builder.unit.spelled:
            return False
        let = extent.definition
        return not let or let.effect != "pure" or any(map(self.varies, let.operands))

    def pieces(self, total: Extent, size: Extent) -> Extent:
        return self.calculate("quotient", self.calculate("+", total, size, -1), size)

    def element_type(self, array: Staged) -> Type | None:
        element = sample_of(self.builder, array)
        return self.builder.type_of(element) if isinstance(element, Scalar | Struct) else None

    def ranks(self, array: Staged) -> list[int]:
        row = any_row(self.builder, array)
        return [len(array.extents), *(self.ranks(row) if row else ())]

    def boolean(self, truth: bool) -> object:
        return truth

    def listed(self, items: Sequence[Any]) -> object:
        return self.builder.list(items)


def sample_of(builder: Builder, array: Staged) -> Value | None:
    """An element whose code is thrown away, so that only its type is of use. None if all elements fail."""
    with aside(builder), suppress(DeadEnd):
        return array.at(builder, *(Var(S64) for _ in array.extents))
    return None


def any_row(builder: Builder, source: Staged) -> Staged | None:
    """If the array is ragged. Its code is thrown away."""
    sample = sample_of(builder, source)
    return next((as_staged(x) for _, x in options_of(sample) if is_array(x)), None) if sample else None
