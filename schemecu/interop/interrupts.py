"""Ctrl-C during C code, in a process whose signal handlers belong to Jupyter or another host."""

from __future__ import annotations

import ctypes
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Room for a `struct sigaction`, which is only handed back.
_Action = ctypes.c_char * 256
_sigaction = ctypes.pythonapi.sigaction


@contextmanager
def interrupting_c() -> Iterator[None]:
    """The C interface puts a handler in front of Python's. Here it is in place only while Scheme runs."""
    action, handler = _Action(), signal.getsignal(signal.SIGINT)
    _sigaction(signal.SIGINT, None, action)
    if (ffi := sys.modules.get("schemecu.ffi.native")) and ffi.native.cache_info().currsize:
        ffi.watch_interrupts()
    try:
        yield
    finally:
        if "schemecu.ffi.native" in sys.modules and signal.getsignal(signal.SIGINT) is handler:
            _sigaction(signal.SIGINT, action, None)
