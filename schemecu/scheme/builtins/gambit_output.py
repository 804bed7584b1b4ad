"""Gambit's `print`, its other ways to turn values into text, and the settings of its ports."""

from __future__ import annotations

from schemecu.scheme.builtins.checks import natural
from schemecu.scheme.builtins.output import put_text
from schemecu.scheme.builtins.port_settings import settings_of
from schemecu.scheme.builtins.port_types import Port, open_port
from schemecu.scheme.printer import displayed, repeated_parts, written
from schemecu.values.atoms import ABSENT, NIL, UNSPECIFIED, Symbol, is_keyword, symbol
from schemecu.values.data import Pair, String, Vector, from_list
from schemecu.values.errors import SchemeError
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

primitives = Primitives()
_PORT = symbol("port:")


def _flattened(who: str, value: object) -> str:
    """The elements of lists and vectors, with nothing between them."""
    if any(isinstance(part, (Pair, Vector)) for part in repeated_parts(value, cycles_only=True)):
        raise SchemeError(f"{who}: the text would never end for the circular", value, hint="use write")
    pieces: list[str] = []
    pending: list[Any] = [value]
    while pending:
        part = pending.pop()
        if isinstance(part, Pair):
            pending += part.cdr, part.car
        elif isinstance(part, Vector):
            pending += reversed(part.items)
        elif isinstance(part, NumericVector):
            pieces += map(displayed, part.readable())
        elif part is not NIL:
            pieces.append(part.keyword if is_keyword(part) else displayed(part))
    return "".join(pieces)


def _define_print(name: str, ending: str) -> None:
    @primitives.define(name)
    def print_all(*values: Any) -> object:
        port = ABSENT
        if len(values) > 1 and values[0] is _PORT:
            port, values = values[1], values[2:]
        pieces = [each.text if type(each) is String else _flattened(name, each) for each in values]
        return put_text(name, "".join(pieces) + ending, port)


_define_print("print", "")
_define_print("println", "\n")


@primitives.define("object->string")
def object_to_string(value: object, most: object = ABSENT) -> String:
    text = written(value)
    if most is not ABSENT and len(text) > (room := natural("object->string", most)):
        text = (text[: max(room - 3, 0)] + "...")[:room]
    return String(text)


@primitives.define("initial-contents")
def initial_contents(who: Symbol, settings: object) -> object:
    """What a port over memory starts with: the setting `init:`, or what stands for the settings; or #f."""
    return None if settings is NIL else settings_of(who.name, settings, ("init:",), "init:").get("init:")


@primitives.define("port-settings-set!")
def set_port_settings(port: object, settings: object) -> object:
    """Only those that change nothing but speed can be set."""
    open_port("port-settings-set!", Port, port)
    if from_list("port-settings-set!", settings):
        settings_of("port-settings-set!", settings, ("buffering:",), "buffering:")
    return UNSPECIFIED
