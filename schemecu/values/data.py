"""Pairs, strings, plain vectors, boxes and multiple values."""

from __future__ import annotations

import os

from schemecu.values.atoms import NIL
from schemecu.values.errors import wrong_type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from schemecu.values.position import TextOrigin

# A walk takes this many steps before it asks whether the list is circular.
UNWATCHED_STEPS = range(1 << 20)


class Pair:
    """Has no `__init__`, since making one and setting both slots in line is twice as fast."""

    __slots__ = ("car", "cdr")
    car: Any
    cdr: Any


def cons(car: object, cdr: object) -> Pair:
    pair = Pair()
    pair.car = car
    pair.cdr = cdr
    return pair


def to_list(items: Sequence[object], tail: object = NIL) -> Any:
    """The Scheme list of `items`, ending in `tail`."""
    for item in reversed(items):
        pair = Pair()
        pair.car = item
        pair.cdr = tail
        tail = pair
    return tail


def from_list(who: str, value: Any) -> list[Any]:
    """The elements of a proper list. Anything else, a circular list too, is an error of `who`."""
    items: list[Any] = []
    rest = value
    try:
        for _ in UNWATCHED_STEPS:
            if rest is NIL:
                return items
            items.append(rest.car)
            rest = rest.cdr
    except AttributeError:
        pass
    landmark, next_landmark = rest, 2 * len(items)
    while isinstance(rest, Pair):
        items.append(rest.car)
        rest = rest.cdr
        if rest is landmark:
            break
        if len(items) == next_landmark:
            landmark, next_landmark = rest, 2 * next_landmark
    if rest is not NIL:
        raise wrong_type(who, "a proper list", value)
    return items


class String:
    """A string. `chars` is a str, or a list of one-character strs while it is being mutated.

    Either can be indexed and measured. A literal has an `origin`.
    """

    __slots__ = ("chars", "origin")

    def __init__(self, chars: str | list[str], origin: TextOrigin | None = None) -> None:
        self.chars = chars
        self.origin = origin

    @property
    def text(self) -> str:
        chars = self.chars
        return chars if isinstance(chars, str) else "".join(chars)


def text_of(who: str, value: object) -> str:
    """The text of a string. Anything else is an error of `who`."""
    if not isinstance(value, String):
        raise wrong_type(who, "a string", value)
    return value.text


def path_of(who: str, value: object) -> str:
    """The file that a string names. A leading ~ is a home folder."""
    return os.path.expanduser(text_of(who, value))


class Vector:
    """A plain vector, of any values."""

    __slots__ = ("items",)

    def __init__(self, items: list[Any]) -> None:
        self.items = items


# Compiled code reaches the elements by these names, which numeric vectors have too.
Vector.vector_read = Vector.vector_write = Vector.__dict__["items"]  # type: ignore[attr-defined]


class Aggregate:
    """Besides pairs and vectors, what `equal?` compares by its parts: Gambit's boxes, records and tables."""

    __slots__ = ()

    def parts(self) -> list[Any]:
        """Those of equal values are equal, in order."""
        raise NotImplementedError

    def paired_parts(self, other: Any) -> list[tuple[Any, Any]]:
        """What must be equal, for it to equal another of its class."""
        return list(zip(self.parts(), other.parts(), strict=True))


class Box(Aggregate):
    __slots__ = ("contents",)

    def __init__(self, contents: Any) -> None:
        self.contents = contents

    def parts(self) -> list[Any]:
        return [self.contents]


class MultipleValues:
    """What `values` returns for any number of values but one."""

    __slots__ = ("values",)

    def __init__(self, values: tuple[Any, ...]) -> None:
        self.values = values
