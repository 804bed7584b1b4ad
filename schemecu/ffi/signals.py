"""The signal handlers by which Ctrl-C stops C code, and a crash in it is named.

Importing this module builds nothing: there are no handlers until some C has been loaded.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from schemecu.ffi.native import Native

_watcher: Native | None = None


def watch_signals(extension: Native) -> None:
    global _watcher
    _watcher = extension
    extension.watch_signals(threading.current_thread() is threading.main_thread())


@contextmanager
def borrowing_signals() -> Iterator[None]:
    """For a process whose handlers belong to a host, such as Jupyter: ours are in place only in here."""
    if _watcher:
        watch_signals(_watcher)
    try:
        yield
    finally:
        if _watcher:
            _watcher.release_signals()
