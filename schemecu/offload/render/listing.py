"""Indented lines of C, with `#line` directives that lead back to the Scheme source."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from schemecu.toolchain.source import line_directive
from schemecu.values.position import Position


class Listing:
    def __init__(self) -> None:
        self._lines: list[tuple[int, str, Position | None]] = []
        self._depth = 0

    def add(self, text: str, position: Position | None = None) -> None:
        self._lines.append((self._depth, text, position))

    @contextmanager
    def indented(self, opening: str, position: Position | None = None, closing: str = "}") -> Iterator[None]:
        self.add(opening, position)
        self._depth += 1
        yield
        self._depth -= 1
        self.add(closing)

    def take_back(self, text: str) -> None:
        taken = self._lines.pop()
        assert taken[1] == text

    def mark(self) -> int:
        """The place of the next line."""
        return len(self._lines)

    def prefix(self, mark: int, text: str) -> None:
        depth, line, position = self._lines[mark]
        self._lines[mark] = depth, text + line, position

    def __str__(self) -> str:
        parts, file, expected = [], None, 0
        for depth, text, position in self._lines:
            if position and position.file != file:
                parts.append(line_directive(position.file, position.line))
                file, expected = position.file, position.line
            elif position and position.line != expected:
                parts.append(f"#line {position.line}\n")
                expected = position.line
            parts.append(f"{'    ' * depth}{text}\n" if text else "\n")
            expected += 1
        return "".join(parts)
