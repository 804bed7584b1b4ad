"""The standard streams of a process whose user is in a notebook."""

from __future__ import annotations

import ctypes
import fcntl
import io
import sys
import termios
import time
from collections.abc import Callable

_PAUSE_SECONDS = 0.005
_MOST_PAUSES = 200


class AskingInput(io.TextIOBase):
    """Standard input that asks the front end for each line. One that cannot be asked is at its end."""

    def __init__(self, ask: Callable[[], str]) -> None:
        self._ask = ask

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        try:
            return self._ask() + "\n"
        except (EOFError, NotImplementedError):
            return ""


def _has_unread_bytes(descriptor: int) -> bool:
    try:
        return any(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)))
    except OSError:
        return False


def flush_output() -> None:
    """Sends all that was printed. Kernels and C print to pipes, which ipykernel's threads read."""
    ctypes.pythonapi.fflush(None)
    for _ in range(_MOST_PAUSES):
        is_empty = not any(map(_has_unread_bytes, (1, 2)))
        # Even then, a thread may be holding what it has just read.
        time.sleep(_PAUSE_SECONDS)
        if is_empty:
            break
    sys.stdout.flush()
    sys.stderr.flush()
