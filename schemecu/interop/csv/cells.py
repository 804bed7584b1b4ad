"""A table's rows as Arrow's columns of text."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import reduce
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from schemecu.interop.csv.layout import Layout

Cells: TypeAlias = Any

# Threads share out small blocks, but no row may be longer than one.
_SMALL_BLOCK_BYTES, _LARGE_BLOCK_BYTES = 1 << 20, 1 << 28
# The first bytes, in UTF-8, of all kinds of space.
_STARTS_OF_SPACES = b" \t\n\v\f\xc2\xe1\xe2\xe3"
# A group that is repeated possessively must be atomic too: before 3.11.5, Python keeps part of a failed turn.
_QUOTED = rb'"[^"]*+(?>""[^"]*+)*+"'


def holds(cells: Cells, characters: bytes) -> bool:
    """Whether any of these bytes may be in any cell. It is far quicker than any of Arrow's searches."""
    texts = (text.to_pybytes() for chunk in cells.chunks if (text := chunk.buffers()[2]))
    return any(character in text for text in texts for character in characters)


def has_empty(cells: Cells) -> bool:
    return bool(pc.min(pc.binary_length(cells)).as_py() == 0)


def _parse(layout: Layout, body: bytes | memoryview, is_tidy: bool) -> list[Cells]:
    """Unless it `is_tidy`, it may have very long rows, and empty ones of any length."""

    def judge(misfit: Any) -> str:
        return "error" if misfit.text.replace(layout.separator, "").strip() else "skip"

    # Arrow's threads may outlive the call, and must hold nothing of Python's as the process ends.
    buffer = pa.allocate_buffer(len(body))
    memoryview(buffer).cast("B")[:] = body
    names, block = list(map(str, range(layout.width))), _SMALL_BLOCK_BYTES if is_tidy else _LARGE_BLOCK_BYTES
    table = csv.read_csv(
        pa.BufferReader(buffer),
        csv.ReadOptions(use_threads=is_tidy, block_size=block, column_names=names),
        csv.ParseOptions(
            delimiter=layout.separator,
            newlines_in_values=b'"' in layout.source.contents,
            invalid_row_handler=None if is_tidy else judge,
        ),
        csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
    )
    return list(table.columns)


def _are_quotes_tidy(layout: Layout, start: int) -> bool:
    """Whether each quoted cell has nothing around its quotes, and no other cell has any."""
    contents, ends = layout.source.contents, re.escape(layout.separator).encode() + rb"\n"
    tidy = rb'(?>[^"]*+(?<![^%s])%s[%s])*+[^"]*+' % (ends, _QUOTED, ends)
    return b'"' not in contents or bool(re.compile(tidy).fullmatch(contents, start))


def _refuse_stray_quotes(layout: Layout, start: int) -> None:
    """Arrow would drop a quote that ends within its cell, and let one that never ends swallow later rows."""
    contents, ends = layout.source.contents, re.escape(layout.separator).encode() + rb"\n"
    cell = rb'(?: *+%s(?>(?![%s])\s|\xc2\xa0)*+|(?! *+")[^%s]*+)[%s]' % (_QUOTED, ends, ends, ends)
    sound = re.compile(rb"(?>%s)*+" % cell).match(contents, start)
    assert sound
    if sound.end() < len(contents):
        raise layout.source.error(
            contents.count(b"\n", 0, sound.end()) + 1,
            "a quote is not closed at the end of its cell",
            'close it just before a separator, and write a quote within a cell as "", not as \\"',
        )


def _raw_cells(layout: Layout) -> list[Cells]:
    contents, start = layout.source.contents, 0
    for _ in range(layout.start):
        start = contents.index(b"\n", start) + 1
    if start == len(contents):
        return [pa.chunked_array([], pa.string())] * layout.width
    if _are_quotes_tidy(layout, start):
        with suppress(pa.ArrowInvalid):
            return _parse(layout, memoryview(contents)[start:], is_tidy=True)
    else:
        _refuse_stray_quotes(layout, start)
    # Arrow takes a quote as such only at the very start of a cell.
    quoted = rb"(?m)(^|%s) *(%s)" % (re.escape(layout.separator).encode(), _QUOTED)
    body = contents[start:]
    try:
        return _parse(layout, re.sub(quoted, rb"\1\2", body) if b' "' in body else body, is_tidy=False)
    except pa.ArrowInvalid:
        for row in layout.rows():
            if len(row.cells) != layout.width:
                raise layout.misfit(row) from None
        raise


def read_cells(layout: Layout) -> list[Cells]:
    """One column for each name, with no spaces around its cells, and without the empty rows."""
    raw = _raw_cells(layout)
    columns = [pc.utf8_trim_whitespace(each) if holds(each, _STARTS_OF_SPACES) else each for each in raw]
    if all(map(has_empty, columns)):
        is_filled = reduce(pc.or_, (pc.not_equal(column, "") for column in columns))
        if layout.width == 1:
            is_filled = pc.or_(is_filled, pc.equal(raw[0], ""))
        columns = [column.filter(is_filled) for column in columns]
    if any(pc.any(pc.not_equal(column, "")).as_py() for column in columns[len(layout.names) :]):
        raise layout.misfit(next(row for row in layout.rows() if row.width > len(layout.names)))
    return columns[: len(layout.names)]
