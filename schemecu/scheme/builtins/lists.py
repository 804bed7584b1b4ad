"""Pairs and lists."""

from __future__ import annotations

from itertools import product

from schemecu.scheme.builtins.checks import bad_index, checked_length, natural
from schemecu.scheme.builtins.equivalence import is_equal, is_eqv
from schemecu.scheme.numerals import format_number
from schemecu.values.atoms import NIL, TRUE, UNSPECIFIED, Char, Constant, Symbol
from schemecu.values.data import UNWATCHED_STEPS, Pair, String, from_list, to_list
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numbers import NUMBER_TYPES
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

primitives = Primitives()

PAIR_BYTES = 48
# The kinds of value for which `equal?` is `eq?`.
_UNIQUE_TYPES = frozenset((Symbol, Char, Constant, type(None)))


@primitives.define("cons")
def cons(first: object, rest: object) -> Pair:
    pair = Pair()
    pair.car = first
    pair.cdr = rest
    return pair


@primitives.define("car")
def car(pair: Any) -> Any:
    try:
        return pair.car
    except AttributeError:
        raise wrong_type("car", "a pair", pair) from None


@primitives.define("cdr")
def cdr(pair: Any) -> Any:
    try:
        return pair.cdr
    except AttributeError:
        raise wrong_type("cdr", "a pair", pair) from None


def _define_path(letters: str) -> None:
    name = f"c{letters}r"
    slots = [f"c{letter}r" for letter in reversed(letters)]

    @primitives.define(name)
    def follow(pair: object) -> object:
        part = pair
        try:
            for slot in slots:
                part = getattr(part, slot)
        except AttributeError:
            raise wrong_type(name, f"a pair whose c{letters[1:]}r is a pair", pair) from None
        return part


for _steps in (2, 3, 4):
    for _letters in product("ad", repeat=_steps):
        _define_path("".join(_letters))


@primitives.define("set-car!")
def set_car(pair: object, value: object) -> object:
    if not isinstance(pair, Pair):
        raise wrong_type("set-car!", "a pair", pair)
    pair.car = value
    return UNSPECIFIED


@primitives.define("set-cdr!")
def set_cdr(pair: object, value: object) -> object:
    if not isinstance(pair, Pair):
        raise wrong_type("set-cdr!", "a pair", pair)
    pair.cdr = value
    return UNSPECIFIED


@primitives.define("pair?")
def pair_p(value: object) -> object:
    return TRUE if isinstance(value, Pair) else None


@primitives.define("null?")
def null_p(value: object) -> object:
    return TRUE if value is NIL else None


def list_end(value: Any) -> Any:
    """What follows the last pair of a list: a pair again, if the list is circular."""
    slow = fast = value
    while isinstance(fast, Pair):
        fast = fast.cdr
        if not isinstance(fast, Pair):
            break
        slow, fast = slow.cdr, fast.cdr
        if slow is fast:
            break
    return fast


@primitives.define("list?")
def list_p(value: object) -> object:
    return TRUE if list_end(value) is NIL else None


@primitives.define("list")
def make_list_of(*items: object) -> object:
    result: object = NIL
    for item in reversed(items):
        pair = Pair()
        pair.car = item
        pair.cdr = result
        result = pair
    return result


@primitives.define("make-list")
def make_list(length: object, fill: object = UNSPECIFIED) -> object:
    return to_list([fill] * checked_length("make-list", length, PAIR_BYTES))


@primitives.define("length")
def length(items: Any) -> int:
    rest = items
    try:
        for count in UNWATCHED_STEPS:
            if rest is NIL:
                return count
            rest = rest.cdr
    except AttributeError:
        pass
    return len(from_list("length", items))


@primitives.define("reverse")
def reverse(items: Any) -> object:
    rest = items
    result: object = NIL
    try:
        for _ in UNWATCHED_STEPS:
            if rest is NIL:
                return result
            pair = Pair()
            pair.car = rest.car
            pair.cdr = result
            result = pair
            rest = rest.cdr
    except AttributeError:
        pass
    return to_list(from_list("reverse", items)[::-1])


@primitives.define("append")
def append(*lists: Any) -> object:
    if len(lists) == 2:
        return append_two(lists[0], lists[1])
    result = lists[-1] if lists else NIL
    for front in lists[-2::-1]:
        result = append_two(front, result)
    return result


@primitives.define("append-two")
def append_two(front: Any, back: object) -> object:
    if front is NIL:
        return back
    try:
        first = last = Pair()
        last.car = front.car
        rest = front.cdr
        if rest is NIL:
            last.cdr = back
            return first
        for _ in UNWATCHED_STEPS:
            last.cdr = last = Pair()
            last.car = rest.car
            rest = rest.cdr
            if rest is NIL:
                last.cdr = back
                return first
    except AttributeError:
        pass
    return to_list(from_list("append", front), back)


@primitives.define("list-copy")
def list_copy(items: object) -> object:
    end = list_end(items)
    if end is NIL:
        return append_two(items, NIL)
    if isinstance(end, Pair):
        raise wrong_type("list-copy", "a list that is not circular", items)
    elements = []
    while isinstance(items, Pair):
        elements.append(items.car)
        items = items.cdr
    return to_list(elements, items)


def tail_after(who: str, items: Any, count: object) -> Any:
    rest = items
    try:
        for _ in range(natural(who, count)):
            rest = rest.cdr
    except AttributeError:
        raise wrong_type(who, f"a list of at least {format_number(count)} elements", items) from None
    return rest


@primitives.define("list-tail")
def list_tail(items: object, count: object) -> object:
    return tail_after("list-tail", items, count)


def _bad_list_index(who: str, items: object, index: object) -> SchemeError:
    return bad_index(who, index, len(from_list(who, items)))


@primitives.define("list-ref")
def list_ref(items: Any, index: Any) -> Any:
    rest = items
    try:
        if type(index) is int and index >= 0:
            steps = index
            while steps:
                rest = rest.cdr
                steps -= 1
            return rest.car
    except AttributeError:
        pass
    raise _bad_list_index("list-ref", items, index)


@primitives.define("list-set!")
def list_set(items: Any, index: object, value: object) -> object:
    pair = tail_after("list-set!", items, index)
    if not isinstance(pair, Pair):
        raise _bad_list_index("list-set!", items, index)
    pair.car = value
    return UNSPECIFIED


def _define_member(name: str, is_same: Callable[[Any, Any], bool]) -> None:
    by_contents = is_same is is_equal

    @primitives.define(name)
    def member(item: Any, items: Any) -> object:
        rest = items
        kind = type(item)
        try:
            if kind in _UNIQUE_TYPES or not (by_contents or kind in NUMBER_TYPES):
                while rest is not NIL and rest.car is not item:
                    rest = rest.cdr
            elif kind is int:
                while rest is not NIL and (rest.car != item or type(rest.car) is not int):
                    rest = rest.cdr
            elif kind is String:
                text = item.text
                while rest is not NIL:
                    other = rest.car
                    if type(other) is String and (
                        other.chars == text or (type(other.chars) is list and other.text == text)
                    ):
                        break
                    rest = rest.cdr
            else:
                while rest is not NIL and not is_same(item, rest.car):
                    rest = rest.cdr
        except AttributeError:
            raise wrong_type(name, "a proper list", items) from None
        return None if rest is NIL else rest


def _define_assoc(name: str, is_same: Callable[[Any, Any], bool]) -> None:
    by_contents = is_same is is_equal

    @primitives.define(name)
    def assoc(key: Any, entries: Any) -> object:
        rest = entries
        kind = type(key)
        try:
            if kind in _UNIQUE_TYPES or not (by_contents or kind in NUMBER_TYPES):
                while rest is not NIL and rest.car.car is not key:
                    rest = rest.cdr
            elif kind is int:
                while rest is not NIL and (rest.car.car != key or type(rest.car.car) is not int):
                    rest = rest.cdr
            elif kind is String:
                text = key.text
                while rest is not NIL:
                    other = rest.car.car
                    if type(other) is String and (
                        other.chars == text or (type(other.chars) is list and other.text == text)
                    ):
                        break
                    rest = rest.cdr
            else:
                while rest is not NIL and not is_same(key, rest.car.car):
                    rest = rest.cdr
        except AttributeError:
            raise wrong_type(name, "a list of pairs", entries) from None
        return None if rest is NIL else rest.car


_define_member("memq", is_eqv)
_define_member("memv", is_eqv)
_define_member("member", is_equal)
_define_assoc("assq", is_eqv)
_define_assoc("assv", is_eqv)
_define_assoc("assoc", is_equal)
# The standard `member` and `assoc` also take a predicate, so they are written in Scheme around these.
primitives["member-equal"] = primitives.pop("member")
primitives["assoc-equal"] = primitives.pop("assoc")
