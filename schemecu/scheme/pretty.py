"""Data and code laid out over several lines, the way Scheme is usually indented."""

from __future__ import annotations

from schemecu.scheme.printer import repeated_parts, written
from schemecu.values.atoms import NIL, Symbol
from schemecu.values.data import Pair, Vector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PREFIXES = {"quote": "'", "quasiquote": "`", "unquote": ",", "unquote-splicing": ",@"}
# Forms with a body, and how many operands stand before it.
_HEADER_SIZES = {
    **dict.fromkeys(("begin", "case-lambda"), 0),
    **dict.fromkeys(("case", "guard", "lambda", "parameterize", "syntax-rules", "unless", "when"), 1),
    **dict.fromkeys(("let", "let*", "letrec", "letrec*", "let-values", "let*-values", "let-syntax"), 1),
    "do": 2,
}
# A longer operator would push its operands too far to the right.
_LONGEST_HANGING_OPERATOR = 14


def pretty(value: object, width: int = 79) -> str:
    """Text that reads back as `value`, within `width` columns unless its atoms or its depth forbid."""
    return written(value) if repeated_parts(value, cycles_only=True) else _layout(value, 0, width)


def _opened(value: Any) -> tuple[str, list[Any], str] | None:
    """A compound's opening text, its parts and its closing text. A dot is the part "."."""
    if isinstance(value, Vector):
        return "#(", value.items, ")"
    if not isinstance(value, Pair):
        return None
    parts = []
    while isinstance(value, Pair):
        parts.append(value.car)
        value = value.cdr
    if value is not NIL:
        return "(", [*parts, ".", value], ")"
    if len(parts) == 2 and isinstance(parts[0], Symbol) and parts[0].name in _PREFIXES:
        # Before a symbol that starts with @, a comma would read back as unquote-splicing.
        is_ambiguous = isinstance(parts[1], Symbol) and parts[1].name.startswith("@")
        if not is_ambiguous:
            return _PREFIXES[parts[0].name], parts[1:], ""
    return "(", parts, ")"


def _atom(value: object) -> str:
    return value if isinstance(value, str) else written(value)


def _flat(value: object, room: int) -> str | None:
    """The value on one line, if it fits. An atom has no other way, so it always does."""
    opened = _opened(value)
    if opened is None:
        return _atom(value)
    opener, parts, closer = opened
    room -= len(opener) + len(closer) - 1
    words = []
    for part in parts:
        word = _flat(part, room - 1) if room > 1 else None
        if word is None or len(word) >= room:
            return None
        words.append(word)
        room -= len(word) + 1
    return opener + " ".join(words) + closer


def _layout(value: object, column: int, width: int) -> str:
    if (flat := _flat(value, width - column)) is not None:
        return flat
    opened = _opened(value)
    if opened is None or column >= width:
        return written(value)
    opener, parts, closer = opened
    head = parts[0].name if opener == "(" and isinstance(parts[0], Symbol) else ""
    header_size = 1 if head.startswith("define") else _HEADER_SIZES.get(head)
    if head == "let" and len(parts) > 2 and isinstance(parts[1], Symbol):
        header_size = 2
    if header_size is not None and len(parts) > header_size + 1:
        text = opener + _atom(parts[0])
        if head == "do":
            text += " " + _stacked(parts[1:3], column + len(text) + 1, width)
        else:
            for part in parts[1 : header_size + 1]:
                text += " " + _layout(part, column + len(text.rpartition("\n")[2]) + 1, width)
        return f"{text}\n{' ' * (column + 2)}{_stacked(parts[header_size + 1 :], column + 2, width)}{closer}"
    if not any(isinstance(part, (Pair, Vector)) for part in parts):
        return opener + _filled(parts, column + len(opener), width) + closer
    if head and len(head) <= _LONGEST_HANGING_OPERATOR:
        opener, parts = f"({_atom(parts[0])} ", parts[1:]
    return opener + _stacked(parts, column + len(opener), width) + closer


def _stacked(parts: list[Any], column: int, width: int) -> str:
    """One part a line. The last leaves room for the bracket that follows it."""
    lines = [_layout(part, column, width) for part in parts[:-1]]
    return ("\n" + " " * column).join([*lines, _layout(parts[-1], column, width - 1)])


def _filled(atoms: list[Any], column: int, width: int) -> str:
    """As many atoms on each line as fit."""
    lines = [""]
    for word in map(_atom, atoms):
        if lines[-1] and column + len(lines[-1]) + len(word) + 2 > width:
            lines.append("")
        lines[-1] += " " + word if lines[-1] else word
    return ("\n" + " " * column).join(lines)
