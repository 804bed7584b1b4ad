"""How any value passes into a function, or out of it: closure conversion.

A value's *layout* has all of it that is known while compiling. The rest is a row of *slots*, each of which
is a number or an array. Where two calls differ in a constant, the layout that they share has a slot for it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, TypeAlias

from schemecu.arrays.tracing.kinds import ArrayKind, Kind, array_of, join_kinds
from schemecu.offload.cells import Cell
from schemecu.offload.ir import Value
from schemecu.offload.staged import PAIR, Closure, Items, Struct
from schemecu.offload.types import FLONUM, StructType, join_scalars
from schemecu.values.records import RecordType
from schemecu.values.scalars import S64, U64, ScalarType

# Each part of a value has slots of its own, so one that grows with the recursion has to be stopped early.
_MOST_RECORDS = 24


@dataclass(frozen=True)
class Constant:
    """The same in all lanes and functions. `general` is the layout for it and others of its kind."""

    key: object
    value: Value = field(compare=False)
    general: Layout | None = field(compare=False)


@dataclass(frozen=True)
class Number:
    """A float's `widening` is 1 if it may stand for a small integer, and 2 if for any."""

    type: ScalarType
    widening: int = 0


@dataclass(frozen=True)
class Arrays:
    """An array or, with a `depth`, lists that are nested so deep."""

    kind: ArrayKind
    depth: int = 0
    is_empty: bool = False


@dataclass(frozen=True)
class Compound:
    """`tag` is the class of the value, with what else it takes to make one of its parts."""

    tag: tuple[Any, ...]
    parts: tuple[Layout, ...]


@dataclass(frozen=True)
class Earlier:
    """A procedure or a variable that has been met already, by its number among those."""

    number: int


@dataclass(frozen=True)
class Either:
    options: tuple[Layout, ...]


Layout: TypeAlias = Constant | Number | Arrays | Compound | Earlier | Either


def slots_of(layout: Layout) -> list[Kind]:
    match layout:
        case Number(type=kind) | Arrays(kind=kind):
            return [kind]
        case Compound():
            return [slot for part in layout.parts for slot in slots_of(part)]
        case Either():
            return [S64, *(slot for option in layout.options for slot in slots_of(option))]
    return []


def parts_of(layout: Layout) -> tuple[Layout, ...]:
    if isinstance(layout, Either):
        return layout.options
    return layout.parts if isinstance(layout, Compound) else ()


def numbered_in(layout: Layout) -> int:
    """How many of its procedures and variables an `Earlier` after it could refer to."""
    if not isinstance(layout, Compound):
        return 0
    return (layout.tag[0] in (Closure, Cell)) + sum(map(numbered_in, layout.parts))


def _records(layout: Layout, outer: tuple[RecordType, ...] = ()) -> Iterator[bool]:
    """For each record in it, whether that lies in another of its own type."""
    if isinstance(layout, Compound) and layout.tag[0] is Struct and (own := layout.tag[1]):
        yield own in outer and own is not PAIR
        outer += (own,)
    for part in parts_of(layout):
        yield from _records(part, outer)


def is_linked(layout: Layout) -> bool:
    found = list(_records(layout))
    return any(found) or len(found) > _MOST_RECORDS


def nesting(layout: Layout) -> int:
    """The levels of its most deeply nested array."""

    def levels(kind: Kind) -> int:
        return 1 + levels(kind.element) if isinstance(kind, ArrayKind) else 0

    return max(map(levels, slots_of(layout)), default=0)


# Joining layouts.


def _are_kin(first: Kind, second: Kind) -> bool:
    """Whether two kinds that join can share a slot without changing what any operation means."""
    if isinstance(first, ArrayKind) and isinstance(second, ArrayKind):
        return _are_kin(first.element, second.element)
    if isinstance(first, StructType) and isinstance(second, StructType):
        return all(map(_are_kin, first.fields, second.fields))
    assert isinstance(first, ScalarType) and isinstance(second, ScalarType)
    if first.is_integer and second.is_integer:
        return (first is U64) == (second is U64)
    return first is second or (FLONUM in (first, second) and first.kind == second.kind)


def _general(layout: Layout) -> Layout:
    return (isinstance(layout, Constant) and layout.general) or layout


def _as_element(layout: Layout) -> Arrays | None:
    """Of a list that has one such item."""
    match _general(layout):
        case Number(type=type_):
            return Arrays(array_of(type_), 1)
        case Compound(tag=(kind, record_type), parts=parts) if kind is Struct and record_type not in (
            None,
            PAIR,
        ):
            fields = [each.kind.element for each in map(_as_element, parts) if each]
            types = tuple(each for each in fields if not isinstance(each, ArrayKind))
            return Arrays(array_of(StructType(record_type, types)), 1) if len(types) == len(parts) else None
    inner = _as_array(layout)
    return inner and Arrays(array_of(inner.kind), inner.depth + 1)


def _as_array(layout: Layout) -> Arrays | None:
    layout = _general(layout)
    if not (isinstance(layout, Compound) and layout.tag == (Items,)):
        return layout if isinstance(layout, Arrays) else None
    found: Arrays | None = Arrays(array_of(S64), 1, is_empty=True)
    for item in map(_as_element, layout.parts):
        found = found and item and _joined_arrays(found, item, is_result=True)
    return found


def _joined_arrays(first: Arrays, second: Arrays, is_result: bool) -> Arrays | None:
    if bool(first.depth) != bool(second.depth):
        return None
    kind = join_kinds(first.kind, second.kind)
    if (
        isinstance(kind, ArrayKind)
        and first.depth == second.depth
        and (is_result or _are_kin(first.kind, second.kind))
    ):
        return Arrays(kind, first.depth, first.is_empty and second.is_empty)
    empty, other = (second, first) if second.is_empty else (first, second)
    return other if empty.is_empty and other.kind.rank == 1 else None


def joined(first: Layout, second: Layout, is_result: bool) -> Layout | None:
    """A layout that holds the values of both, and is the first if that does. Results always have one."""
    if first == second:
        return first
    if isinstance(second, Either):
        return reduce(lambda so_far, option: joined(so_far, option, True) or so_far, second.options, first)
    options = first.options if isinstance(first, Either) else (first,)
    for at, option in enumerate(options):
        if found := joined_alike(option, second, is_result):
            return Either((*options[:at], found, *options[at + 1 :])) if len(options) > 1 else found
    return Either((*options, second)) if is_result else None


def joined_alike(first: Layout, second: Layout, is_result: bool) -> Layout | None:
    if first == second:
        return first
    match _general(first), _general(second):
        case Number() as one, Number() as other:
            type_ = join_scalars(one.type, other.type)
            if type_ is None or not (is_result or _are_kin(one.type, other.type)):
                return None
            is_mixed = one.type.is_integer != other.type.is_integer
            return Number(type_, 2 if is_mixed else max(one.widening, other.widening))
        case Compound() as one, Compound() as other if (one.tag, len(one.parts)) == (
            other.tag,
            len(other.parts),
        ):
            parts = [joined(*pair, is_result) for pair in zip(one.parts, other.parts, strict=True)]
            return Compound(one.tag, tuple(filter(None, parts))) if all(parts) else None
    arrays, others = _as_array(first), _as_array(second)
    return arrays and others and _joined_arrays(arrays, others, is_result)
