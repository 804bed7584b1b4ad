"""Element types, and how elements are kept: one numeric vector for each number or boolean in the type."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from schemecu.offload.types import StructType, Type, host_value, join, leaf_types, type_of_host
from schemecu.scheme.builtins.numeric_vectors import checked_element
from schemecu.values.atoms import TRUE, Symbol
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numeric_vectors import NumericVector, make_vector
from schemecu.values.records import Record, RecordType, record_types
from schemecu.values.scalars import BOOL, S64, U8, U64, ScalarType

ELEMENT_WANTED = "a number, a boolean or a record of them"
SCALAR_TYPE_WANTED = "a type such as f32, s64 or bool"
TYPE_WANTED = f"{SCALAR_TYPE_WANTED}, or the type of the records in the list"


@cache
def storage_types(type_: Type) -> tuple[ScalarType, ...]:
    return tuple(U8 if leaf is BOOL else leaf for leaf in leaf_types(type_))


@cache
def size_of(type_: Type) -> int:
    """The size of the C struct, with its padding."""
    sizes, end = [leaf.size for leaf in storage_types(type_)] or [1], 0
    for size in sizes:
        end += -end % size + size
    return end + -end % max(sizes)


def describe(type_: Type) -> str:
    if isinstance(type_, StructType):
        return f"{type_} records"
    if type_.kind == "complex":
        return "complex numbers"
    return "booleans" if type_ is BOOL else "integers" if type_.is_integer else "floats"


def element_type(who: str, value: object) -> Type:
    found = type_of_host(value)
    if found is None:
        raise wrong_type(
            who, f"{ELEMENT_WANTED}, with exact integers of 64 bits at most and no ratios", value
        )
    return found


def holds(type_: Type, number: object) -> bool:
    """Whether it is an integer type, and the number one of its own."""
    return (
        isinstance(type_, ScalarType)
        and type_.is_integer
        and type(number) is int
        and type_.low <= number <= type_.high
    )


def needs_sign(initial: object, element: object) -> bool:
    """Whether a fold's elements must become s64, since its initial value is no u64 as they are."""
    return element is U64 and type(initial) is int and initial < 0


def tag_name(tag: object) -> str:
    return tag.name if isinstance(tag, Symbol) else ""


def is_named(record_type: RecordType, tag: object) -> bool:
    """Whether the TYPE given to `list->array` stands for a record type."""
    return tag is record_type or tag_name(tag) in (record_type.name, f"<{record_type.name}>", "record")


def blank_records(tag: object) -> StructType | None:
    """The type of an empty list's records. Their fields are integers, which give way to other numbers."""
    known = reversed(record_types())
    found = next((each for each in known if tag_name(tag) != "record" and is_named(each, tag)), None)
    return StructType(found, (S64,) * len(found.fields)) if found else None


def _blank_like(type_: Type) -> Type | None:
    return (
        StructType(type_.record_type, (S64,) * len(type_.fields)) if isinstance(type_, StructType) else None
    )


def telling_types(parts: Sequence[tuple[Type, bool]]) -> list[Type]:
    """Of the types of some arrays, each with whether it is empty, all but the guesses of `blank_records`."""
    told = [type_ for type_, is_empty in parts if not (is_empty and type_ == _blank_like(type_))]
    return told + [type_ for type_, _ in parts if type_ not in map(_blank_like, told)]


def common_type(who: str, types: Iterable[Type]) -> Type:
    first, *others = dict.fromkeys(types)
    for other in others:
        joined = join(first, other)
        if joined is None:
            raise SchemeError(
                f"{who}: {describe(first)} and {describe(other)} have no common type",
                hint="convert one side, so that all are numbers, all booleans or all records of one type",
            )
        first = joined
    return first


def _columns(who: str, type_: Type, items: Sequence[Any]) -> list[list[Any]]:
    if type_ is BOOL:
        for item in items:
            if item is not None and item is not TRUE:
                raise wrong_type(who, BOOL.wanted, item)
        return [[item is TRUE for item in items]]
    if isinstance(type_, ScalarType):
        return [[checked_element(who, type_, item) for item in items]]
    assert type_.record_type
    for item in items:
        if not isinstance(item, Record) or item.record_type is not type_.record_type:
            raise wrong_type(who, f"a {type_} record", item)
    fields = zip(type_.fields, type_.record_type.slots, strict=True)
    return [
        each for kind, slot in fields for each in _columns(who, kind, [getattr(item, slot) for item in items])
    ]


def checked_leaves(who: str, type_: Type, item: object) -> list[Any]:
    """What the vectors hold for one host value."""
    if type_ is not BOOL and isinstance(type_, ScalarType):
        return [checked_element(who, type_, item)]
    return [leaf for (leaf,) in _columns(who, type_, [item])]


def pack(who: str, type_: Type, items: Sequence[object]) -> tuple[NumericVector, ...]:
    """Host values, checked, in new vectors."""
    vectors = tuple(make_vector(leaf, len(items)) for leaf in storage_types(type_))
    for vector, column in zip(vectors, _columns(who, type_, items), strict=True) if items else ():
        memory = vector.writable()
        for index, leaf in enumerate(column):
            memory[index] = leaf
    return vectors


def unpack(type_: Type, columns: Sequence[Sequence[Any]], count: int) -> list[Any]:
    """The inverse of `pack`."""
    if isinstance(type_, ScalarType) and type_ is not BOOL:
        return list(columns[0])
    rows = zip(*columns, strict=True) if columns else [()] * count
    return [host_value(type_, leaves) for leaves in rows]
