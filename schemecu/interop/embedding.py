"""Scheme inside a Python program."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from schemecu.device import current
from schemecu.interop.boundary import inside_scheme
from schemecu.interop.conversion import to_python, to_scheme
from schemecu.scheme.runtime.stack import deeply
from schemecu.scheme.toplevel import TopLevel
from schemecu.settings import settings
from schemecu.values.errors import SchemeError


class Scheme:
    """An interpreter with a top level of its own, like the REPL's.

    Any thread may call it, and calls run one at a time. Every failure is a `SchemeError`.

    `device` is "auto", "cuda", "cuda:N" or "cpu". A process has one device, which all its interpreters
    share; by default it is the one that SCHEMECU_DEVICE names, opened when it is first needed.
    """

    def __init__(self, device: str | None = None) -> None:
        with inside_scheme():
            if device is not None:
                _choose(device)
            self._top = TopLevel()

    def eval(self, source: Any) -> Any:
        """Evaluates text, or an S-expression of `sexpdata` objects; waits for the device; gives the value."""
        if type(source) is str:
            return self._run(lambda: self._top.evaluate(source, "<python>"))
        return self._run(lambda: self._top.evaluate_datum(to_scheme(source)))

    def load(self, path: str | os.PathLike[str]) -> Any:
        """Evaluates a file, and gives its last value."""
        return self._run(lambda: self._top.load(os.fspath(path)))

    def __getitem__(self, name: str) -> Any:
        with inside_scheme():
            return deeply(lambda: to_python(self._top.get(name)))

    def __setitem__(self, name: str, value: Any) -> None:
        with inside_scheme():
            self._top.set(name, deeply(lambda: to_scheme(value)))

    def _run(self, work: Callable[[], Any]) -> Any:
        with inside_scheme():
            value = work()
            current.finish()
            return deeply(lambda: to_python(value))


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
