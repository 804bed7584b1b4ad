"""The procedures that macro transformers use."""

from __future__ import annotations

from itertools import count
from typing import Any

from schemecu.scheme.expander.syntax import IDENTIFIERS, position_of, strip
from schemecu.values.atoms import ABSENT, Symbol, boolean
from schemecu.values.data import Pair, String, text_of
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position
from schemecu.values.primitives import Primitives

primitives = Primitives()
# For each transformer that is running: the original of each part of its input, and the use's position.
uses: list[tuple[dict[Any, Any], Position]] = []
_gensyms = count(1)


@primitives.define("identifier?")
def is_identifier(value: object) -> Any:
    return boolean(isinstance(value, IDENTIFIERS))


@primitives.define("strip-syntax")
def strip_syntax(form: object) -> Any:
    return strip(form)


@primitives.define("form-position")
def form_position(form: object) -> Position | None:
    """Where a part of the running transformer's input stands, or else the macro's use."""
    if not uses:
        return None
    originals, position = uses[-1]
    return position_of(originals.get(form), position) if isinstance(form, Pair) else position


@primitives.define("syntax-fail")
def syntax_fail(form: object, message: object, *irritants: object) -> Any:
    position = form_position(form)
    raise SchemeError(
        text_of("syntax-fail", message), *map(strip, irritants), kind="syntax", position=position
    )


@primitives.define("gensym")
def gensym(prefix: Any = ABSENT) -> Symbol:
    stem = prefix.text if isinstance(prefix, String) else getattr(prefix, "name", "g")
    return Symbol(f"{stem}{next(_gensyms)}")
