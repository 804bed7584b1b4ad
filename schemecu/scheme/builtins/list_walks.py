"""Walks along lists, for the libraries written in Scheme. `who` is the procedure that an error names."""

from __future__ import annotations

from schemecu.scheme.builtins.checks import checked_length
from schemecu.scheme.builtins.lists import PAIR_BYTES, list_end, tail_after
from schemecu.scheme.runtime.registers import registers
from schemecu.values.atoms import NIL, Symbol
from schemecu.values.data import Pair, from_list, to_list
from schemecu.values.errors import wrong_type
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

primitives = Primitives()


def _step(who: Symbol, lists: Any, slot: str) -> object:
    """`lists` is a rest argument, so it is a proper list."""
    before_first = last = Pair()
    try:
        while lists is not NIL:
            last.cdr = last = Pair()
            last.car = getattr(lists.car, slot)
            lists = lists.cdr
    except AttributeError:
        if lists.car is NIL:
            return None
        raise wrong_type(who.name, "a list", lists.car) from None
    last.cdr = NIL
    return before_first.cdr


@primitives.define("cars")
def cars(who: Symbol, lists: object) -> object:
    """For walking several lists in step: the first element of each, or #f when one has ended."""
    return _step(who, lists, "car")


@primitives.define("cdrs")
def cdrs(who: Symbol, lists: object) -> object:
    return _step(who, lists, "cdr")


@primitives.define("stack-copies")
def stack_copies() -> int:
    """While this stays the same, no continuation has taken a copy of any frame's variables."""
    return registers.copies


@primitives.define("list-end")
def end_of_list(items: object) -> object:
    return list_end(items)


@primitives.define("proper-length")
def proper_length(who: Symbol, items: object) -> int:
    return len(from_list(who.name, items))


@primitives.define("tail-after")
def tail_of_list(who: Symbol, items: object, count: object) -> object:
    return tail_after(who.name, items, count)


@primitives.define("reverse-onto")
def reverse_onto(who: Symbol, items: Any, tail: object) -> object:
    return to_list(from_list(who.name, items)[::-1], tail)


@primitives.define("check-length")
def check_length(who: Symbol, length: object) -> int:
    """The length of a list about to be made."""
    return checked_length(who.name, length, PAIR_BYTES)
