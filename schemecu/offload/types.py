"""The types of values on the device, and what happens where two of them meet."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeAlias

from schemecu.values.atoms import TRUE, Symbol, boolean
from schemecu.values.errors import SchemeError
from schemecu.values.numbers import Complex, Deferred, to_float
from schemecu.values.precision import DECLARED
from schemecu.values.records import Record, RecordType
from schemecu.values.scalars import (
    BOOL,
    BY_SPELLING,
    C64,
    C128,
    F32,
    F64,
    S64,
    U64,
    ScalarType,
    complex_type,
    rounded,
)

# A literal or captured flonum: a double that gives way to the float type that it meets.
FLONUM = ScalarType("flonum", "float", 8, "d", "double")
COMPLEX_FLONUM = complex_type("cflonum", FLONUM)
# The greatest magnitude that f32 rounds to zero, and the least that it rounds to infinity.
F32_UNDERFLOW, F32_OVERFLOW = 2.0**-150, 2.0**128 - 2.0**103
# How many parts the records and lists that go to the device may have, and how deep they may nest.
MOST_PARTS, DEEPEST = 2000, 100
LINKED_HINT = "keep linked data as indices in vectors"


@dataclass(frozen=True, slots=True)
class StructType:
    """A record with typed fields or, without a `record_type`, multiple values."""

    record_type: RecordType | None
    fields: tuple[Type, ...]

    def __repr__(self) -> str:
        return self.record_type.name if self.record_type else "values"


Type: TypeAlias = ScalarType | StructType

# The type of a function that works by effect.
NOTHING = StructType(None, ())

INTEGER_TYPE_WANTED = "a quoted integer type such as 'u64"


def type_named(spelling: object) -> ScalarType | None:
    """The element type that a symbol such as f32 names."""
    found = BY_SPELLING.get(spelling.name) if isinstance(spelling, Symbol) else None
    return None if found is BOOL else found


def complex_of(part: ScalarType) -> ScalarType:
    return {F32: C64, F64: C128}.get(part, COMPLEX_FLONUM)


def in_double(type_: ScalarType) -> ScalarType:
    """A float or complex type, in the host's precision."""
    return C128 if type_.kind == "complex" else F64


def join_scalars(first: ScalarType, second: ScalarType) -> ScalarType | None:
    """The later of integer, flonum, f32 and f64. A boolean and a number have no common type.

    Integers meet in s64, or in u64 if one is of that type. `Builder.widen` checks that a value is kept.
    A half type meets any other as f32, and complex numbers meet as their parts do.
    """
    if first is second:
        return first
    if BOOL in (first, second):
        return None
    parts = [F32 if each.is_half else each.part for each in (first, second)]
    joined = next((each for each in (F64, F32, FLONUM, U64) if each in parts), S64)
    return complex_of(joined) if "complex" in (first.kind, second.kind) else joined


def join(first: Type, second: Type) -> Type | None:
    """The type where two types meet, if there is one."""
    if isinstance(first, ScalarType) and isinstance(second, ScalarType):
        return join_scalars(first, second)
    if isinstance(first, ScalarType) or isinstance(second, ScalarType):
        return None
    if first.record_type is not second.record_type or len(first.fields) != len(second.fields):
        return None
    fields = [field for field in map(join, first.fields, second.fields) if field is not None]
    return StructType(first.record_type, tuple(fields)) if len(fields) == len(first.fields) else None


def settled(type_: Type) -> Type:
    """The type once nothing more can meet it: a flonum is then f64."""
    if isinstance(type_, StructType):
        return StructType(type_.record_type, tuple(map(settled, type_.fields)))
    return in_double(type_) if type_.part is FLONUM else type_


def leaf_types(type_: Type) -> tuple[ScalarType, ...]:
    """The scalars that make up a type, depth first."""
    if isinstance(type_, ScalarType):
        return (type_,)
    return tuple(leaf for field in type_.fields for leaf in leaf_types(field))


def converted(number: int | float, type_: ScalarType) -> int | float:
    """A number as C's cast would leave it: an integer wraps, and a float is rounded."""
    if type_ is BOOL:
        return bool(number)
    if type_.is_integer:
        return (int(number) - type_.low) % (1 << 8 * type_.size) + type_.low
    return rounded(to_float(number), type_.part)


def flonum_type(number: float) -> ScalarType:
    """A flonum gives way to f32 unless it was given a type, or would become zero or infinite."""
    if id(number) in DECLARED:
        return DECLARED[id(number)][1]
    return F64 if 0 < abs(number) <= F32_UNDERFLOW or F32_OVERFLOW <= abs(number) < math.inf else FLONUM


def type_of_host(value: object) -> Type | None:
    """The type that a host value has as a literal; None if it is no number, boolean or record of them."""
    if type(value) is float:
        return flonum_type(value)
    if type(value) is int:
        return next((each for each in (S64, U64) if each.low <= value <= each.high), None)
    if value is None or value is TRUE:
        return BOOL
    if type(value) is Complex:
        return _type_of_complex(value)
    if isinstance(value, Deferred):
        # The type of an integer depends on its value.
        return FLONUM if value.is_float else COMPLEX_FLONUM if value.is_complex else None
    return _type_of_record(value, 1, count(1)) if isinstance(value, Record) else None


def _type_of_complex(number: Complex) -> ScalarType | None:
    """None if it is exact, and has a numerator or a denominator that a float would round."""
    parts = number.real, number.imag
    if type(number.real) is not float:
        terms = (abs(term) for each in parts for term in each.as_integer_ratio())
        return COMPLEX_FLONUM if max(terms) <= 1 << 53 else None
    return join_scalars(*(complex_of(F32 if x.is_half else x) for x in map(flonum_type, parts)))


def _type_of_record(record: Record, depth: int, counter: Iterator[int]) -> Type | None:
    fields = []
    for value in record.record_type.values_of(record):
        if depth > DEEPEST or next(counter) > MOST_PARTS:
            excess = f"are nested over {DEEPEST} deep" if depth > DEEPEST else f"have over {MOST_PARTS} parts"
            message = f"{record.record_type.name} records that {excess} cannot go to the device"
            raise SchemeError(message, hint=LINKED_HINT)
        field = (
            _type_of_record(value, depth + 1, counter) if isinstance(value, Record) else type_of_host(value)
        )
        if field is None:
            return None
        fields.append(field)
    return StructType(record.record_type, tuple(fields))


def host_leaves(value: object) -> list[Any]:
    """The Python numbers and bools in a host value that has a type, depth first."""
    if isinstance(value, Record):
        return [leaf for field in value.record_type.values_of(value) for leaf in host_leaves(field)]
    return [value is TRUE if value is None or value is TRUE else value]


def host_value(type_: Type, leaves: Iterable[Any]) -> object:
    """The inverse of `host_leaves`."""

    def take(part: Type, rest: Iterator[Any]) -> object:
        if isinstance(part, ScalarType):
            return boolean(next(rest)) if part is BOOL else next(rest)
        assert part.record_type is not None
        return part.record_type.make(*[take(field, rest) for field in part.fields])

    return take(type_, iter(leaves))
