"""Crossing between Python code and Scheme code, in either direction."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from schemecu.device import current
from schemecu.scheme.report import error_report
from schemecu.values.errors import SchemeError

# The evaluator's registers and the device belong to the process, so one lock serves every interpreter.
_lock = threading.RLock()


def _give_way() -> None:
    if runtime := current.opened:
        try:
            runtime.sharing.hand_over()
        finally:
            runtime.device.detach()


def _take_over() -> None:
    if current.opened:
        current.opened.device.attach()


@contextmanager
def inside_scheme() -> Iterator[None]:
    """Runs one at a time, and leaves the calling thread's CUDA context as it was."""
    with _lock:
        was_inside = bool(current.opened and current.opened.device.is_attached)
        _take_over()
        try:
            yield
        except SchemeError as error:
            # What `str` shows of it. Scheme code sees the message alone.
            error.args = (error_report(error, None),)
            raise
        finally:
            if not was_inside:
                _give_way()


@contextmanager
def outside_scheme() -> Iterator[None]:
    """For a call from Scheme to Python, which may use shared device memory, or another GPU."""
    try:
        _give_way()
        yield
    finally:
        _take_over()
