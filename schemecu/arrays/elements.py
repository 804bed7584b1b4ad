"""Element types, and how elements are kept: one numeric vector for each number or boolean in the type."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from schemecu.offload.types import StructType, Type, host_value, join, leaf_types, type_of_host
from schemecu.scheme.builtins.numeric_vectors import checked_element
from schemecu.values.atoms import TRUE
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numeric_vectors import NumericVector, make_vector
from schemecu.values.records import Record
from schemecu.values.scalars import BOOL, U8, ScalarType

ELEMENT_WANTED = "a number, a boolean or a record of them"


@cache
def storage_types(type_: Type) -> tuple[ScalarType, ...]:
    return tuple(U8 if leaf is BOOL else leaf for leaf in leaf_types(type_))


@cache
def size_of(type_: Type) -> int:
    """The size of the C struct, with its padding."""
    leaves = storage_types(type_) or (U8,)
    widest = max(leaves, key=lambda leaf: leaf.size)
    return struct.calcsize("".join(leaf.code for leaf in leaves) + f"0{widest.code}")


def describe(type_: Type) -> str:
    if isinstance(type_, StructType):
        return f"{type_} records"
    return "booleans" if type_ is BOOL else "integers" if type_.is_integer else "floats"


def element_type(who: str, value: object) -> Type:
    found = type_of_host(value)
    if found is None:
        raise wrong_type(
            who, f"{ELEMENT_WANTED}, with exact integers of 64 bits at most and no ratios", value
        )
    return found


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


def pack(who: str, type_: Type, items: Sequence[object]) -> tuple[NumericVector, ...]:
    """Host values, checked, in new vectors."""
    vectors = tuple(make_vector(leaf, len(items)) for leaf in storage_types(type_))
    for vector, column in zip(vectors, _columns(who, type_, items), strict=True):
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
