"""Library names. Inside the evaluator, (srfi 1) goes by its home, "srfi/1", which is also its path."""

from __future__ import annotations

from schemecu.values.atoms import NIL, Symbol
from schemecu.values.data import Pair
from schemecu.values.errors import SchemeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from schemecu.values.position import Position

GAMBIT_HOME = "./gambit"


def home_of(name: Any, position: Position | None) -> str:
    parts, rest = [], name
    while isinstance(rest, Pair) and (
        isinstance(rest.car, Symbol) or (type(rest.car) is int and rest.car >= 0)
    ):
        parts.append(repr(rest.car))
        rest = rest.cdr
    if rest is not NIL or not parts:
        hint = "a library's name is a list of symbols and numbers, such as (scheme base) or (srfi 1)"
        raise SchemeError("expected a library name, got", name, kind="syntax", hint=hint, position=position)
    # A name of one part must not be taken for the home of a program.
    return "/".join(parts) if len(parts) > 1 else f"./{parts[0]}"


def name_of(home: str) -> str:
    """A library that takes the place of another has a home of its own, such as "my/tools#2"."""
    name, mark, serial = home.rpartition("#")
    return name if mark and serial.isdecimal() else home


def spelled(home: str) -> str:
    return f"({name_of(home).removeprefix('./').replace('/', ' ')})"
