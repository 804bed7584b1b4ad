"""Compilations that run side by side, ahead of the need for them.

A compilation here only fills the disk cache. Whoever needs its result waits for it and then compiles as
usual, so errors, and changes to headers in the meantime, are dealt with in one place.
"""

from __future__ import annotations

import atexit
import functools
import os
import sys
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field

from schemecu.caches import Cache
from schemecu.toolchain import process

# Each compiler takes about 100 MB.
_MOST_THREADS = 16
# After each of its many system calls, a thread waits this long for Python code on another to give way.
_SWITCH_SECONDS = 1e-4


@dataclass(eq=False)
class _Job:
    """`work` says whether it had to compile."""

    work: Callable[[], bool]
    has_compiled: bool = False
    done: threading.Event = field(default_factory=threading.Event)


class Background:
    """There is a thread for each processor at most, and none while nothing is to be done."""

    def __init__(self) -> None:
        self._most_threads = min(len(os.sched_getaffinity(0)), _MOST_THREADS)
        self._jobs: Cache[Hashable, _Job] = Cache()
        # The lock guards the next three.
        self._lock = threading.Lock()
        self._waiting: list[_Job] = []
        self._threads: set[threading.Thread] = set()
        self._usual_switch = sys.getswitchinterval()
        owner = os.getpid()
        atexit.register(lambda: self.cancel() if os.getpid() == owner else None)

    def start(self, key: Hashable, work: Callable[[], bool]) -> None:
        if key in self._jobs:
            return
        job = _Job(work)
        with self._lock:
            self._waiting.append(job)
            if len(self._threads) < self._most_threads:
                self._add_thread()
            if self._threads:
                self._jobs[key] = job
            else:
                self._waiting.clear()

    def is_at_work(self, key: Hashable) -> bool:
        return (job := self._jobs.get(key)) is not None and not job.done.is_set()

    def finish(self, key: Hashable) -> bool:
        """Waits for the job, if there is one, and says whether it compiled. Ctrl-C cancels all jobs."""
        job = self._jobs.pop(key, None)
        if job is None:
            return False
        try:
            with self._lock:
                self._waiting.sort(key=lambda each: each is not job)
            job.done.wait()
        except BaseException:
            self.cancel()
            raise
        return job.has_compiled

    def cancel(self) -> None:
        with self._lock:
            self._jobs.clear()
            self._waiting.clear()
            threads = list(self._threads)
        for thread in threads:
            process.interrupt(thread)
        for thread in threads:
            thread.join()

    def _add_thread(self) -> None:
        thread = threading.Thread(target=self._serve, name="schemecu compiler", daemon=True)
        try:
            thread.start()
        except RuntimeError:
            return  # The system allows no more threads.
        if not self._threads:
            self._usual_switch = sys.getswitchinterval()
            sys.setswitchinterval(min(_SWITCH_SECONDS, self._usual_switch))
        self._threads.add(thread)

    def _serve(self) -> None:
        while job := self._next_job():
            with suppress(Exception, KeyboardInterrupt):
                job.has_compiled = job.work()
            job.done.set()

    def _next_job(self) -> _Job | None:
        with self._lock:
            if self._waiting:
                return self._waiting.pop(0)
            self._threads.discard(threading.current_thread())
            if not self._threads:
                sys.setswitchinterval(self._usual_switch)
            return None


@functools.cache
def background() -> Background:
    """The process's own."""
    return Background()


os.register_at_fork(after_in_child=background.cache_clear)
