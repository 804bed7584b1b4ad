"""Values within values: those in lists, records and multiple values, and the arrays among them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from schemecu.values.data import MultipleValues, Pair, to_list
from schemecu.values.records import Record


class Delayed:
    """The base class of arrays, which are not computed until they are needed."""

    __slots__ = ()

    def materialise(self) -> object:
        raise NotImplementedError


def taken_apart(value: object) -> tuple[Sequence[Any], Callable[[list[Any]], object]] | None:
    """The parts of a compound value, and what puts such parts together."""
    if isinstance(value, MultipleValues):
        return value.values, lambda parts: MultipleValues(tuple(parts))
    if isinstance(value, Record):
        record_type = value.record_type
        return record_type.values_of(value), lambda parts: record_type.make(*parts)
    if not isinstance(value, Pair):
        return None
    items = []
    while isinstance(value, Pair):
        items.append(value.car)
        value = value.cdr
    return [*items, value], lambda parts: to_list(parts[:-1], parts[-1])


def contents(value: object) -> Iterator[object]:
    """It and all within it. What is met again is given again, but not entered."""
    pending, entered = [value], set()
    while pending:
        yield (part := pending.pop())
        if id(part) not in entered:
            entered.add(id(part))
            if isinstance(part, Pair):
                pending += part.cdr, part.car
            elif compound := taken_apart(part):
                pending += reversed(compound[0])


def materialise_all(value: object) -> None:
    for part in contents(value):
        if isinstance(part, Delayed):
            part.materialise()
