"""A conversation with one top level: forms and commands go in, and text comes out."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Callable
from itertools import count
from typing import Any

from schemecu.cli.repl import reloading
from schemecu.cli.repl.display import shown, values_of
from schemecu.cli.repl.tracing import Tracer
from schemecu.device import current
from schemecu.device.protocol import DeviceLost
from schemecu.scheme.builtins.ports import flush_all_ports
from schemecu.scheme.libraries.declarations import head_name
from schemecu.scheme.libraries.world import World
from schemecu.scheme.printer import written
from schemecu.scheme.reader import IncompleteInput, Reader, read_source
from schemecu.scheme.report import error_report
from schemecu.scheme.runtime.faults import as_scheme_error
from schemecu.scheme.toplevel import TopLevel, unfiled_texts
from schemecu.settings import settings
from schemecu.values.data import String
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position

# Few, because a value that is kept holds on to its device memory.
_RECENT_NAMES = ("*1", "*2", "*3")
_AFTER_A_FAULT = (
    "Your definitions are intact, and host code still runs. To use the GPU again, write this session's\n"
    "forms to a file with ,save FILE, start `schemecu --check`, and ,load FILE."
)
_input_numbers = count(1)


def is_complete(text: str) -> bool:
    """Whether text is ready to evaluate. It is if no more text could mend it, too."""
    try:
        read_source(text, "<repl>")
    except SchemeError as error:
        return not isinstance(error, IncompleteInput)
    return True


def _note(text: str) -> None:
    flush_all_ports()
    print(text, file=sys.stderr, flush=True)


class Session:
    """`say` is given each value, and each answer of a command. `transcript` has the forms that succeeded."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self.top = TopLevel(world=World(["", *settings.library_path], keeps_variables=True))
        self.say = say
        self.transcript: list[str] = []
        self.tracer = Tracer(self.top, say)
        self.last_error: SchemeError | None = None
        self._recent: list[object] = []
        self._noticed: set[object] = set()

    @property
    def width(self) -> int:
        return max(20, shutil.get_terminal_size().columns - 1)

    def name_input(self, text: str) -> str:
        """A name under which error reports can find the text, however much later."""
        name = f"<repl:{next(_input_numbers)}>"
        unfiled_texts[name] = text
        return name

    def read(self, text: str, start: int = 0) -> list[tuple[tuple[Any, Position], str]]:
        """Each form from `start` on, with its position and its text."""
        reader = Reader(text, self.name_input(text))
        reader.advance_to(start)
        forms = []
        while (located := reader.read()) is not None:
            forms.append((located, text[start : reader.index].strip()))
            start = reader.index
        return forms

    def evaluate(self, text: str) -> None:
        """Runs forms and shows their values. If one of them does not read, none runs."""
        for located, source in self.read(text):
            self.finish(self.value_of(*located), source)

    def value_of(self, form: object, position: Position) -> Any:
        if head_name(form) == "import" and reloading.imports_own_library(form, position):
            self.reload()
        for key, notice in reloading.notices(self.top.world).items():
            if key not in self._noticed:
                self._noticed.add(key)
                _note(notice)
        return self.top.evaluate_datum(form, position)

    def reload(self, asked: str = "") -> bool:
        """Whether any library was loaded again."""
        if report := reloading.reload_libraries(self.top, asked):
            self.tracer.renew()
            _note(report)
        return bool(report)

    def load(self, path: str) -> None:
        self.reload()
        self.finish(self.top.load(path), f"(load {written(String(path))})")

    def start_with(self, path: str) -> None:
        """Loads a program, which finds its libraries as it would if it were run."""
        if folder := os.path.dirname(path):
            self.top.world.path.insert(0, folder)
        self.load(path)

    def finish(self, result: object, source: str) -> None:
        """Waits for the work that a form launched, then shows and remembers its values."""
        self.tracer.renew()
        current.finish()
        self.transcript.append(source)
        for value in values_of(result):
            self._recent = [value, *self._recent][: len(_RECENT_NAMES)]
            for name, recent in zip(_RECENT_NAMES, self._recent, strict=False):
                self.top.set(name, recent)
            self.show(value)

    def show(self, value: object) -> None:
        self.say(shown(value, self.width))

    def report(self, exception: Exception) -> str:
        """Explains a failure, and any error left by work launched before it: the next form starts clean."""
        errors = [as_scheme_error(exception)]
        # A mistake in a command, or in syntax, leaves the frames of the error before it.
        if errors[0].trail or not self.last_error:
            self.last_error = errors[0]
        try:
            current.finish()
        except SchemeError as deferred:
            errors.append(deferred)
        reports = [error_report(error, self.top) for error in errors]
        if any(isinstance(error, DeviceLost) for error in errors):
            reports.append(_AFTER_A_FAULT)
        return "\n".join(reports)


Work = Callable[[Session], None]
