"""Runs wills and release functions after a collection, at a moment when any Scheme code may run.

Python collects in the middle of anything, the device's allocator and a port's buffer included. If it has
interrupted compiled Scheme, finalisers run at once; otherwise they run when Scheme code next does.
"""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable
from functools import partial
from types import FrameType

from schemecu.device import current
from schemecu.scheme.reflect import is_scheme_code
from schemecu.values import collection

# A finaliser is told whether the program asked for the collection, and so is there to take an error. It says
# whether it found anything to do.
Finaliser = Callable[[bool], bool]

_finalisers: list[Finaliser] = []
_running = False


def attend(finaliser: Finaliser) -> None:
    """Has a finaliser run after each collection from now on."""
    if finaliser in _finalisers:
        return
    if not _finalisers:
        gc.callbacks.append(_after_collection)
    _finalisers.append(finaliser)
    collection.finalisers.append(partial(finaliser, True))


def report(what: str, error: Exception) -> None:
    """Tells of an error that has no caller to go to."""
    from schemecu.scheme.builtins.ports import flush_standard_output
    from schemecu.scheme.printer import written

    place = getattr(error, "position", None)
    words = [getattr(error, "message", str(error)), *map(written, getattr(error, "irritants", ()))]
    flush_standard_output()
    print(f"{f'{place}: ' if place else ''}error in {what}:", *words, file=sys.stderr, flush=True)


def _after_collection(phase: str, details: dict[str, int]) -> None:
    interrupted = sys._getframe().f_back
    if phase != "stop" or _running or not interrupted:
        return
    if interrupted.f_code is collection.collect_garbage.__code__:
        return
    if is_scheme_code(interrupted.f_code):
        _run_finalisers()
    elif sys.getprofile() is None:
        sys.setprofile(_await_scheme)


def _await_scheme(frame: FrameType, event: str, value: object) -> None:
    # A "return" of None may be an exception on its way out.
    returns = event == "return" and value is not None
    entered = frame if event == "call" else frame.f_back if returns else None
    if entered and is_scheme_code(entered.f_code):
        sys.setprofile(None)
        _run_finalisers()


def _run_finalisers() -> None:
    global _running
    # A launch made by an action must not become part of a graph.
    if _running or (current.opened and current.opened.recording):
        return
    _running = True
    try:
        for finaliser in _finalisers:
            finaliser(False)
    except Exception as error:
        report("a finaliser", error)
    finally:
        _running = False
