"""Columns as CSV. Text is quoted and numbers are not, and no text is a formula to a spreadsheet."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

_ROWS_AT_ONCE = 1 << 16
# A spreadsheet that expects another separator disregards the quotes, so a cell may start within the text too.
_FORMULA = re.compile(
    r"^(?=[\t\r]|\s*[-+=@\uff0b\uff0d\uff1d\uff20])"
    r'|(?<=[,;\t\r\n])(?=[ "]*=|"*[-+@][^\s\d]|"*[-+]\d[\d.]*[-+*/&|^])'
)


def inert(text: str) -> str:
    """An apostrophe tells a spreadsheet that a cell is text."""
    return _FORMULA.sub("'", text)


def _cells(column: NDArray[Any] | list[Any]) -> list[Any]:
    if isinstance(column, list):
        return column
    if column.dtype.kind == "f" and column.itemsize < 8:
        # As a double, 0.1 would get all the digits of its rounding error.
        column = column.astype(str).astype(np.float64)
    cells: list[Any] = column.tolist()
    return cells


def write_table(
    stream: IO[bytes], separator: str, names: Sequence[str], columns: Sequence[NDArray[Any] | list[Any]]
) -> None:
    """The strings in the columns are `inert` already."""
    text = io.TextIOWrapper(stream, "utf-8", newline="")
    writer = csv.writer(text, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(inert, names))
    for start in range(0, len(columns[0]), _ROWS_AT_ONCE):
        writer.writerows(zip(*(_cells(each[start : start + _ROWS_AT_ONCE]) for each in columns), strict=True))
    text.detach()
