"""Reading and writing bytes."""

from __future__ import annotations

import io

from schemecu.scheme.builtins.checks import checked, checked_length, checked_range
from schemecu.scheme.builtins.input import is_ready
from schemecu.scheme.builtins.port_types import (
    BinaryInput,
    BinaryOutput,
    MixedInput,
    MixedOutput,
    Port,
    TextInput,
    open_port,
)
from schemecu.scheme.builtins.ports import current_input_port, current_output_port
from schemecu.scheme.builtins.strings import bytes_between
from schemecu.values.atoms import ABSENT, EOF, UNSPECIFIED
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numeric_vectors import VECTOR_CLASSES, vector_from_bytes
from schemecu.values.primitives import Primitives
from schemecu.values.scalars import U8

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    P = TypeVar("P", bound=Port)

primitives = Primitives()


def _bytes_of_file(who: str, port: object) -> object:
    """As in Gambit, a textual port over a file takes bytes too. Anything else is given back."""
    if not (isinstance(port, Port) and port.is_open and isinstance(port.stream, io.TextIOWrapper)):
        return port
    if isinstance(port, TextInput):
        if port.text or port.lines_dropped:
            raise SchemeError(f"{who}: bytes cannot follow text on", port, hint="read the text as bytes too")
        return BinaryInput(port.name, port.stream.buffer)
    if not port.stream.write_through:
        port.stream.reconfigure(write_through=True)
    return BinaryOutput(port.name, port.stream.buffer)


def _binary(who: str, port_class: type[P], port: object) -> P:
    return open_port(who, port_class, port if isinstance(port, port_class) else _bytes_of_file(who, port))


def _binary_input(who: str, port: object) -> BinaryInput:
    return _binary(who, BinaryInput, current_input_port() if port is ABSENT else port)


def _take(who: str, value: object, count: int, peek: bool = False) -> bytes:
    port = _binary_input(who, value)
    try:
        return port.take_bytes(count, peek)
    except OSError as error:
        raise port.failure(who, error) from None


def _put(who: str, contents: bytes, value: object) -> object:
    port = _binary(who, BinaryOutput, current_output_port() if value is ABSENT else value)
    try:
        port.put_bytes(contents)
    except OSError as error:
        raise port.failure(who, error) from None
    return UNSPECIFIED


@primitives.define("open-input-bytevector")
def open_input_bytevector(bytevector: object) -> Port:
    contents = io.BytesIO(bytes_between("open-input-bytevector", bytevector))
    return BinaryInput("bytevector", io.BufferedReader(contents))


@primitives.define("open-output-bytevector")
def open_output_bytevector() -> Port:
    return BinaryOutput("bytevector", io.BytesIO())


@primitives.define("taking-text-too")
def taking_text_too(port: Port) -> Port:
    """In place of a new binary port, one like Gambit's."""
    return (MixedInput if isinstance(port, BinaryInput) else MixedOutput)(port.name, port.stream)


@primitives.define("get-output-bytevector")
def get_output_bytevector(port: object) -> object:
    if not (isinstance(port, Port) and isinstance(port.stream, io.BytesIO)):
        raise wrong_type("get-output-bytevector", "a port made by open-output-bytevector", port)
    return vector_from_bytes(U8, port.stream.getvalue())


@primitives.define("read-u8")
def read_u8(port: object = ABSENT) -> object:
    taken = _take("read-u8", port, 1)
    return taken[0] if taken else EOF


@primitives.define("peek-u8")
def peek_u8(port: object = ABSENT) -> object:
    seen = _take("peek-u8", port, 1, peek=True)
    return seen[0] if seen else EOF


@primitives.define("u8-ready?")
def u8_ready_p(port: object = ABSENT) -> object:
    return is_ready(_binary_input("u8-ready?", port))


@primitives.define("read-bytevector")
def read_bytevector(count: object, port: object = ABSENT) -> object:
    taken = _take("read-bytevector", port, checked_length("read-bytevector", count, 1))
    return vector_from_bytes(U8, taken) if taken or count == 0 else EOF


@primitives.define("read-bytevector!")
def read_bytevector_into(
    value: object, port: object = ABSENT, start: object = ABSENT, end: object = ABSENT
) -> object:
    target = checked("read-bytevector!", VECTOR_CLASSES[U8], "a bytevector", value)
    first, last = checked_range("read-bytevector!", start, end, target.length)
    taken = _take("read-bytevector!", port, last - first)
    target.writable()[first : first + len(taken)] = taken
    return len(taken) if taken or first == last else EOF


@primitives.define("write-u8")
def write_u8(byte: object, port: object = ABSENT) -> object:
    if type(byte) is not int or not 0 <= byte <= 255:
        raise wrong_type("write-u8", U8.wanted, byte)
    return _put("write-u8", bytes((byte,)), port)


@primitives.define("write-bytevector")
def write_bytevector(
    bytevector: object, port: object = ABSENT, start: object = ABSENT, end: object = ABSENT
) -> object:
    return _put("write-bytevector", bytes_between("write-bytevector", bytevector, start, end), port)
