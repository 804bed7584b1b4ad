"""Runs the worker that compiles, one at a time, so that the program loses no time to it.

A worker is left to finish when the program ends, since the next run will want its code. It holds none of the
program's files open, and is in a process group of its own, out of Ctrl-C's way.
"""

from __future__ import annotations

import _thread
import atexit
import os
import sys
import time
from contextlib import ExitStack, suppress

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
# With no core to spare, a worker would slow a program that may well end before it gains. So it starts when
# the program ends, or when that has been hot for as many seconds as a first compilation takes.
_PATIENCE, _LOOK_EVERY = 1.0, 0.05


def _has_spare_core() -> bool:
    """Of the threads that are running, this one is about to sleep."""
    with suppress(OSError), open("/proc/loadavg", "rb") as load:
        running = int(load.read().split()[3].partition(b"/")[0])
        return len(os.sched_getaffinity(0)) > 1 and running <= (os.cpu_count() or 1)
    return True


class _Worker:
    """It reads the names of requests, up to an empty line, and answers each with a byte: its status."""

    def __init__(self) -> None:
        path = os.pathsep.join([_PACKAGE_PARENT, *filter(None, [os.environ.get("PYTHONPATH")])])
        command = [sys.executable, "-P", "-m", "schemecu.native.building", cache.folder()]
        environment = {**os.environ, "PYTHONPATH": path}
        with ExitStack() as theirs, ExitStack() as ours:
            given, self._names = os.pipe()
            theirs.callback(os.close, given)
            ours.callback(os.close, self._names)
            self._answers, said = os.pipe()
            theirs.callback(os.close, said)
            ours.callback(os.close, self._answers)
            streams = [
                (os.POSIX_SPAWN_DUP2, given, 0),
                (os.POSIX_SPAWN_DUP2, said, 1),
                (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_RDWR, 0),
            ]
            self._id = os.posix_spawn(
                sys.executable, command, environment, file_actions=streams, setpgroup=0, setsigdef=[_SIGINT]
            )
            self._pipes = ours.pop_all()

    def send(self, names: list[str]) -> None:
        os.write(self._names, "".join([f"{name}\n" for name in names]).encode())

    def answer(self) -> int | None:
        """None if it has died."""
        return next(iter(os.read(self._answers, 1)), None)

    def interrupt(self) -> None:
        """It stops its compiler and deletes that one's files."""
        os.kill(self._id, _SIGINT)
        os.waitpid(self._id, 0)

    def dismiss(self) -> None:
        # A fork of the program would keep the pipe open.
        with self._pipes, suppress(OSError):
            self.send([""])
        with suppress(ChildProcessError):
            os.waitpid(self._id, 0)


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
        self._worker: _Worker | None = None
        self._has_compiler = True
        self._patient_until = time.monotonic() + _PATIENCE

    def add(self, name: str, on_end: Callable[[int], None]) -> None:
        with self._lock:
            self._waiting.append((name, on_end))
            if not self._is_served:
                _thread.start_new_thread(self._serve, ())
                self._is_served = True

    def _send(self, names: list[str]) -> _Worker | None:
        """Gives the worker that has taken them. One serves all that wait, since it takes long to start."""
        if self._has_compiler:
            with suppress(OSError, ValueError):
                self._worker = self._worker or _Worker()
                self._worker.send(names)
                return self._worker
        withdraw(names)
        return None

    def _serve(self) -> None:
        while time.monotonic() < self._patient_until and not _has_spare_core():
            time.sleep(_LOOK_EVERY)
        while True:
            with self._lock:
                if not self._waiting:
                    self._is_served = False
                    worker, self._worker = self._worker, None
                    break
                name, on_end = self._waiting.pop(0)
                worker = self._send([name])
            if (status := worker.answer() if worker else None) is None:
                status = FAILED if self._has_compiler else NO_COMPILER
                withdraw([name])
                with self._lock:
                    worker, self._worker = self._worker, None
                if worker:
                    worker.dismiss()
            self._has_compiler = status != NO_COMPILER
            on_end(status)
        if worker:
            worker.dismiss()

    def hand_over(self) -> None:
        with self._lock:
            names, self._waiting = [name for name, _ in self._waiting], []
            if not cache.is_lasting():
                if self._worker:
                    with suppress(OSError):
                        self._worker.interrupt()
            elif names:
                self._send(names)


_queue = _Queue()
atexit.register(_queue.hand_over)
os.register_at_fork(after_in_child=_queue.__init__)  # type: ignore[misc]


def submit(request: dict[str, Any], on_end: Callable[[int], None]) -> None:
    """`on_end` gets the status of its build, on another thread."""
    cache.store(name := PENDING + request["digest"], request)
    try:
        _queue.add(name, on_end)
    except RuntimeError:
        on_end(FAILED)  # The system allows no more threads.
