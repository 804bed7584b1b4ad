"""From columns of text to numbers, booleans and strings."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from schemecu.interop.csv.cells import Cells, has_empty, holds
from schemecu.interop.csv.layout import Layout
from schemecu.values.errors import SchemeError

# Numbers or booleans; or else the distinct strings, and for each cell the index of its own.
Typed: TypeAlias = NDArray[Any] | tuple[list[str], NDArray[Any]]

_SAMPLED_CELLS = 1000
_MOST_NOTES = 20
_MISSING = pa.array(["", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "None"])
_SPACES = " '\u00a0\u2009\u202f\u2019"
_MINUS = "\u2212"
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?|gesamt:?", re.IGNORECASE)


def _numeral(point: str, other: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(\{other}\d{{3}})+|[1-9]\d{{0,2}}([{_SPACES}]\d{{3}})+"
    return rf"(?i)^[-+{_MINUS}]?((({whole})(\{point}\d*)?|\{point}\d+)(e[-+]?\d+)?|nan|inf(inity)?)$"


# By the decimal mark. The other mark may group thousands.
_NUMERALS = {".": _numeral(".", ","), ",": _numeral(",", ".")}
_ANY_NUMERAL = "|".join(f"({each})" for each in _NUMERALS.values())
# Postal codes and telephone numbers would lose their first characters.
_CODE = r"^(0[\dxX]|\+\d{7})"


def _any(flags: Cells) -> bool:
    return bool(pc.any(flags).as_py())


def _matches(cells: Cells, pattern: str) -> Cells:
    return pc.match_substring_regex(cells, pattern)


def _sample(cells: Cells) -> Cells:
    """Spread over the column."""
    if len(cells) <= _SAMPLED_CELLS:
        return cells
    return cells.take(np.linspace(0, len(cells) - 1, _SAMPLED_CELLS).astype(np.int64))


def _without_missing(cells: Cells) -> Cells:
    if has_empty(cells) or holds(cells, b"Nn"):
        return pc.if_else(pc.is_in(cells, _MISSING), None, cells)
    return cells


@dataclass(eq=False)
class _Column:
    """Its `sample` has no missing cells."""

    layout: Layout
    name: str
    cells: Cells

    def __post_init__(self) -> None:
        self.sample = _without_missing(_sample(self.cells)).drop_null()
        if len(self.sample) < min(len(self.cells), _SAMPLED_CELLS) // 10:
            self.sample = _sample(self.present.drop_null())

    @property
    def present(self) -> Cells:
        """The cells, with a null for each that would be a missing number."""
        return _without_missing(self.cells)

    def error(self, is_at: Cells, fault: str, hint: str) -> SchemeError:
        """About the first cell that is flagged."""
        index = pc.index(is_at, True).as_py()
        cell = self.cells[index].as_py()
        return self.layout.error(index, f'"{cell[:60]}" in the column "{self.name}" {fault}', hint)

    def is_mostly_numbers(self) -> bool:
        """Half is enough."""
        return not self.sample or 2 * pc.sum(_matches(self.sample, _ANY_NUMERAL)).as_py() >= len(self.sample)

    def has_codes(self) -> bool:
        """Whether it has whole numbers, of which some would not be the same as numbers."""
        cells = self.cells
        if holds(cells, b".,"):
            return False
        if not holds(cells, b"+"):
            cells = cells.filter(pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 1)))
        return _any(_matches(cells, _CODE))

    def numbers(self, mark: str) -> NDArray[Any] | None:
        """None for whole numbers that neither s64 nor f64 would hold."""
        plain = self.present
        with suppress(pa.ArrowInvalid):
            if mark == "." or not holds(self.cells, b".,"):
                return _converted(plain)
            if not holds(self.cells, b"."):
                return _converted(pc.replace_substring(plain, ",", "."))
        is_wrong = pc.invert(_matches(plain, _NUMERALS[mark]))
        if _any(is_wrong):
            fault = f"is not a number{' with a decimal comma' * (mark == ',')}, as the others are"
            hint = (
                f"""mend it or leave it empty; or read the column as strings, with 'text '("{self.name}")"""
            )
            if is_wrong[0].as_py():
                hint += "; or if this line has the names, give its number after 'header"
            raise self.error(is_wrong, fault, hint)
        for old, new in [("," if mark == "." else ".", ""), (",", "."), (_MINUS, "-")]:
            plain = pc.replace_substring(plain, old, new)
        return _converted(pc.replace_substring_regex(plain, rf"^\+|[{_SPACES}]", ""))

    def booleans(self) -> NDArray[np.bool_] | None:
        for cells in (self.sample, self.cells):
            words = pc.ascii_lower(cells)
            if not pc.all(pc.is_in(words, pa.array(["true", "false"]))).as_py():
                return None
        return np.asarray(pc.equal(words, "true"))

    def strings(self) -> tuple[list[str], NDArray[Any]]:
        encoded = self.cells.cast(pa.large_string()).combine_chunks().dictionary_encode()
        distinct = encoded.dictionary.to_pylist()
        if not pc.all(pc.string_is_ascii(encoded.dictionary)).as_py():
            distinct = [unicodedata.normalize("NFC", each) for each in distinct]
        return distinct, np.asarray(encoded.indices)


def _converted(numerals: Cells) -> NDArray[Any] | None:
    if len(numerals) > numerals.null_count == 0:
        with suppress(pa.ArrowInvalid):
            # A few first, as a cast goes through a whole chunk however many of its cells fail.
            numerals[:_SAMPLED_CELLS].cast(pa.int64())
            return np.asarray(numerals.cast(pa.int64()))
    numerals[:_SAMPLED_CELLS].cast(pa.float64())
    floats = np.asarray(numerals.cast(pa.float64()))
    may_round = not holds(numerals, b".") and bool((np.abs(floats) >= 2.0**53).any())
    return None if may_round and pc.all(_matches(numerals, r"^[-+]?\d+$")).as_py() else floats


def _decimal_mark(columns: Sequence[_Column], separator: str) -> str:
    """The first cell that is a number with only one of the marks decides. 1,234 and 1.234 do not."""
    marked = [each for each in columns if holds(each.cells, b",")]
    if separator == ";" or marked:
        marked = [each for each in columns if holds(each.cells, b".,")]
    for is_whole in (False, True):
        for column in marked:
            cells = column.present if is_whole else column.sample
            with_point, with_comma = (_matches(cells, _NUMERALS[mark]) for mark in ".,")
            if (index := pc.index(pc.xor(with_point, with_comma), True).as_py()) >= 0:
                return "." if with_point[index].as_py() else ","
    for column in marked:
        is_open = pc.and_(_matches(column.present, _ANY_NUMERAL), _matches(column.present, "[.,]"))
        if _any(is_open):
            raise column.error(
                is_open,
                "could have a decimal mark, or one between thousands",
                r"say which is the decimal mark, with 'decimal #\. or 'decimal #\,",
            )
    return "."


def _refuse_totals(layout: Layout, cells: Sequence[Cells], numbers: Sequence[NDArray[Any]]) -> None:
    """A last row of totals would count everything twice. Notes, which have no numbers, may follow it."""
    count = len(cells[0])
    for at in range(count - 1, max(count - 2 - _MOST_NOTES, 1), -1):
        if any(_TOTAL.fullmatch(column[at].as_py()) for column in cells):
            with np.errstate(all="ignore"):
                if any(x[at] and np.isclose(np.nansum(x[:at]), x[at], rtol=1e-3) for x in numbers):
                    raise layout.error(at, "the row has the totals of those above it", "delete it")
        if not all(np.isnan(each[at]) for each in numbers):
            return


def typed_columns(
    layout: Layout, cells: Sequence[Cells], mark: str | None, text: Collection[str], numeric: Collection[str]
) -> list[Typed]:
    """The columns named in `text` are strings, and those in `numeric` numbers, whatever they look like."""

    def is_numeric(column: _Column) -> bool:
        return column.name in numeric or (
            column.name not in text and column.is_mostly_numbers() and not column.has_codes()
        )

    def typed(column: _Column, has_numbers: bool) -> Typed:
        found = column.numbers(point) if has_numbers else None if column.name in text else column.booleans()
        return column.strings() if found is None else found

    # Arrow lets go of the interpreter while it works.
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        columns = list(threads.map(partial(_Column, layout), layout.names, cells))
        kinds = list(threads.map(is_numeric, columns))
        point = mark or _decimal_mark(list(compress(columns, kinds)), layout.separator)
        made = list(threads.map(typed, columns, kinds))
    _refuse_totals(layout, cells, [each for each in compress(made, kinds) if not isinstance(each, tuple)])
    return made
