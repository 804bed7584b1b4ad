"""The reader: text to data, with a position for everything read from source."""

from __future__ import annotations

from schemecu.scheme.reader.files import decode_source, load_text
from schemecu.scheme.reader.parser import NESTING_LIMIT, Reader, SourcePair
from schemecu.scheme.reader.scanner import IncompleteInput

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from schemecu.values.position import Position

__all__ = [
    "NESTING_LIMIT",
    "IncompleteInput",
    "Reader",
    "SourcePair",
    "decode_source",
    "load_text",
    "read_source",
]


def read_source(text: str, file: str, fold_case: bool = False) -> list[tuple[Any, Position]]:
    """Every datum of a program, each with its position."""
    reader = Reader(text, file)
    reader.fold_case = fold_case
    return list(iter(reader.read, None))
