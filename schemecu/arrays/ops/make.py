"""Arrays from nothing, and from the host's data."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from schemecu.arrays.array import Array, Rule, Shape, stored
from schemecu.arrays.contexts import host
from schemecu.arrays.elements import (
    TYPE_WANTED,
    blank_records,
    common_type,
    element_type,
    is_named,
    pack,
    tag_name,
)
from schemecu.arrays.procedures import take
from schemecu.arrays.run.evaluation import delayed
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import Staged, calculate
from schemecu.caches import MOST_ENTRIES
from schemecu.device import current
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.shapes import CaptureShape
from schemecu.offload.types import Type, host_value, settled
from schemecu.values.atoms import NIL
from schemecu.values.data import Pair, from_list
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numbers import Deferred
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.records import Record
from schemecu.values.scalars import BY_SPELLING, F32, F64, S64, ScalarType

_MOST_AXES = 64
_MOST_DEVICE_NUMBERS = 32
_IOTA = Rule("array-iota", S64, (S64,), (), lambda count: views.iota((count,)))


def iota(count: int) -> Array:
    return delayed(_IOTA, (count,), (count,), ())


@lru_cache(MOST_ENTRIES)
def _fill_rule(type_: Type, rank: int, captured: CaptureShape) -> Rule:
    def stage(value: Any, *extents: Any) -> Staged:
        return Staged(extents, lambda builder, _: builder.convert(value, type_, checked=False))

    return Rule("array-fill", type_, (captured, *[S64] * rank), (), stage)


def fill(shape: Shape, value: object, type_: Type | None = None) -> Array:
    """With a `type_`, the value is converted to it."""
    host("array-fill").check_size(shape)
    type_ = type_ or settled(element_type("array-fill", value))
    captured, values = take(value)
    return delayed(_fill_rule(type_, len(shape), captured), shape, (*values, *shape), ())


def _may_stay(item: object, type_: Type) -> bool:
    """Whether it is a number on the device that the type is sure to take."""
    return isinstance(item, Deferred) and not item.is_complex and type_ in (F32, F64)


def _as_stored(who: str, item: object, type_: Type) -> object:
    """It must be one that a vector of the type takes."""
    return item if _may_stay(item, type_) else host_value(type_, pack(who, type_, [item])[0].readable())


def tagged_fill(shape: Shape, value: object, type_: ScalarType) -> Array:
    return fill(shape, _as_stored("array-fill", value, type_), type_)


@lru_cache(MOST_ENTRIES)
def _items_rule(who: str, type_: Type, rank: int, captured: tuple[CaptureShape, ...]) -> Rule:
    def stage(*parts: Any) -> Staged:
        extents, items = parts[:rank], parts[rank:]

        def pick(builder: Builder, flat: Scalar, nth: int) -> Value:
            item = builder.convert(items[nth], type_, checked=False)
            if nth == len(items) - 1:
                return item
            return builder.branch(
                calculate(builder, "=", flat, nth), lambda: item, lambda: pick(builder, flat, nth + 1)
            )

        return Staged(extents, lambda builder, place: pick(builder, place.flat(builder, extents), 0))

    return Rule(who, type_, (*[S64] * rank, *captured), (), stage, cost=len(captured))


def _from_device_numbers(who: str, type_: Type, shape: Shape, items: Sequence[object]) -> Array:
    captured, values = zip(*(take(_as_stored(who, item, type_)) for item in items), strict=True)
    return delayed(_items_rule(who, type_, len(shape), captured), shape, sum(values, shape), ())


def from_vector(vector: NumericVector, shape: Shape | None = None) -> Array:
    """The vector as it is now. Nothing is copied unless it is written later."""
    shape = vector.shape if shape is None else shape
    return stored(vector.element_type, shape, (current.runtime().memory.snapshot(vector),))


def from_items(who: str, type_: Type | None, shape: Shape, items: Sequence[object]) -> Array:
    """Scheme values in row-major order. Without a type, they take the one that they have in common."""
    if type_ is None:
        type_ = settled(common_type(who, [element_type(who, item) for item in items] or [F64]))
    return stored(type_, shape, pack(who, type_, items))


def from_tagged_items(who: str, tag: object, shape: Shape, items: list[Any]) -> Array:
    """With the TYPE that `list->array` takes."""
    if items and isinstance(items[0], Record) and is_named(items[0].record_type, tag):
        return from_items(who, None, shape, items)
    type_ = BY_SPELLING.get(tag_name(tag)) or (None if items else blank_records(tag))
    if type_ is None:
        raise wrong_type(who, TYPE_WANTED, tag)
    if len(items) <= _MOST_DEVICE_NUMBERS and any(_may_stay(item, type_) for item in items):
        return _from_device_numbers(who, type_, shape, items)
    return from_items(who, type_, shape, items)


def from_lists(tag: object, nested: object) -> Array:
    who = "list->array"
    shape: list[int] = []
    level = [nested]
    while level and (not shape or level[0] is NIL or isinstance(level[0], Pair)):
        rows = [from_list(who, each) for each in level]
        other = next((row for row in rows if len(row) != len(rows[0])), None)
        if other is not None:
            raise SchemeError(
                f"{who}: the shapes ({len(rows[0])}) and ({len(other)}) of two lists disagree",
                hint="list->ragged-array takes lists of different lengths",
            )
        shape.append(len(rows[0]))
        level = [item for row in rows for item in row]
        if len(shape) > _MOST_AXES:
            raise SchemeError(f"{who}: the lists are nested more than {_MOST_AXES} deep")
    return from_tagged_items(who, tag, tuple(shape), level)
