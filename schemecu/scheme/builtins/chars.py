"""Characters: all of Unicode, as Python's tables describe it."""

from __future__ import annotations

import operator

from schemecu.scheme.builtins.checks import check_types
from schemecu.scheme.spelling import is_scalar_value
from schemecu.values.atoms import ABSENT, CHARS, TRUE, Char
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

primitives = Primitives()

COMPARISONS = {"=": operator.eq, "<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge}


def char_text(who: str, char: object) -> str:
    if type(char) is not Char:
        raise wrong_type(who, "a character", char)
    return char.text


@primitives.define("char?")
def char_p(value: object) -> object:
    return TRUE if type(value) is Char else None


@primitives.define("char->integer")
def char_to_integer(char: object) -> int:
    if type(char) is not Char:
        raise wrong_type("char->integer", "a character", char)
    return char.code


@primitives.define("integer->char")
def integer_to_char(code: object) -> Char:
    if type(code) is not int or not (0 <= code < 0xD800 or is_scalar_value(code)):
        raise wrong_type("integer->char", "a Unicode number (0 to #xD7FF, or #xE000 to #x10FFFF)", code)
    return CHARS[chr(code)]


def folded_char(char: str) -> str:
    """Where the full case mapping gives several characters, the simple one is the lower case or none."""
    return next(each for each in (char.casefold(), char.lower(), char) if len(each) == 1)


def _define_comparison(name: str, in_order: Callable[[Any, Any], Any], fold: bool) -> None:
    @primitives.define(name)
    def compare(first: Any, second: Any = ABSENT, *others: Any) -> object:
        if type(first) is Char and type(second) is Char and not (others or fold):
            return TRUE if in_order(first.code, second.code) else None
        chars = (first,) if second is ABSENT else (first, second, *others)
        check_types(name, (Char,), "a character", chars)
        keys = [folded_char(char.text) if fold else char.text for char in chars]
        return TRUE if all(map(in_order, keys, keys[1:])) else None


for _sign, _in_order in COMPARISONS.items():
    _define_comparison(f"char{_sign}?", _in_order, fold=False)
    _define_comparison(f"char-ci{_sign}?", _in_order, fold=True)


def _define_class(name: str, is_member: Callable[[str], bool]) -> None:
    @primitives.define(name)
    def in_class(char: object) -> object:
        if type(char) is not Char:
            raise wrong_type(name, "a character", char)
        return TRUE if is_member(char.text) else None


def is_alphabetic(char: str) -> bool:
    """Beyond the letters, Unicode counts circled letters, Roman numerals and most vowel signs."""
    if char.isalpha() or char.isupper() or char.islower():
        return True
    if char.isascii():
        return False
    from unicodedata import category

    return _is_alphabetic_mark(char) if category(char) in ("Mn", "Mc") else category(char) == "Nl"


def _is_alphabetic_mark(char: str) -> bool:
    """Python's own tables do not say which combining marks count."""
    try:
        import regex
    except ImportError:
        message = "char-alphabetic?: the Python package regex is needed for the combining mark"
        raise SchemeError(message, CHARS[char], hint="install it with `pip install regex`") from None
    return regex.match(r"\p{Alphabetic}", char) is not None


def is_whitespace(char: str) -> bool:
    """Python counts four separator controls as spaces, which Unicode does not."""
    return char.isspace() and char not in "\x1c\x1d\x1e\x1f"


_define_class("char-alphabetic?", is_alphabetic)
_define_class("char-numeric?", str.isdecimal)
_define_class("char-whitespace?", is_whitespace)
_define_class("char-upper-case?", str.isupper)
_define_class("char-lower-case?", str.islower)


@primitives.define("digit-value")
def digit_value(char: object) -> int | None:
    text = char_text("digit-value", char)
    return int(text) if text.isdecimal() else None


@primitives.define("char-upcase")
def char_upcase(char: object) -> object:
    """Where the full case mapping gives several characters, the simple one is the title case or none."""
    text = char_text("char-upcase", char)
    upper = text.upper()
    if len(upper) > 1:
        upper = text.title()
    return CHARS[upper] if len(upper) == 1 else char


@primitives.define("char-downcase")
def char_downcase(char: object) -> Char:
    return CHARS[char_text("char-downcase", char).lower()[0]]


@primitives.define("char-foldcase")
def char_foldcase(char: object) -> Char:
    return CHARS[folded_char(char_text("char-foldcase", char))]
