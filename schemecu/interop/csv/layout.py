"""Where the table in a file starts, and how its cells are separated."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, islice
from typing import NamedTuple

from schemecu.values.errors import SchemeError

# On a tie the first wins, as a comma is the likeliest to be within a cell.
_SEPARATORS = "\t;,|"
_SAMPLED_ROWS = 100
_LONGEST_CELL = (1 << 31) - 1
_NUMERAL = re.compile(r"[-+\u2212]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_GAPS = ("", "NA", "N/A", "n/a", "NaN", "nan")
_YEAR = re.compile(r"(19|20)\d\d")
_HEADER_HINT = "give the line of the names, as in (load-csv FILE 'header 3), or 'header #f if there are none"


class Row(NamedTuple):
    """It starts on `line` and ends on `last_line`, counted from 1. `cells` have no spaces around them."""

    line: int
    last_line: int
    cells: list[str]

    @property
    def width(self) -> int:
        """Up to its last cell that is not empty."""
        return max((place for place, cell in enumerate(self.cells, 1) if cell), default=0)


class Source(NamedTuple):
    """`contents` is UTF-8, with no byte-order mark, and with LF at the end of each line."""

    path: str
    contents: bytes

    def error(self, line: int, message: str, hint: str) -> SchemeError:
        return SchemeError(f"load-csv: {self.path}: line {line}: {message}", kind="file", hint=hint)

    def rows(self, separator: str) -> Iterator[Row]:
        """Those that are not empty. This is slow, so it serves for the first few, and for errors."""
        csv.field_size_limit(_LONGEST_CELL)
        lines = map(bytes.decode, stream := io.BytesIO(self.contents))
        reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            # A table of one column has no other way to write an empty cell.
            if any(cells) or self.contents.endswith(b'\n""\n', 0, stream.tell()):
                yield Row(line, reader.line_num, cells)
            line = reader.line_num + 1


@dataclass(frozen=True)
class Layout:
    """Each row has `width` cells, of which the last may have no name. The rows follow the line `start`."""

    source: Source
    separator: str
    names: Sequence[str]
    width: int
    start: int

    def rows(self) -> Iterator[Row]:
        return (row for row in self.source.rows(self.separator) if row.line > self.start)

    def error(self, index: int, message: str, hint: str) -> SchemeError:
        """About a row, counted from 0."""
        return self.source.error(next(islice(self.rows(), index, None)).line, message, hint)

    def misfit(self, row: Row) -> SchemeError:
        count = len(row.cells)
        return self.source.error(
            row.line,
            f"the row has {count} cell{'s' * (count > 1)}, and the table has {len(self.names)}",
            f"give each row a cell for each column, and put one that holds {self.separator!r} in quotes",
        )


def _sample(source: Source, separator: str, first_line: int) -> list[Row]:
    return list(islice((row for row in source.rows(separator) if row.line >= first_line), _SAMPLED_ROWS))


def _usual_length(rows: Sequence[Row]) -> int:
    """Of two that are as usual, the greater."""
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda length: (counts[length], length), default=0)


def _find_separator(source: Source, first_line: int) -> str:
    """The one that gives most rows the same number of cells, and then leaves the fewest quotes in them."""

    def agreement(separator: str) -> tuple[int, int]:
        rows = _sample(source, separator, first_line)
        split = [row for row in rows if len(row.cells) > 1]
        length = _usual_length(split)
        count = sum(len(row.cells) == length for row in split)
        quotes = sum(cell.count('"') for row in rows for cell in row.cells)
        return count if count > 1 or rows[:1] == split[:1] else 0, -quotes

    present = [each for each in _SEPARATORS if each.encode() in source.contents]
    found = {each: score for each in present if (score := agreement(each))[0]}
    return max(found, key=found.__getitem__, default=",")


def _is_title(above: Sequence[Row], header: Row, below: Sequence[Row]) -> bool:
    """Whether neither the rows above nor the header could be data. A note may be a name and a value."""
    if sum(row.width > 2 for row in above) > 1 or any(_is_numbers(row) for row in above if row.width > 1):
        return False
    is_set_apart = above[-1].last_line + 1 < header.line
    names = [cell for cell in header.cells[: header.width] if not (is_set_apart and _YEAR.fullmatch(cell))]
    return _are_words(names) and (is_set_apart or _has_numeral(below))


def _are_words(cells: Sequence[str]) -> bool:
    return not any(cell in _GAPS or _NUMERAL.fullmatch(cell) for cell in cells)


def _has_numeral(rows: Sequence[Row]) -> bool:
    return any(_NUMERAL.fullmatch(cell) for row in rows for cell in row.cells)


def _is_numbers(row: Row) -> bool:
    return all(map(_NUMERAL.fullmatch, filter(None, row.cells)))


def _is_names(row: Row, below: Sequence[Row]) -> bool:
    """Whether it has only words, and stands over some numbers."""
    return _are_words(row.cells[: row.width]) and _has_numeral(below)


def _past_comments(rows: Sequence[Row]) -> Sequence[Row]:
    """A last comment may be the header itself, as `numpy.savetxt` writes it."""
    others = list(dropwhile(lambda row: row.cells[0].startswith("# "), rows))
    return others if others and _is_names(others[0], others[1:]) else rows


def _refuse_sentence(source: Source, header: Row, below: Sequence[Row]) -> None:
    """The comma in a title may make it as wide as the table, and over text nothing else would show that."""
    if len(below) < 2 or not (header.last_line + 1 < below[0].line == below[1].line - 1):
        return
    lines = source.contents.split(b"\n", below[0].line)
    if b", " in lines[header.line - 1] and b", " not in lines[below[0].line - 1]:
        message = f"this could be the names of the columns, or a title above those in line {below[0].line}"
        raise source.error(header.line, message, _HEADER_HINT)


def _refuse_spaced_columns(source: Source, header: Row, below: Sequence[Row]) -> None:
    """As one column, 1 200 would be a number. `numpy.savetxt` puts a # before the names."""
    count = len(header.cells[0].removeprefix("#").split())
    split = [row.cells[0].split() for row in below]
    if split and all(len(x) == count and len(list(filter(_NUMERAL.fullmatch, x))) > 1 for x in split):
        hint = r"put commas between them; or if it is one column, give 'separator #\,"
        raise source.error(header.line, "the columns seem to have only spaces between them", hint)


def _find_header(source: Source, rows: Sequence[Row]) -> Row:
    """The first row that is as wide as the table."""
    rows = _past_comments(rows)
    length = _usual_length(rows)
    width = max(row.width for row in rows if len(row.cells) == length)
    at, header = next((at, row) for at, row in enumerate(rows) if row.width >= width)
    if at and not _is_title(rows[:at], header, rows[at + 1 :]):
        message = f"the row has {header.width} cells, and line {rows[at - 1].line} has {rows[at - 1].width}"
        raise source.error(header.line, message, f"quote a cell that holds a separator, or {_HEADER_HINT}")
    numerals = [cell for cell in header.cells if _NUMERAL.fullmatch(cell)]
    # A column for each year is common.
    if numerals and (len(numerals) == width or not all(map(_YEAR.fullmatch, numerals))):
        message = f"expected the names of the columns, got the number {numerals[0]}"
        raise source.error(header.line, message, _HEADER_HINT)
    _refuse_sentence(source, header, rows[at + 1 :])
    return header


def _names(source: Source, header: Row) -> list[str]:
    """The first may be empty, as it is above the labels of rows."""
    names = [unicodedata.normalize("NFC", cell) for cell in header.cells[: header.width]]
    hint = f"give each column a name of its own, or {_HEADER_HINT}"
    if "" in names[1:]:
        raise source.error(header.line, f"column {names.index('', 1) + 1} has no name", hint)
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise source.error(header.line, f'two columns are named "{repeated[0]}"', hint)
    return names


def find_layout(source: Source, separator: str | None, header_line: int | None) -> Layout:
    """With a `header_line` of 0, the columns are numbered."""
    first_line = header_line or 1
    # Excel's way to name the separator.
    if declared := re.match(rb"sep=([\t -~])\n", source.contents):
        separator, first_line = separator or declared[1].decode(), max(first_line, 2)
    is_told, separator = bool(separator), separator or _find_separator(source, first_line)
    rows = _sample(source, separator, first_line)
    if not any(row.width for row in rows) or (header_line and rows[0].line != header_line):
        raise source.error(first_line, "there is no table", "it needs a row of names, and then its rows")
    if header_line == 0:
        names = [str(number) for number in range(1, 1 + max(row.width for row in rows))]
        start = first_line - 1
    else:
        header = rows[0] if header_line else _find_header(source, rows)
        names, start = _names(source, header), header.last_line
        if len(names) == 1 and not is_told:
            _refuse_spaced_columns(source, header, [row for row in rows if row.line > start])
    return Layout(
        source, separator, names, max(len(names), _usual_length([x for x in rows if x.line > start])), start
    )
