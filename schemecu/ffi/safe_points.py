"""Runs wills and release functions after a collection, at a moment when any Scheme code may run.

Python collects in the middle of anything, the device's allocator and a port's buffer included. So a
collection only sets a trace function, and the finalisers run when it next sees a step of compiled Scheme.
"""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable
from functools import partial
from types import FrameType
from typing import Any

from schemecu.device import current
from schemecu.scheme.builtins.ports import flush_standard_output
from schemecu.scheme.reflect import is_scheme_code
from schemecu.values import collection

# A finaliser is told whether the program asked for the collection, and so is there to take an error. It says
# whether it found anything to do.
Finaliser = Callable[[bool], bool]

# Tracing slows Python down, so past this many frames or calls the next collection has to do.
_PATIENCE = 200

_finalisers: list[Finaliser] = []
_running = False


def attend(finaliser: Finaliser) -> None:
    """Has a finaliser run after each collection from now on."""
    if finaliser in _finalisers:
        return
    if not _finalisers:
        gc.callbacks.append(_after_collection)
        sys.unraisablehook = partial(_keep_interrupts, sys.unraisablehook)
    _finalisers.append(finaliser)
    collection.finalisers.append(partial(finaliser, True))


def notice(text: str) -> None:
    """Tells the user something that has no caller to go to."""
    flush_standard_output()
    print(text, file=sys.stderr, flush=True)


def report(what: str, error: Exception) -> None:
    from schemecu.scheme.printer import written

    place = getattr(error, "position", None)
    words = [getattr(error, "message", str(error)), *map(written, getattr(error, "irritants", ()))]
    notice(f"{f'{place}: ' if place else ''}error in {what}: {' '.join(words)}")


class _NextStep:
    """A trace function that does some work at the next step of Scheme code, and then takes itself away."""

    def __init__(self, work: Callable[[], None], frame: FrameType) -> None:
        self._work = work
        self._frame = frame
        self._calls_left = _PATIENCE
        self._previous = sys.gettrace()
        frame.f_trace = self
        sys.settrace(self)

    def __call__(self, frame: FrameType, event: str, value: object) -> None:
        self._calls_left -= 1
        # A "return" of None may be an exception on its way out.
        is_step = event in ("call", "line") or (event == "return" and value is not None)
        is_safe = is_step and is_scheme_code(frame.f_code)
        if is_safe or frame is self._frame or not self._calls_left:
            self._frame.f_trace = None
            del self._frame
            sys.settrace(self._previous)
        if is_safe:
            self._work()


def _scheme_frame() -> FrameType | None:
    """The innermost frame of compiled Scheme, unless it has asked for this collection."""
    frame: FrameType | None = sys._getframe()
    for _ in range(_PATIENCE):
        if frame is None or frame.f_code is collection.collect_garbage.__code__:
            return None
        if is_scheme_code(frame.f_code):
            return frame
        frame = frame.f_back
    return None


def _after_collection(phase: str, details: dict[str, int]) -> None:
    is_waiting = isinstance(sys.gettrace(), _NextStep)
    if phase == "stop" and not _running and not is_waiting and (frame := _scheme_frame()):
        _NextStep(_run_finalisers, frame)


def _run_finalisers() -> None:
    global _running
    # A launch made by an action must not become part of a graph.
    if current.opened and current.opened.recording:
        return
    _running = True
    try:
        for finaliser in _finalisers:
            finaliser(False)
    except Exception as error:
        report("a release function", error)
    finally:
        _running = False


def _keep_interrupts(otherwise: Callable[[Any], object], unraisable: Any) -> None:
    """A Ctrl-C that comes during a collection is raised in its callback, where Python would drop it."""
    if unraisable.exc_type is not KeyboardInterrupt:
        otherwise(unraisable)
        return
    interrupted = sys._getframe(1)

    def interrupt(frame: FrameType, event: str, value: object) -> Any:
        if frame.f_code is _after_collection.__code__:
            return None
        raise KeyboardInterrupt  # Python then removes the trace function.

    interrupted.f_trace = interrupt
    sys.settrace(interrupt)
