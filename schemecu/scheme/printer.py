"""Values as text. Nothing here recurses, so depth is no limit, and cycles get datum labels."""

from __future__ import annotations

from schemecu.scheme.numerals import format_float, format_number
from schemecu.scheme.spelling import spell_char, spell_quoted, spell_symbol
from schemecu.values.atoms import NIL, Char, Constant, Symbol
from schemecu.values.data import Box, MultipleValues, Pair, String, Vector
from schemecu.values.errors import SchemeError
from schemecu.values.numbers import NUMBER_TYPES
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.records import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Sequence
    from typing import Any

_COMPOUND = (Pair, Vector, Record, Box, SchemeError, MultipleValues)
_COMMON_ATOMS = NUMBER_TYPES | {Symbol, String, Char, Constant, type(None)}
_FUNCTION_TYPES = (type(lambda: None), type(len))
# How many of a long vector's last elements an abbreviation keeps.
_LAST_ELEMENTS = 3


def written(value: object) -> str:
    """As `write` prints it: to be read back, with labels on cycles only."""
    return _printed(value, True)


def written_shared(value: object) -> str:
    """As `write-shared` prints it: with a label on each part that appears twice."""
    return _render(value, True, repeated_parts(value, cycles_only=False))


def displayed(value: object) -> str:
    """As `display` prints it: strings, characters and symbols stand bare."""
    return _printed(value, False)


def abbreviated(value: object, most: int = 100) -> str:
    """Like `written`, but with at most `most` elements of each list or vector, and 20 times that in all.

    Only the elements shown are fetched from a device.
    """
    return _render(value, True, repeated_parts(value, cycles_only=True), most)


def _printed(value: object, write: bool) -> str:
    if type(value) in _COMMON_ATOMS or not isinstance(value, _COMPOUND):
        return _atom(value, write)
    return _short_list(value, write) or _render(value, write, repeated_parts(value, cycles_only=True))


def _short_list(value: Any, write: bool) -> str | None:
    """The text of a short list of atoms, which needs no search for cycles. None for anything else."""
    words: list[str] = []
    while isinstance(value, Pair) and type(value.car) in _COMMON_ATOMS and len(words) < 256:
        words.append(_atom(value.car, write))
        value = value.cdr
    return f"({' '.join(words)})" if value is NIL else None


def _atom(value: Any, write: bool, most: int | None = None) -> str:
    kind = type(value)
    if kind is Symbol:
        return spell_symbol(value.name) if write else str(value.name)
    if kind in NUMBER_TYPES:
        return format_number(value)
    if kind is String:
        text: str = value.text
        if most is not None and len(text) > 100 * most:
            return f"{spell_quoted(text[: 100 * most], chr(34))}... ({len(text)} characters)"
        return spell_quoted(text, '"') if write else text
    if kind is Char:
        return spell_char(value.text) if write else str(value.text)
    if value is None:
        return "#f"
    if isinstance(value, NumericVector):
        return _numeric_vector(value, most)
    if kind in _FUNCTION_TYPES:
        name = value.__name__
        return "#<procedure>" if name in ("lambda", "<lambda>") else f"#<procedure {name}>"
    return repr(value)


def _numeric_vector(vector: NumericVector, most: int | None) -> str:
    spell: Any = {"float": format_float, "complex": format_number}.get(vector.element_type.kind, str)
    length = vector.length
    if most is None or length <= max(most, 2 * _LAST_ELEMENTS):
        words = list(map(spell, vector.readable()))
    else:
        first = vector.peek(0, max(most - _LAST_ELEMENTS, 1))
        last = vector.peek(length - _LAST_ELEMENTS, length)
        words = [*map(spell, first), f"... {length - len(first) - len(last)} more ...", *map(spell, last)]
    return f"#{vector.element_type.tag}({' '.join(words)})"


def _parts(value: Any) -> Sequence[Any]:
    if isinstance(value, Pair):
        return value.car, value.cdr
    if isinstance(value, Vector):
        return value.items
    if isinstance(value, Record):
        return value.record_type.values_of(value)
    if isinstance(value, Box):
        return value.parts()
    return value.irritants if isinstance(value, SchemeError) else tuple(value.values)


def repeated_parts(root: object, cycles_only: bool) -> set[object]:
    """The parts of `root` that are reached from inside themselves, or else from anywhere a second time."""
    repeated = set()
    is_open: dict[object, bool] = {}
    # A tuple, which is never a Scheme value, marks where the walk leaves the value that it holds.
    pending: list[Any] = [root] if isinstance(root, _COMPOUND) else []
    while pending:
        value = pending.pop()
        if type(value) is tuple:
            is_open[value[0]] = False
        elif value not in is_open:
            is_open[value] = True
            pending.append((value,))
            for part in reversed(_parts(value)):
                if type(part) not in _COMMON_ATOMS and isinstance(part, _COMPOUND):
                    pending.append(part)
        elif is_open[value] or not cycles_only:
            repeated.add(value)
    return repeated


def _render(root: object, write: bool, labelled: Container[object], most: int | None = None) -> str:
    pieces = []
    labels: dict[object, int] = {}
    # Values still to print, last first, among Python strs that are printed as they are.
    pending: list[Any] = [root]
    while pending:
        value = pending.pop()
        if type(value) is str:
            pieces.append(value)
        elif most is not None and len(pieces) > 40 * most:
            pieces.append("...")
            break
        elif type(value) in _COMMON_ATOMS or not isinstance(value, _COMPOUND):
            pieces.append(_atom(value, write, most))
        elif value in labels:
            pieces.append(f"#{labels[value]}#")
        else:
            if value in labelled:
                pieces.append(f"#{len(labels)}=")
                labels[value] = len(labels)
            pending.extend(reversed(_layout(value, labelled, most)))
    return "".join(pieces)


def _layout(value: Any, labelled: Container[object], most: int | None) -> list[Any]:
    """One level of a compound value: its parts, and the text around them."""
    closer = ")"
    if isinstance(value, Pair):
        opener, words = "(", [value.car]
        rest = value.cdr
        while isinstance(rest, Pair) and rest not in labelled and len(words) != most:
            words.append(rest.car)
            rest = rest.cdr
        if isinstance(rest, Pair) and rest not in labelled:
            words.append("...")
        elif rest is not NIL:
            words += (".", rest)
    elif isinstance(value, Vector):
        opener, words = "#(", value.items
        if most is not None and len(words) > most:
            words = [*words[:most], f"... {len(words) - most} more"]
    elif isinstance(value, Record):
        kind = value.record_type
        opener, words, closer = "#<", [kind.name.strip("<>")], ">"
        for field, slot in zip(kind.fields, kind.slots, strict=True):
            words += () if slot in kind.unprinted else (f"{field}:", getattr(value, slot))
    elif isinstance(value, Box):
        opener, words, closer = "#&", value.parts(), ""
    elif isinstance(value, SchemeError):
        message = spell_quoted(value.message, '"') if isinstance(value.message, str) else value.message
        opener, words, closer = "#<", ["error", message, *value.irritants], ">"
    else:
        opener, words, closer = "", list(value.values), ""
    spaced = [" "] * (2 * len(words) - 1)
    spaced[::2] = words
    return [opener, *spaced, closer]
