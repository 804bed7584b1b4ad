"""`load-csv` and `save-csv`. A table is an association list from names to columns."""

from __future__ import annotations

import gc
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from schemecu.arrays.array import Array, spelled
from schemecu.arrays.mutable import MutableArray
from schemecu.interop.csv.cells import read_cells
from schemecu.interop.csv.columns import typed_columns
from schemecu.interop.csv.layout import Layout, Source, find_layout
from schemecu.interop.csv.writing import inert, write_table
from schemecu.interop.file_access import file_errors, named_entries, read_lines, write_whole
from schemecu.interop.npy_files import array_of, elements_to_save
from schemecu.values.atoms import NIL, TRUE, UNSPECIFIED, Char, Constant, Symbol
from schemecu.values.data import Pair, String, Vector, cons, from_list, path_of, text_of, to_list
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numbers import Ratio
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.position import Position, TextOrigin
from schemecu.values.primitives import Primitives

primitives = Primitives()

_OPTIONS = ("header", "separator", "decimal", "text", "numbers")
_SAVE_AS_UTF8 = 'save it as "CSV UTF-8"'


def _options(who: str, given: Sequence[object], known: Sequence[str]) -> dict[str, Any]:
    hint = f"after the file come pairs of an option and its value; the options are {', '.join(known)}"
    for name in given[::2]:
        if not isinstance(name, Symbol) or name.name not in known:
            raise SchemeError(f"{who}: there is no option", name, hint=hint)
    if len(given) % 2:
        raise SchemeError(f"{who}: no value follows the option", given[-1], hint=hint)
    return {str(name.name): value for name, value in zip(given[::2], given[1::2], strict=True)}  # type: ignore[attr-defined]


def _character(who: str, options: dict[str, Any], name: str, allowed: str) -> str | None:
    if name not in options:
        return None
    value = options[name]
    text = value.text if isinstance(value, Char | String) else ""
    if len(text) != 1 or text not in allowed:
        raise wrong_type(who, f"one of the characters {allowed!r} after '{name}", value)
    return text


def _separator(who: str, options: dict[str, Any]) -> str | None:
    return _character(who, options, "separator", ",;\t|:^~")


def _header_line(options: dict[str, Any]) -> int | None:
    if "header" not in options:
        return None
    line = options["header"]
    if line is not None and (type(line) is not int or line < 1):
        raise wrong_type("load-csv", "a line's number or #f after 'header", line)
    return line or 0


def _column_names(layout: Layout, value: object) -> list[str]:
    names = [
        text_of("load-csv", each)
        for each in ([value] if isinstance(value, String) else from_list("load-csv", value))
    ]
    for name in names:
        if name not in layout.names:
            message = f'load-csv: {layout.source.path}: there is no column "{name}"'
            raise SchemeError(message, kind="file", hint=f"it has {', '.join(layout.names)}")
    return names


def _read_source(path: str) -> Source:
    with open(path, "rb") as file:
        source = Source(path, contents := read_lines(file))
    try:
        _ = contents.isascii() or contents.decode()
    except UnicodeDecodeError as error:
        fault = error.start
    else:
        fault = contents.find(b"\0")
    if fault >= 0:
        message = f"the file is not text in UTF-8: it has the byte 0x{contents[fault]:02X}"
        raise source.error(contents.count(b"\n", 0, fault) + 1, message, _SAVE_AS_UTF8)
    return source


def _strings(path: str, distinct: list[str], indices: NDArray[Any]) -> Vector:
    """Equal cells are one string, which is a constant as a literal is."""
    origin, was_collecting = TextOrigin(Position(path, 1, 1)), gc.isenabled()
    # Collections among a million new strings would take five times as long as making them.
    gc.disable()
    try:
        strings = np.fromiter(map(String, distinct, repeat(origin)), object, len(distinct))
    finally:
        if was_collecting:
            gc.enable()
    return Vector(strings[indices].tolist())


@primitives.define("load-csv")
def load_csv(file: Any, *given: object) -> object:
    who = "load-csv"
    path, options = path_of(who, file), _options(who, given, _OPTIONS)
    with file_errors(who, path):
        layout = find_layout(_read_source(path), _separator(who, options), _header_line(options))
        text, numeric = (_column_names(layout, options.get(name, NIL)) for name in ("text", "numbers"))
        columns = typed_columns(
            layout, read_cells(layout), _character(who, options, "decimal", ".,"), text, numeric
        )
    made = [_strings(path, *each) if isinstance(each, tuple) else array_of(who, each) for each in columns]
    return to_list([cons(String(name), column) for name, column in zip(layout.names, made, strict=True)])


def _cell(name: str, value: object) -> object:
    if isinstance(value, String | Symbol):
        return inert(value.text if isinstance(value, String) else value.name)
    if value is None or value is TRUE:
        return value is TRUE
    if type(value) in (int, float):
        return value
    if type(value) is Ratio:
        return float(value)
    raise wrong_type("save-csv", f'strings, symbols, booleans or real numbers in the column "{name}"', value)


def _column(name: str, value: object) -> NDArray[Any] | list[Any]:
    if isinstance(value, Vector | Pair) or value is NIL:
        items = value.items if isinstance(value, Vector) else from_list("save-csv", value)
        return [_cell(name, each) for each in items]
    if not isinstance(value, Array | NumericVector | MutableArray):
        raise wrong_type("save-csv", f'an array, a vector or a list as the column "{name}"', value)
    elements = elements_to_save("save-csv", value, keeps_type=False)
    if elements.ndim != 1 or elements.dtype.kind not in "biuf":
        got = f"the shape {spelled(elements.shape)}" if elements.ndim != 1 else "elements of several parts"
        raise SchemeError(
            f'save-csv: the column "{name}" has {got}', hint="make a column of real numbers for each part"
        )
    return elements


def _first_blank_row(columns: Sequence[NDArray[Any] | list[Any]]) -> int | None:
    """One that readers would skip, counted from 1. A lone empty string is none: it is written in quotes."""
    if not all(isinstance(column, list) for column in columns):
        return None
    for number, row in enumerate(zip(*columns, strict=True), 1):
        if row != ("",) and all(isinstance(cell, str) and not cell.strip() for cell in row):
            return number
    return None


@primitives.define("save-csv")
def save_csv(file: Any, table: object, *given: object) -> Constant:
    who = "save-csv"
    path, options = path_of(who, file), _options(who, given, ["separator"])
    separator = _separator(who, options) or ("\t" if path.lower().endswith(".tsv") else ",")
    columns = {name: _column(name, value) for name, value in named_entries(who, table).items()}
    if not columns:
        raise SchemeError(f"{who}: the table has no columns")
    (first, count), *others = [(name, len(column)) for name, column in columns.items()]
    for name, length in others:
        if length != count:
            raise SchemeError(f'{who}: the column "{first}" has {count} rows, and "{name}" has {length}')
    if blank := _first_blank_row(list(columns.values())):
        raise SchemeError(
            f"{who}: row {blank} has only blank strings, and would be skipped when the file is loaded",
            hint="leave the row out, or add a column that is never blank, such as the rows' numbers",
        )
    with file_errors(who, path):
        write_whole(
            path, lambda stream: write_table(stream, separator, list(columns), list(columns.values()))
        )
    return UNSPECIFIED
