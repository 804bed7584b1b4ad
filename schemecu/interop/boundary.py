"""Crossing between Python code and Scheme code, in either direction."""

from __future__ import annotations

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from schemecu.device import current
from schemecu.ffi.signals import borrowing_signals
from schemecu.interop.wrappers import PythonObject
from schemecu.scheme.report import error_report
from schemecu.scheme.runtime import stack
from schemecu.scheme.runtime.faults import as_scheme_error
from schemecu.scheme.runtime.registers import registers
from schemecu.toolchain.python_abi import build_extension
from schemecu.values.errors import SchemeError

T = TypeVar("T")

# Each crossing takes C stack, which nothing else guards while Scheme has raised the recursion limit.
_MOST_NESTED = 200
_POLL_SECONDS = 0.01
# Python code that Scheme calls has room for at least this many frames.
_PYTHON_FRAMES = 1000


class _Turn:
    """The evaluator's registers and the device belong to the process, so all interpreters take turns.

    `depth` counts the calls from Python that the lock's holder is in. A program that the command started
    is in none and holds no lock: `program` is its thread, except while that is calling Python.
    `python_limit` is the recursion limit that the innermost Python caller had.
    """

    lock = threading.Condition(threading.RLock())
    depth = 0
    program: int | None = None
    python_limit = _PYTHON_FRAMES
    is_orphaned = False


def _after_fork() -> None:
    """A child has only the thread that forked, so another thread's turn would never end."""
    _Turn.is_orphaned = not _Turn.lock.acquire(blocking=False)
    if not _Turn.is_orphaned:
        _Turn.lock.release()


os.register_at_fork(after_in_child=_after_fork)


def _give_way() -> None:
    if runtime := current.opened:
        try:
            runtime.sharing.hand_over()
        finally:
            runtime.device.detach()


def _take_over() -> None:
    if current.opened:
        current.opened.device.attach()
        current.opened.sharing.take_over()


def _lower_recursion_limit() -> None:
    """Under Scheme's limit, a runaway recursion in Python would take gigabytes, or overflow the C stack."""
    limit = _Turn.python_limit
    while limit < stack.FRAME_LIMIT:
        try:
            sys.setrecursionlimit(limit)  # This fails if the stack is that deep already.
        except RecursionError:
            limit *= 2
        else:
            sys.setrecursionlimit(limit + _PYTHON_FRAMES)
            return


def _exception_among(irritants: tuple[object, ...]) -> BaseException | None:
    """What a handler has wrapped in an error of its own, or raised again."""
    values = (each.value if isinstance(each, PythonObject) else each for each in irritants)
    return next((each for each in values if isinstance(each, BaseException)), None)


@contextmanager
def inside_scheme() -> Iterator[None]:
    """Runs one at a time, and leaves the calling thread's CUDA context as it was."""
    if _Turn.is_orphaned:
        raise SchemeError(
            "this process was forked while another thread was running Scheme",
            hint="fork between calls, or start a fresh process",
        )
    with _Turn.lock:
        while not _Turn.depth and stack.state.is_deep and _Turn.program not in (None, threading.get_ident()):
            _Turn.lock.wait(_POLL_SECONDS)
        if _Turn.depth == _MOST_NESTED:
            raise SchemeError(
                f"stack overflow: Python and Scheme have called each other {_MOST_NESTED} times over",
                hint="keep a deep recursion on one side",
            )
        was_inside = bool(current.opened and current.opened.device.is_attached)
        _Turn.depth += 1
        try:
            _take_over()
            yield
        except SchemeError as error:
            if _Turn.depth == 1 or error.args == (error.message,):
                # What `str` shows of it. Scheme code sees the message alone.
                error.args = (error_report(error, registers.toplevel),)
            error.__cause__ = error.__cause__ or _exception_among(error.irritants)
            raise
        finally:
            _Turn.depth -= 1
            if not was_inside:
                _give_way()


@contextmanager
def outside_scheme() -> Iterator[None]:
    """For a call from Scheme to Python, which may use shared device memory, or another GPU."""
    is_program, scheme_limit = not _Turn.depth, sys.getrecursionlimit()
    try:
        _give_way()
        _lower_recursion_limit()
        if is_program:
            _Turn.program = None
        yield
    finally:
        with _Turn.lock:
            sys.setrecursionlimit(scheme_limit)
            if is_program:
                _Turn.program = threading.get_ident()
            _take_over()


def run_scheme(work: Callable[[], T]) -> T:
    """A whole call from Python. Unless Scheme code is waiting for it, it ends as a form at the REPL does."""
    with inside_scheme():
        outer_limit, _Turn.python_limit = _Turn.python_limit, sys.getrecursionlimit()
        try:
            if not stack.state.is_deep:
                return _run_outermost(work)
            sys.setrecursionlimit(max(stack.FRAME_LIMIT, _Turn.python_limit))
            return work()
        finally:
            sys.setrecursionlimit(_Turn.python_limit)
            _Turn.python_limit = outer_limit


@cache
def _keep_spare_stack() -> None:
    library = ctypes.PyDLL(build_extension("the spare stack", "spare_stack.c"))
    library.keep_spare_stack.restype = None
    library.keep_spare_stack(ctypes.c_size_t(stack.ROOT_WORDS))


def _run_outermost(work: Callable[[], T]) -> T:
    # Until a device is open there may be no C compiler.
    if current.opened:
        _keep_spare_stack()
    try:
        with borrowing_signals():
            return stack.deeply(lambda: _finishing(work))
    except KeyboardInterrupt as interrupt:
        raise interrupt.with_traceback(None) from None  # It may have a million of Scheme's frames.


def _finishing(work: Callable[[], T]) -> T:
    try:
        result = work()
    except SystemExit:
        current.finish()
        raise
    except Exception as exception:
        error = exception if isinstance(exception, SchemeError) else as_scheme_error(exception)
        try:
            current.finish()
        except SchemeError as deferred:
            # The next call must start clean.
            error.add_note(f"Work launched before this failed too:\n{error_report(deferred)}")
        raise error from error.__cause__
    current.finish()
    return result
