"""How characters, strings and symbols are spelled: what the reader and the printer agree on."""

from __future__ import annotations

from schemecu.scheme.numerals import parse_number

CHAR_NAMES = {
    "alarm": "\a",
    "backspace": "\b",
    "delete": "\x7f",
    "escape": "\x1b",
    "newline": "\n",
    "null": "\0",
    "return": "\r",
    "space": " ",
    "tab": "\t",
}
ESCAPES = {"a": "\a", "b": "\b", "t": "\t", "n": "\n", "r": "\r", '"': '"', "\\": "\\", "|": "|"}
# Besides ASCII's: the spaces that text picks up on web pages, and byte-order marks of joined files.
WHITESPACE = frozenset(
    " \t\n\r\f\v\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200C)))
)
DELIMITERS = WHITESPACE | frozenset('()[]";|')
TYPOGRAPHIC_QUOTES = frozenset("\u2018\u2019\u201a\u201c\u201d\u201e")

_NAMES_OF_CHARS = {char: name for name, char in CHAR_NAMES.items()}
_LETTERS_OF_ESCAPES = {char: letter for letter, char in ESCAPES.items()}
_NEEDS_BARS = DELIMITERS | TYPOGRAPHIC_QUOTES | frozenset("'`,\\{}")


def is_scalar_value(code: int) -> bool:
    """Whether Unicode has a character with this number."""
    return 0 <= code < 0xD800 or 0xE000 <= code <= 0x10FFFF


def spell_char(char: str) -> str:
    return "#\\" + (_NAMES_OF_CHARS.get(char) or (char if char.isprintable() else f"x{ord(char):x}"))


def spell_quoted(text: str, quote: str) -> str:
    """`text` between two quotes or two bars."""
    text = text.replace("\\", "\\\\").replace(quote, "\\" + quote)
    if not text.isprintable():
        text = "".join([char if char.isprintable() else _escape(char) for char in text])
    return f"{quote}{text}{quote}"


def _escape(char: str) -> str:
    return "\\" + (_LETTERS_OF_ESCAPES.get(char) or f"x{ord(char):x};")


def spell_symbol(name: str) -> str:
    plain = name.isprintable() and _NEEDS_BARS.isdisjoint(name) and not _starts_unlike_a_symbol(name)
    return name if plain else spell_quoted(name, "|")


def _starts_unlike_a_symbol(name: str) -> bool:
    if name in ("", "."):
        return True
    if name[0] not in "+-.0123456789":
        return name[0] == "#" and name[1:2] != "#"
    return name[1:6].lower() in ("inf.0", "nan.0") or parse_number(name) is not None
