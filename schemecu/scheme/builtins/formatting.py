"""`format`, of SRFI 48 and so of SRFI 28."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from schemecu.scheme.builtins.chars import char_text
from schemecu.scheme.builtins.output import put_text
from schemecu.scheme.numerals import format_number
from schemecu.scheme.pretty import pretty
from schemecu.scheme.printer import displayed, written, written_shared
from schemecu.values.atoms import ABSENT, TRUE
from schemecu.values.data import String, from_list, text_of
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numbers import NUMBER_TYPES, Complex, to_float
from schemecu.values.primitives import Primitives

primitives = Primitives()

_PIECE = re.compile(
    r"(?P<text>[^~]+)|~(?P<fixed>(?P<width>[0-9]{0,6})(?:,(?P<digits>[0-9]{1,6}))?[fF])|~(?P<letter>.?)"
)
_HELP = """\
(format [PORT] TEMPLATE VALUE ...), where PORT is a port, #t for the current one, or #f for a string
~a  display        ~s  write         ~w  write-shared   ~y  pretty-print   ~c  a character
~d  decimal        ~x  hexadecimal   ~o  octal          ~b  binary         ~W,Df  W wide, D decimals
~%  a newline      ~t  a tab         ~_  a space        ~~  a tilde        ~&  a newline, unless after one
~?  a template and a list of its values, as is ~k       ~h  this help      Text is Unicode.
"""
_LITERALS = {"%": "\n", "~": "~", "t": "\t", "_": " ", "h": _HELP}
# From here on, as when it is printed, a float has an exponent.
_LARGE = 1e21
_DEEPEST = 1000


def _in_radix(radix: int, number: object) -> str:
    if type(number) not in NUMBER_TYPES:
        raise wrong_type("format", "a number", number)
    return format_number(number, radix)


_PRINTERS: dict[str, Callable[[object], str]] = {
    "a": displayed,
    "s": written,
    "w": written_shared,
    "y": lambda value: pretty(value) + "\n",
    "c": partial(char_text, "format"),
    **{letter: partial(_in_radix, radix) for letter, radix in {"b": 2, "o": 8, "d": 10, "x": 16}.items()},
}


def _with_decimals(number: Any, digits: int) -> str:
    if type(number) is Complex:
        imaginary = _with_decimals(number.imag, digits)
        return f"{_with_decimals(number.real, digits)}{'' if imaginary[0] in '+-' else '+'}{imaginary}i"
    real = to_float(number)
    if not math.isfinite(real):
        return format_number(real)
    return format(real, f"#.{digits}{'f' if abs(real) < _LARGE else 'e'}")


def _fixed(value: object, width: str, digits: str | None) -> str:
    if isinstance(value, String):
        text = value.text
    elif type(value) not in NUMBER_TYPES:
        raise wrong_type("format", "a number or a string for ~f", value)
    else:
        text = format_number(value) if digits is None else _with_decimals(value, int(digits))
    return text.rjust(int(width or 0))


def _format_into(pieces: list[str], template: object, values: Sequence[object], depth: int = 0) -> None:
    if depth > _DEEPEST:
        raise SchemeError(f"format: ~? is nested more than {_DEEPEST} deep in", template)
    unused = list(reversed(values))

    def next_value() -> object:
        if not unused:
            raise SchemeError("format: too few values for", template)
        return unused.pop()

    for piece in _PIECE.finditer(text_of("format", template)):
        letter = (piece["letter"] or "").lower()
        if piece["text"] or letter in _LITERALS:
            pieces.append(piece["text"] or _LITERALS[letter])
        elif letter in _PRINTERS:
            pieces.append(_PRINTERS[letter](next_value()))
        elif piece["fixed"]:
            pieces.append(_fixed(next_value(), piece["width"], piece["digits"]))
        elif letter in ("?", "k"):
            _format_into(pieces, next_value(), from_list("format", next_value()), depth + 1)
        elif letter != "&":
            hint = '(format #t "~h") lists the directives'
            raise SchemeError(f"format: unknown directive ~{letter} in", template, hint=hint)
        elif not next(filter(None, reversed(pieces)), "").endswith("\n"):
            pieces.append("\n")
    if unused:
        raise SchemeError("format: too many values for", template)


@primitives.define("format")
def format_text(first: object, *values: object) -> object:
    port, template, *others = (
        (None, first, *values) if type(first) is String or not values else (first, *values)
    )
    pieces: list[str] = []
    _format_into(pieces, template, others)
    text = "".join(pieces)
    return String(text) if port is None else put_text("format", text, ABSENT if port is TRUE else port)
