"""Reading text."""

from __future__ import annotations

import os
import re
import sys

from schemecu.scheme.builtins.checks import checked, natural
from schemecu.scheme.builtins.port_types import InputPort, StandardInput, TextInput, open_port
from schemecu.scheme.builtins.ports import current_input_port
from schemecu.values.atoms import ABSENT, CHARS, EOF, TRUE, Char, boolean
from schemecu.values.data import String
from schemecu.values.errors import SchemeError
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

primitives = Primitives()

_DECIMAL = re.compile(r"[ \t\r\n]*(-?[0-9]{1,100})(\.[0-9]*)?(e[-+]?[0-9]+)?(?=[ \t\r\n])")


def _text_input(who: str, port: object) -> TextInput:
    if port is ABSENT:
        port = current_input_port()
    return port if isinstance(port, TextInput) and port.is_open else open_port(who, TextInput, port)


@primitives.define("eof-object")
def eof_object() -> object:
    return EOF


@primitives.define("eof-object?")
def eof_object_p(value: object) -> object:
    return TRUE if value is EOF else None


@primitives.define("read-char")
def read_char(value: object = ABSENT) -> object:
    port = value if type(value) is TextInput and value.is_open else _text_input("read-char", value)
    index = port.index
    try:
        char = CHARS[port.text[index]]
    except IndexError:
        return read_char(port) if port.refill("read-char") else EOF
    port.index = index + 1
    return char


@primitives.define("peek-char")
def peek_char(value: object = ABSENT) -> object:
    port = value if type(value) is TextInput and value.is_open else _text_input("peek-char", value)
    try:
        return CHARS[port.text[port.index]]
    except IndexError:
        return peek_char(port) if port.refill("peek-char") else EOF


def _read_until(port: TextInput, separator: object, keeps: bool, room: int) -> object:
    """With #f for a separator, it reads to the end."""
    ending = "" if separator is None else checked("read-line", Char, "a character or #f", separator).text
    parts = []
    while room and (port.index < len(port.text) or port.refill("read-line")):
        start, end = port.index, min(port.index + room, len(port.text))
        found = port.text.find(ending, start, end) if ending else -1
        port.index = end if found < 0 else found + 1
        parts.append(port.text[start : port.index if keeps or found < 0 else found])
        room = room - (end - start) if found < 0 else 0
    return EOF if room and not parts else String("".join(parts))


@primitives.define("read-line")
def read_line(
    value: object = ABSENT, separator: object = ABSENT, keeps: object = None, most: object = None
) -> object:
    """A line ends with LF, CR or both, unless Gambit's further arguments are given."""
    port = _text_input("read-line", value)
    if separator is not ABSENT:
        return _read_until(
            port, separator, keeps is not None, sys.maxsize if most is None else natural("read-line", most)
        )
    if port.index == len(port.text) and not port.refill("read-line"):
        return EOF
    text, start = port.text, port.index
    end = text.find("\n", start)
    if end < 0:
        end = len(text)
    if (carriage_return := text.find("\r", start, end)) >= 0:
        end = carriage_return
    port.index = min(end + (2 if text.startswith("\r\n", end) else 1), len(text))
    return String(text[start:end])


@primitives.define("read-string")
def read_string(count: object, value: object = ABSENT) -> object:
    missing = natural("read-string", count)
    port = _text_input("read-string", value)
    parts = []
    while missing and (port.index < len(port.text) or port.refill("read-string")):
        parts.append(port.text[port.index : port.index + missing])
        port.index += len(parts[-1])
        missing -= len(parts[-1])
    return EOF if missing and not parts else String("".join(parts))


@primitives.define("char-ready?")
def char_ready_p(value: object = ABSENT) -> object:
    return is_ready(_text_input("char-ready?", value))


def is_ready(port: InputPort) -> object:
    import select

    if isinstance(port, TextInput) and port.index < len(port.text):
        return TRUE
    stream: Any = port.stream
    if isinstance(port, StandardInput):
        stream = getattr(sys.stdin, "buffer", stream)
    try:
        return boolean(select.select([stream], [], [], 0)[0] or _has_read_ahead(stream))
    except (TypeError, ValueError, OSError):
        return TRUE  # It has no file descriptor, so its contents are in memory.


def _has_read_ahead(stream: Any) -> bool:
    """Whether Python's buffer holds bytes. Looking into an empty one would wait."""
    was_blocking = os.get_blocking(stream.fileno())
    os.set_blocking(stream.fileno(), False)
    try:
        return bool(getattr(stream, "buffer", stream).peek(1))
    finally:
        os.set_blocking(stream.fileno(), was_blocking)


@primitives.define("read")
def read(value: object = ABSENT) -> object:
    port = _text_input("read", value)
    # Files of numbers are the commonest data, and need no reader.
    if (match := _DECIMAL.match(port.text, port.index)) is not None:
        port.index = match.end()
        return int(match[1]) if match.lastindex == 1 else float(match[0])
    return _read_datum(port)


def _read_datum(port: TextInput) -> object:
    from schemecu.scheme.reader import Reader

    if 2 * port.index > len(port.text):
        port.drop_what_was_read()
    start = port.index
    reader = Reader(port.text, port.name, source=False, more=lambda: port.more("read"))
    reader.index, reader.fold_case = start, port.fold_case
    try:
        found = reader.read()
    except SchemeError as error:
        if error.position is None:
            raise
        # The error's own position is to be that of the call, so the place in the data goes in the message.
        line = port.lines_dropped + port.text.count("\n", 0, start) + error.position.line
        message = f"read: {error.message} ({port.name}, line {line})"
        reader.index = max(reader.index, min(start + 1, len(reader.text)))
        raise SchemeError(message, kind="read", hint=error.hint) from None
    finally:
        port.text, port.index, port.fold_case = reader.text, reader.index, reader.fold_case
    return EOF if found is None else found[0]
