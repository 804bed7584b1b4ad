"""The report of an error that nothing caught."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby
from unicodedata import east_asian_width

from schemecu.scheme.printer import abbreviated
from schemecu.scheme.runtime.stack import deeply
from schemecu.scheme.toplevel import TopLevel, unfiled_texts
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position

_MOST_FRAMES = 8
_MOST_ELEMENTS = 20
_WIDEST_LINE = 160
_WIDEST_IRRITANT = 400


def shown_safely(value: object) -> str:
    """Printing can fail: an array is computed only now, and a device may be lost."""
    try:
        text = abbreviated(value, _MOST_ELEMENTS)
    except SchemeError as error:
        text = f"#<unreadable: {error.message}>"
    return text if len(text) <= _WIDEST_IRRITANT else text[:_WIDEST_IRRITANT] + " ..."


def error_message(error: SchemeError) -> str:
    """The message and the irritants."""
    return " ".join([error.message, *map(shown_safely, error.irritants)])


def _source_of(position: Position | None) -> str:
    if position is None:
        return ""
    text = unfiled_texts.get(position.file)
    if text is None:
        try:
            with open(position.file, encoding="utf-8-sig", errors="replace") as file:
                text = file.read()
        except OSError:
            return ""
    return text.replace("\r\n", "\n")


def _excerpt(position: Position, source: str) -> list[str]:
    """The source line, and a caret under the column."""
    lines = source.split("\n")
    if not source or not 0 < position.line <= len(lines):
        return []
    line, column = lines[position.line - 1], max(position.column - 1, 0)
    start = max(0, column - _WIDEST_LINE // 2) if len(line) > _WIDEST_LINE else 0
    indent = [
        "\t" if char == "\t" else "  " if east_asian_width(char) in "WF" else " "
        for char in line[start:column]
    ]
    gutter = f"{position.line:5} | "
    return [
        gutter + line[start : start + _WIDEST_LINE],
        " " * (len(gutter) - 2) + "| " + "".join(indent) + "^",
    ]


def _backtrace(error: SchemeError) -> list[str]:
    frames = [f"  in {name} at {position}" for name, position in error.backtrace]
    if set(frames) == {f"  in top level at {error.position}"}:
        return []
    lines = [frame + (", again and again" if len(list(run)) > 2 else "") for frame, run in groupby(frames)]
    return lines if len(lines) <= _MOST_FRAMES else [*lines[:_MOST_FRAMES], "  ..."]


def _hint(error: SchemeError, visible: Iterable[str], source: str) -> str | None:
    if error.kind != "unbound" or error.hint:
        return error.hint
    from schemecu.scheme.advice import advice_for_unbound

    advice = advice_for_unbound(repr(error.irritants[0]), visible, source)
    if isinstance(cause := error.__cause__, SchemeError):
        advice += f"\nnote: unless it is a macro, {cause.position} is wrong too: {error_message(cause)}"
    return advice


def error_report(error: SchemeError, top: TopLevel | None = None) -> str:
    """Place, message, source line, hint and backtrace, with no final newline. `top` suggests names."""

    def lines() -> list[str]:
        position, source = error.position, _source_of(error.position)
        found = [f"{position or 'schemecu'}: error: {error_message(error)}"]
        found += _excerpt(position, source) if position else []
        hint = _hint(error, top.names() if top and error.kind == "unbound" else (), source)
        return found + ([f"hint: {hint}"] if hint else []) + _backtrace(error)

    return "\n".join(deeply(lines))
