"""Scheme inside a Python program."""

from __future__ import annotations

import os
import zlib
from typing import Any

import sexpdata

from schemecu.device import current
from schemecu.interop.boundary import run_scheme
from schemecu.interop.conversion import to_python, to_scheme
from schemecu.scheme.toplevel import TopLevel
from schemecu.settings import settings
from schemecu.values.errors import SchemeError


class Scheme:
    """An interpreter with a top level of its own, like the REPL's.

    Any thread may call it, and calls run one at a time. Every failure is a `SchemeError`; `exit` raises
    `SystemExit`, and Ctrl-C `KeyboardInterrupt`. The interpreter is usable after each.

    `device` is "auto", "cuda", "cuda:N" or "cpu". A process has one device, which all its interpreters
    share; by default it is the one that SCHEMECU_DEVICE names, opened when it is first needed.
    """

    def __init__(self, device: str | None = None) -> None:
        if device is not None:
            run_scheme(lambda: _choose(str(device)))
        self._top = run_scheme(TopLevel)

    def eval(self, source: Any) -> Any:
        """Evaluates text, or an S-expression of `sexpdata` objects; waits for the device; gives the value."""
        if isinstance(source, bytes | os.PathLike):
            raise TypeError("eval takes a str or an S-expression: decode bytes, and give a path to load")
        if isinstance(source, str) and not isinstance(source, sexpdata.Symbol | sexpdata.String):
            # An error may come from a text evaluated long ago, so each has a name of its own.
            name = f"<python:{zlib.crc32(source.encode(errors='replace')):08x}>"
            return run_scheme(lambda: to_python(self._top.evaluate(str(source), name)))
        return run_scheme(lambda: to_python(self._top.evaluate_datum(to_scheme(source))))

    def load(self, path: str | os.PathLike[str]) -> Any:
        """Evaluates a file, and gives its last value."""
        file = os.fsdecode(path)
        return run_scheme(lambda: to_python(self._top.load(file)))

    def __getitem__(self, name: str) -> Any:
        spelled = _spelling(name)
        return run_scheme(lambda: to_python(self._top.get(spelled)))

    def __setitem__(self, name: str, value: Any) -> None:
        spelled = _spelling(name)
        run_scheme(lambda: self._top.set(spelled, to_scheme(value)))

    def __contains__(self, name: str) -> bool:
        return _spelling(name) in run_scheme(self._top.names)


def _spelling(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a Scheme variable is named by a str, not by {type(name).__name__}")
    return str.__str__(name)


def _choose(device: str) -> None:
    if current.opened is None:
        before, settings.device = settings.device, device
        try:
            if device != "auto":
                current.runtime()
        except SchemeError:
            settings.device = before
            raise
        return
    opened: Any = current.opened.device
    names = ["auto", opened.kind, *([f"cuda:{opened.ordinal}"] if opened.kind == "cuda" else [])]
    if device not in names:
        raise SchemeError(
            f"cannot use the device {device}: this process has already opened {names[-1]}",
            hint="use that one, or start another process",
        )
