"""The REPL with no terminal: no prompts and no editor, but the same values, commands and recovery."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import partial

from schemecu.cli.repl.session import Session, Work
from schemecu.scheme.builtins.ports import STANDARD_OUTPUT, flush_all_ports
from schemecu.scheme.reader import Reader, decode_source
from schemecu.scheme.toplevel import unfiled_texts
from schemecu.values.position import Position

_NAME = "<stdin>"


def _say(text: str) -> None:
    STANDARD_OUTPUT.put(("" if STANDARD_OUTPUT.is_at_line_start else "\n") + text + "\n")


class _PipedSession(Session):
    """It takes a line only when it needs one, so that a form may read the lines that follow it."""

    def __init__(self) -> None:
        super().__init__(_say)
        self.lines: list[str] = []

    @property
    def width(self) -> int:
        """Another program is reading, so a value stays on one line."""
        return sys.maxsize

    def _next_line(self) -> str:
        flush_all_ports()
        line = decode_source(sys.stdin.buffer.readline(), _NAME, len(self.lines) + 1) if sys.stdin else ""
        self.lines.append(line)
        return line

    def _run_form(self, datum: object, position: Position, source: str) -> None:
        self.finish(self.value_of(datum, position), source)

    def _forms(self, line: str) -> Iterator[Callable[[], None]]:
        reader = Reader(line, _NAME, more=self._next_line)
        reader.line = len(self.lines)
        while reader.text[(start := reader.index) :].lstrip()[:1] not in ("", ";"):
            if (located := reader.read()) is not None:
                yield partial(self._run_form, *located, reader.text[start : reader.index].strip())

    def _command(self, text: str) -> Callable[[], None]:
        from schemecu.cli.repl.commands import is_complete, run_input

        while not is_complete(text) and (line := self._next_line()):
            text += line
        return partial(run_input, self, text)

    def steps(self, opening: Work) -> Iterator[Callable[[], None]]:
        yield partial(opening, self)
        while line := self._next_line():
            yield from [self._command(line)] if line.lstrip().startswith(",") else self._forms(line)


def run_piped(opening: Work) -> bool:
    """Whether every form succeeded. Text that does not read is raised: what follows it is only fragments."""
    session, all_succeeded = _PipedSession(), True
    try:
        for step in session.steps(opening):
            try:
                step()
            except Exception as exception:
                all_succeeded = False
                unfiled_texts[_NAME] = "".join(session.lines)
                report = session.report(exception)
                flush_all_ports()
                print(report, file=sys.stderr)
    finally:
        unfiled_texts[_NAME] = "".join(session.lines)
    return all_succeeded
