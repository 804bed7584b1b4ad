"""Writing text."""

from __future__ import annotations

from schemecu.scheme.builtins.port_types import OutputPort, TextOutput, open_port
from schemecu.scheme.builtins.ports import current_output_port
from schemecu.scheme.printer import displayed, repeated_parts, written, written_shared
from schemecu.values.atoms import ABSENT, UNSPECIFIED, Char
from schemecu.values.data import String
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.primitives import Primitives

primitives = Primitives()


def put_text(who: str, text: str, port: object) -> object:
    """Writes to a procedure's optional port."""
    if port is ABSENT:
        port = current_output_port()
    if not (isinstance(port, TextOutput) and port.is_open):
        port = open_port(who, TextOutput, port)
    try:
        port.put(text)
    except (OSError, UnicodeError) as error:
        raise port.failure(who, error) from None
    return UNSPECIFIED


@primitives.define("display")
def display(value: object, port: object = ABSENT) -> object:
    return put_text("display", value.text if type(value) is String else displayed(value), port)


@primitives.define("write")
def write(value: object, port: object = ABSENT) -> object:
    return put_text("write", written(value), port)


@primitives.define("write-shared")
def write_shared(value: object, port: object = ABSENT) -> object:
    return put_text("write-shared", written_shared(value), port)


@primitives.define("write-simple")
def write_simple(value: object, port: object = ABSENT) -> object:
    if repeated_parts(value, cycles_only=True):
        raise SchemeError("write-simple: the text would never end for the circular", value, hint="use write")
    return put_text("write-simple", written(value), port)


@primitives.define("pretty-print")
def pretty_print(value: object, port: object = ABSENT) -> object:
    from schemecu.scheme.pretty import pretty

    return put_text("pretty-print", pretty(value) + "\n", port)


@primitives.define("newline")
def newline(port: object = ABSENT) -> object:
    return put_text("newline", "\n", port)


@primitives.define("write-char")
def write_char(char: object, port: object = ABSENT) -> object:
    if type(char) is not Char:
        raise wrong_type("write-char", "a character", char)
    return put_text("write-char", char.text, port)


@primitives.define("write-string")
def write_string(
    string: object, port: object = ABSENT, start: object = ABSENT, end: object = ABSENT
) -> object:
    if type(string) is String and start is ABSENT:
        return put_text("write-string", string.text, port)
    from schemecu.scheme.builtins.strings import text_between

    return put_text("write-string", text_between("write-string", string, start, end), port)


@primitives.define("flush-output-port")
def flush_output_port(value: object = ABSENT) -> object:
    port = open_port("flush-output-port", OutputPort, current_output_port() if value is ABSENT else value)
    try:
        port.flush()
    except OSError as error:
        raise port.failure("flush-output-port", error) from None
    return UNSPECIFIED
