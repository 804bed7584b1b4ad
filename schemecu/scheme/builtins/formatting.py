"""SRFI 28's `format`."""

from __future__ import annotations

from schemecu.scheme.printer import displayed, written
from schemecu.values.data import String, text_of
from schemecu.values.errors import SchemeError
from schemecu.values.primitives import Primitives

primitives = Primitives()

_PRINTERS = {"a": displayed, "s": written}
_LITERALS = {"%": "\n", "~": "~"}


@primitives.define("format")
def format_string(template: object, *values: object) -> String:
    pieces = []
    unused = list(reversed(values))
    chars = iter(text_of("format", template))
    for char in chars:
        if char != "~":
            pieces.append(char)
        elif (letter := next(chars, "").lower()) in _LITERALS:
            pieces.append(_LITERALS[letter])
        elif letter not in _PRINTERS:
            hint = "the directives are ~a, ~s, ~% and ~~"
            raise SchemeError(f"format: unknown directive ~{letter} in", template, hint=hint)
        elif not unused:
            raise SchemeError("format: too few values for", template)
        else:
            pieces.append(_PRINTERS[letter](unused.pop()))
    if unused:
        raise SchemeError("format: too many values for", template)
    return String("".join(pieces))
