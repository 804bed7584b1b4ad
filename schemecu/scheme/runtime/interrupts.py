"""Keeps Ctrl-C prompt, however long the `after` thunks that it sets off would take."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_PATIENCE_SECONDS = 0.5


@contextmanager
def cut_short_after(cause: BaseException) -> Iterator[None]:
    """If the cause is Ctrl-C, presses it again should the block take too long."""
    if not isinstance(cause, KeyboardInterrupt) or threading.current_thread() is not threading.main_thread():
        yield
        return
    timer = threading.Timer(_PATIENCE_SECONDS, signal.pthread_kill, (threading.get_ident(), signal.SIGINT))
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
