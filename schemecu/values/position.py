"""Places in source text."""

from __future__ import annotations


class Position:
    """A file, a line and a column, both counted from 1.

    Text that has no file goes by a name in angle brackets, such as `<repl>`.
    """

    __slots__ = ("column", "file", "line")

    def __init__(self, file: str, line: int, column: int) -> None:
        self.file = file
        self.line = line
        self.column = column

    def __repr__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class TextOrigin:
    """Where a string literal stands, so that a C compiler's errors can point into it.

    `start` is the place of its first character. `lines` has the source line of each line of the text;
    it is empty when they simply follow each other, as they do unless an escape adds or joins lines.
    """

    __slots__ = ("lines", "start")

    def __init__(self, start: Position, lines: tuple[int, ...] = ()) -> None:
        self.start = start
        self.lines = lines
