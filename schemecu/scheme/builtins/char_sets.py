"""SRFI 14's sets of characters. A set never changes, and is a Python integer with a bit for each code."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterable
from functools import cached_property, reduce
from itertools import chain
from unicodedata import category

from schemecu.scheme.builtins import chars
from schemecu.scheme.builtins.chars import char_text
from schemecu.scheme.builtins.checks import checked, natural
from schemecu.values.atoms import CHARS, Char, Symbol, boolean
from schemecu.values.data import MultipleValues, String, from_list, text_of, to_list
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.primitives import Primitives

primitives = Primitives()

_CODES = 0x110000
# All but the surrogates.
_FULL = (1 << _CODES) - (1 << 0xE000) + (1 << 0xD800) - 1
# Beyond these there are only unassigned codes and those for private use.
_ASSIGNED = range(0xD800), range(0xF900, 0x40000), range(0xE0000, 0xE1000)
_END = -1


class CharSet:
    def __init__(self, bits: int) -> None:
        self.bits = bits

    def __repr__(self) -> str:
        return f"#<char-set of {self.bits.bit_count()}>"

    @cached_property
    def flags(self) -> str:
        """The bits as binary digits, lowest first. Unlike an integer, text is indexed in constant time."""
        return f"{self.bits:b}"[::-1]

    def holds(self, char: str) -> bool:
        return self.flags.startswith("1", ord(char))

    def members(self) -> list[str]:
        return [chr(match.start()) for match in re.finditer("1", self.flags)]


class _UnicodeClass(CharSet):
    """Going through Unicode is slow, so a question about one character is put to the test itself."""

    def __init__(self, test: Callable[[str], object]) -> None:
        self._test = test

    @cached_property
    def bits(self) -> int:  # type: ignore[override]
        return _bits_of(filter(self._test, map(chr, chain(*_ASSIGNED))))

    def holds(self, char: str) -> bool:
        return bool(self._test(char))


def _bits_of(members: Iterable[str]) -> int:
    codes = list(map(ord, members))
    octets = bytearray(max(codes, default=0) // 8 + 1)
    for code in codes:
        octets[code >> 3] |= 1 << (code & 7)
    return int.from_bytes(octets, "little")


def _is_graphic(char: str) -> bool:
    return category(char)[0] in "LMNPS"


_EMPTY = CharSet(0)
_TESTS: dict[str, Callable[[str], object]] = {
    "lower-case": str.islower,
    "upper-case": str.isupper,
    "title-case": lambda char: category(char) == "Lt",
    "letter": chars.is_alphabetic,
    "digit": str.isdecimal,
    "letter+digit": lambda char: char.isdecimal() or chars.is_alphabetic(char),
    "graphic": _is_graphic,
    "printing": lambda char: _is_graphic(char) or chars.is_whitespace(char),
    "whitespace": chars.is_whitespace,
    "iso-control": lambda char: category(char) == "Cc",
    "punctuation": lambda char: category(char)[0] == "P",
    "symbol": lambda char: category(char)[0] == "S",
    "blank": lambda char: char == "\t" or category(char) == "Zs",
}
primitives.update({f"char-set:{name}": _UnicodeClass(test) for name, test in _TESTS.items()})
primitives["char-set:hex-digit"] = CharSet(_bits_of("0123456789abcdefABCDEF"))
primitives["char-set:ascii"] = CharSet((1 << 128) - 1)
primitives["char-set:empty"] = _EMPTY
primitives["char-set:full"] = CharSet(_FULL)


def _set(who: str, value: object) -> CharSet:
    return checked(who, CharSet, "a character set", value)


def _bits_of_each(who: str, sets: Iterable[object]) -> list[int]:
    return [_set(who, each).bits for each in sets]


def _bits_of_chars(who: str, members: Iterable[object]) -> int:
    return _bits_of(char_text(who, char) for char in members)


@primitives.define("char-set?")
def char_set_p(value: object) -> object:
    return boolean(isinstance(value, CharSet))


@primitives.define("char-set=")
def are_equal(*sets: object) -> object:
    return boolean(len(set(_bits_of_each("char-set=", sets))) < 2)


@primitives.define("char-set<=")
def are_subsets(*sets: object) -> object:
    bits = _bits_of_each("char-set<=", sets)
    return boolean(all(map(lambda part, whole: part | whole == whole, bits, bits[1:])))


@primitives.define("char-set-hash")
def hash_of(char_set: object, bound: object = 0) -> int:
    return hash(_set("char-set-hash", char_set).flags) % (natural("char-set-hash", bound) or 1 << 60)


@primitives.define("char-set-size")
def size(char_set: object) -> int:
    return _set("char-set-size", char_set).bits.bit_count()


@primitives.define("char-set-contains?")
def contains_p(char_set: object, char: object) -> object:
    return boolean(_set("char-set-contains?", char_set).holds(char_text("char-set-contains?", char)))


@primitives.define("char-set-cursor")
def first_cursor(char_set: object) -> int:
    """A cursor is a member's code."""
    return _set("char-set-cursor", char_set).flags.find("1")


def _cursor(who: str, char_set: object, cursor: object) -> int:
    flags = _set(who, char_set).flags
    if type(cursor) is not int or not 0 <= cursor < len(flags) or flags[cursor] != "1":
        raise wrong_type(who, "a cursor at a member of the set", cursor)
    return cursor


@primitives.define("char-set-ref")
def at_cursor(char_set: object, cursor: object) -> Char:
    return CHARS[chr(_cursor("char-set-ref", char_set, cursor))]


@primitives.define("char-set-cursor-next")
def next_cursor(char_set: object, cursor: object) -> int:
    who = "char-set-cursor-next"
    return _set(who, char_set).flags.find("1", _cursor(who, char_set, cursor) + 1)


@primitives.define("end-of-char-set?")
def is_end(cursor: object) -> object:
    return boolean(checked("end-of-char-set?", int, "a cursor", cursor) == _END)


@primitives.define("char-set")
def of_chars(*members: object) -> CharSet:
    return CharSet(_bits_of_chars("char-set", members))


@primitives.define("char-set-copy")
def copy(char_set: object) -> CharSet:
    return CharSet(_set("char-set-copy", char_set).bits)


@primitives.define("list->char-set")
def of_list(members: object, base: object = _EMPTY) -> CharSet:
    who = "list->char-set"
    return CharSet(_bits_of_chars(who, from_list(who, members)) | _set(who, base).bits)


@primitives.define("string->char-set")
def of_string(string: object, base: object = _EMPTY) -> CharSet:
    return CharSet(_bits_of(text_of("string->char-set", string)) | _set("string->char-set", base).bits)


@primitives.define("ucs-range->char-set")
def of_range(lower: object, upper: object, must_exist: object = None, base: object = _EMPTY) -> CharSet:
    who = "ucs-range->char-set"
    start, end = natural(who, lower), natural(who, upper)
    if start > end:
        raise SchemeError(f"{who}: the range ends before it starts:", lower, upper)
    bits = (1 << min(end, _CODES)) - (1 << min(start, _CODES)) & _FULL
    if must_exist is not None and bits.bit_count() != end - start:
        raise SchemeError(f"{who}: the range has codes that are not characters:", lower, upper)
    return CharSet(bits | _set(who, base).bits)


@primitives.define("->char-set")
def coerced(value: object) -> CharSet:
    if isinstance(value, (String, Char)):
        return CharSet(_bits_of(value.text))
    return checked("->char-set", CharSet, "a string, a character or a character set", value)


@primitives.define("char-set->list")
def as_list(char_set: object) -> object:
    return to_list([CHARS[char] for char in _set("char-set->list", char_set).members()])


@primitives.define("char-set->string")
def as_string(char_set: object) -> String:
    return String("".join(_set("char-set->string", char_set).members()))


@primitives.define("char-set-adjoin")
def adjoin(char_set: object, *members: object) -> CharSet:
    return CharSet(_set("char-set-adjoin", char_set).bits | _bits_of_chars("char-set-adjoin", members))


@primitives.define("char-set-delete")
def delete(char_set: object, *members: object) -> CharSet:
    return CharSet(_set("char-set-delete", char_set).bits & ~_bits_of_chars("char-set-delete", members))


@primitives.define("char-set-complement")
def complement(char_set: object) -> CharSet:
    return CharSet(_FULL & ~_set("char-set-complement", char_set).bits)


def _define_combination(name: str, combine: Callable[[int, int], int], of_none: int) -> None:
    primitives.define(name)(lambda *sets: CharSet(reduce(combine, _bits_of_each(name, sets), of_none)))


_define_combination("char-set-union", operator.or_, 0)
_define_combination("char-set-intersection", operator.and_, _FULL)
_define_combination("char-set-xor", operator.xor, 0)


def _partition(who: str, char_set: object, others: Iterable[object]) -> tuple[CharSet, CharSet]:
    bits, union = _set(who, char_set).bits, reduce(operator.or_, _bits_of_each(who, others), 0)
    return CharSet(bits & ~union), CharSet(bits & union)


@primitives.define("char-set-difference")
def difference(char_set: object, *others: object) -> CharSet:
    return _partition("char-set-difference", char_set, others)[0]


@primitives.define("char-set-diff+intersection")
def difference_and_intersection(char_set: object, *others: object) -> MultipleValues:
    return MultipleValues(_partition("char-set-diff+intersection", char_set, others))


@primitives.define("members-of")
def members_of(who: Symbol, char_set: object) -> object:
    """`char-set->list` on behalf of another procedure."""
    return as_list(_set(who.name, char_set))
