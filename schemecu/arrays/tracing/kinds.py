"""What a lane may hold: an element's type, or arrays of some kind, to any depth."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

from schemecu.arrays.elements import describe
from schemecu.arrays.operators.algebra import any_value
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ZERO, Extents, Place, Staged, as_staged, calculate
from schemecu.offload.builder import Builder
from schemecu.offload.control import for_each_option
from schemecu.offload.delays import aside
from schemecu.offload.emitter import DeadEnd
from schemecu.offload.ir import Scalar, Value, Var, is_boolean
from schemecu.offload.staged import PAIR, Choice, Datum, Struct, options_of
from schemecu.offload.types import StructType, Type, join, leaf_types, settled
from schemecu.values.scalars import S64


@dataclass(frozen=True, slots=True)
class ArrayKind:
    """With `has_row_shape`, the arrays are `Rows`."""

    rank: int
    element: Kind
    has_row_shape: bool = False

    @property
    def row_rank(self) -> int:
        assert isinstance(self.element, ArrayKind)
        return self.element.rank


Kind: TypeAlias = Type | ArrayKind


@dataclass(eq=False)
class Rows(Staged):
    """It may know the shape of its rows, which they cannot tell if there are none, as `array-rows` does."""

    row_shape: Extents


def row_shape_of(array: Value, rank: int) -> Extents:
    """For a ragged array with no rows."""
    return array.row_shape if isinstance(array, Rows) and len(array.row_shape) == rank else (ZERO,) * rank


def array_of(element: Kind, rank: int = 1, has_row_shape: bool = False) -> ArrayKind:
    return ArrayKind(rank, element if isinstance(element, ArrayKind) else settled(element), has_row_shape)


def innermost(kind: Kind) -> Type:
    return innermost(kind.element) if isinstance(kind, ArrayKind) else kind


def join_kinds(first: Kind | None, second: Kind | None) -> Kind | None:
    if isinstance(first, ArrayKind) and isinstance(second, ArrayKind):
        element = join_kinds(first.element, second.element)
        has_row_shape = first.has_row_shape or second.has_row_shape
        return (
            ArrayKind(first.rank, element, has_row_shape) if element and first.rank == second.rank else None
        )
    if first is None or second is None or isinstance(first, ArrayKind) or isinstance(second, ArrayKind):
        return None
    return join(first, second)


def described(kind: Kind) -> str:
    """In the plural."""
    if isinstance(kind, ArrayKind):
        return f"{'' if kind.rank == 1 else f'rank-{kind.rank} '}arrays of {described(kind.element)}"
    return describe(kind)


def _any_shape(rank: int) -> Extents:
    return tuple(Var(S64) for _ in range(rank))


def any_of_kind(builder: Builder, kind: Kind) -> Value:
    """Any value of a kind, for code that is only being tried out."""
    if isinstance(kind, ArrayKind):
        array = Staged(_any_shape(kind.rank), lambda b, _: any_of_kind(b, kind.element))
        return Rows(array.extents, array.element, _any_shape(kind.row_rank)) if kind.has_row_shape else array
    return any_value(builder, kind)


def blank(builder: Builder, kind: Kind) -> Value:
    """Zeros, or an empty array, for a place that is never looked at."""
    if isinstance(kind, ArrayKind):
        return Staged((ZERO,) * kind.rank, lambda b, _: blank(b, kind.element))
    return builder.assemble(kind, [builder.cast(ZERO, leaf) for leaf in leaf_types(kind)])


def is_empty(value: Value) -> bool:
    return isinstance(value, Staged) and value.extents == (ZERO,)


def _common_kind(builder: Builder, options: Sequence[Value]) -> Kind | None:
    """An array that is known to be empty gives way to arrays of any other elements."""
    kinds = [kind_of(builder, option) for option in options]
    telling = [kind for kind, option in zip(kinds, options, strict=True) if not is_empty(option)]
    if (kind := reduce(join_kinds, kinds)) or not telling:
        return kind
    kind = reduce(join_kinds, telling)
    return kind if isinstance(kind, ArrayKind) and kind.rank == 1 else None


def kind_of(builder: Builder, value: Value) -> Kind | None:
    """None if a table cannot hold the value."""
    if isinstance(value, Scalar):
        return value.type
    if isinstance(value, Choice):
        return _common_kind(builder, [option for _, option in value.options])
    if isinstance(value, Struct):
        kinds = [kind_of(builder, field) for field in value.fields]
        fields = tuple(kind for kind in kinds if kind is not None and not isinstance(kind, ArrayKind))
        is_data = len(fields) == len(kinds) and value.record_type is not PAIR
        return StructType(value.record_type, fields) if is_data else None
    array = as_staged(value)
    if array is None:
        return None
    element: Kind | None = S64
    with aside(builder), suppress(DeadEnd):
        element = kind_of(builder, array.at(builder, *_any_shape(len(array.extents))))
    has_row_shape = isinstance(array, Rows) and bool(array.row_shape) and isinstance(element, ArrayKind)
    return element and array_of(element, len(array.extents), has_row_shape)


def conformed(builder: Builder, value: Value, kind: Kind) -> Value:
    """A value as one of a kind that its own joins into. A choice between arrays becomes one array."""
    if not isinstance(kind, ArrayKind):
        return for_each_option(builder, value, lambda each: builder.convert(each, kind, checked=False))

    def array(option: Value) -> Staged:
        found = as_staged(option)
        assert found is not None
        return found

    def element(builder: Builder, place: Place) -> Value:
        def read(option: Value) -> Value:
            if is_empty(option):
                return blank(builder, kind.element)
            # What was emitted for one alternative is of no use to the next.
            own = Place(place.given_coordinates, place.given_flat) if option is not value else place
            return conformed(builder, array(option).read(builder, own), kind.element)

        return conformed(builder, for_each_option(builder, value, read), kind.element)

    def chosen(shape_of: Callable[[Value], Extents]) -> Extents:
        return tuple(
            builder.leaves(for_each_option(builder, value, lambda each: Struct(None, shape_of(each))))
        )

    extents = chosen(lambda each: array(each).extents)
    if kind.has_row_shape:
        return Rows(extents, element, chosen(lambda each: row_shape_of(each, kind.row_rank)))
    return Staged(extents, element)


def kind_as_array(builder: Builder, who: str, value: Value) -> ArrayKind:
    kind = kind_of(builder, value)
    if kind is None and as_staged(value):
        raise builder.refusal(*_not_data(value))
    if not isinstance(kind, ArrayKind):
        raise builder.wrong_type(who, "an array or a numeric vector", value)
    return kind


def row_kind(builder: Builder, who: str, value: Value) -> ArrayKind:
    row = kind_as_array(builder, who, value).element
    if not isinstance(row, ArrayKind):
        raise builder.refusal(f"{who}: expected a ragged array, got an array of {described(row)}")
    return row


def array_argument(builder: Builder, who: str, value: Value) -> Staged:
    array = as_staged(value) or conformed(builder, value, kind_as_array(builder, who, value))
    assert isinstance(array, Staged)
    return array


def picked(builder: Builder, index: Scalar, values: Sequence[Value], first: int = 0) -> Value:
    if len(values) == 1:
        return values[0]
    half = len(values) // 2
    return builder.branch(
        calculate(builder, "<", index, first + half),
        lambda: picked(builder, index, values[:half], first),
        lambda: picked(builder, index, values[half:], first + half),
    )


def _not_data(value: Value) -> tuple[str, str]:
    if all(as_staged(option) for _, option in options_of(value)):
        hint = "give them one depth and rank, and make all numbers, all booleans or all records of one type"
        return "the elements of an array have no common type", hint
    return (
        f"expected a number, a boolean, a record of them or an array, got {value.describe()}",
        "give every branch a value, and all of them the same kind of value",
    )


def _stands_for_none(value: Value) -> bool:
    return isinstance(value, Datum) or is_boolean(value)


def as_data(builder: Builder, value: Value) -> tuple[Value, Kind]:
    """A procedure's result, as an array's element. A #f beside something else is an error if it comes."""
    message, hint = _not_data(value)
    kind = kind_of(builder, value)
    if kind is None and not all(_stands_for_none(option) for _, option in options_of(value)):
        kind = kind_of(builder, value := builder.rule_out(value, _stands_for_none, message, hint))
    if kind is None:
        raise builder.refusal(message, hint)
    if isinstance(kind, StructType) and kind.record_type is None:
        raise builder.refusal(f"the procedure returns {len(kind.fields)} values", "return one record instead")
    return value, kind


@dataclass(eq=False)
class RowsOf(Rows):
    """It remembers the whole, so that one thread can stack it again."""

    whole: Staged


def rows_of(source: Staged) -> Staged:
    rows = views.indexed(source.extents[:1], lambda _, at: views.row(source, at[0]))
    return RowsOf(rows.extents, rows.element, source.extents[1:], source)
