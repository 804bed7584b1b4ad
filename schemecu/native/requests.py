"""Runs the worker that compiles, one at a time, so that the program loses no time to it.

A worker is left to finish when the program ends, since the next run will want its code. It holds none of the
program's files open, and is in a process group of its own, out of Ctrl-C's way.
"""

from __future__ import annotations

import _thread
import atexit
import os
import sys
from contextlib import suppress

from schemecu.toolchain import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

FAILED, NO_COMPILER = 1, 3
# How the names of requests start in the cache. Each is there until it has been served.
PENDING = "native-request-"
_PACKAGE_PARENT = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_SIGINT = 2


def _spawn(names: list[str]) -> int:
    path = os.pathsep.join([_PACKAGE_PARENT, *filter(None, [os.environ.get("PYTHONPATH")])])
    command = [sys.executable, "-P", "-m", "schemecu.native.building", cache.folder(), *names]
    silence = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
    environment = {**os.environ, "PYTHONPATH": path}
    return os.posix_spawn(
        sys.executable, command, environment, file_actions=silence, setpgroup=0, setsigdef=[_SIGINT]
    )


def withdraw(names: list[str]) -> None:
    for name in names:
        with suppress(OSError):
            os.unlink(os.path.join(cache.folder(), name))


class _Queue:
    def __init__(self) -> None:
        self._lock = _thread.allocate_lock()
        # The lock guards these three.
        self._waiting: list[tuple[str, Callable[[int], None]]] = []
        self._is_served = False
        self._worker = 0
        self._has_compiler = True

    def add(self, name: str, on_end: Callable[[int], None]) -> None:
        with self._lock:
            self._waiting.append((name, on_end))
            if not self._is_served:
                _thread.start_new_thread(self._serve, ())
                self._is_served = True

    def _serve(self) -> None:
        while True:
            with self._lock:
                self._worker = 0
                if not self._waiting:
                    self._is_served = False
                    return
                name, on_end = self._waiting.pop(0)
                with suppress(OSError, ValueError):
                    self._worker = self._has_compiler and _spawn([name])
            if not self._worker:
                withdraw([name])
                on_end(FAILED if self._has_compiler else NO_COMPILER)
                continue
            try:
                status = os.waitstatus_to_exitcode(os.waitpid(self._worker, 0)[1])
            except ChildProcessError:
                status = 0  # Something else has reaped it.
            self._has_compiler = status != NO_COMPILER
            on_end(status)

    def hand_over(self) -> None:
        with self._lock:
            names, self._waiting = [name for name, _ in self._waiting], []
            with suppress(OSError, ValueError):
                if not cache.is_lasting() and self._worker:
                    # On this signal it stops its compiler and deletes that one's files.
                    os.kill(self._worker, _SIGINT)
                    os.waitpid(self._worker, 0)
                elif cache.is_lasting() and self._has_compiler and names:
                    _spawn(names)
                    return
            withdraw(names)


_queue = _Queue()
atexit.register(_queue.hand_over)
os.register_at_fork(after_in_child=_queue.__init__)  # type: ignore[misc]


def submit(request: dict[str, Any], on_end: Callable[[int], None]) -> None:
    """`on_end` gets the worker's exit status, on another thread."""
    cache.store(name := PENDING + request["digest"], request)
    try:
        _queue.add(name, on_end)
    except RuntimeError:
        on_end(FAILED)  # The system allows no more threads.
