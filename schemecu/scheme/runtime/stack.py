"""Sets CPython up for deep recursion and heavy allocation while Scheme runs, and puts it back after."""

from __future__ import annotations

import gc
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Iterator
    from typing import Any, TypeVar

    T = TypeVar("T")

# Python frames. A Scheme call may take several, when it goes through tail calls.
FRAME_LIMIT = 4_200_000
# Extra frames for the handler of a stack overflow.
HEADROOM = 10_000
# The size of the frame below all of Scheme's: see `_root`.
ROOT_WORDS = 2**24
# Pairs are objects that the collector tracks, and its default is to run after every few hundred.
GC_THRESHOLDS = (200_000, 20, 20)


class _State:
    is_deep = False
    has_headroom = False


state = _State()


def take_back_headroom() -> None:
    """Does nothing while the stack is still too deep."""
    try:
        sys.setrecursionlimit(FRAME_LIMIT - HEADROOM // 2)
    except RecursionError:
        return
    sys.setrecursionlimit(FRAME_LIMIT)
    state.has_headroom = False


def _outcome(work: Callable[[], T]) -> Generator[tuple[Any, BaseException | None], None, None]:
    """A frame that a traceback keeps alive keeps its callers too, but not past a suspended generator."""
    try:
        value = work()
    except BaseException as exception:
        yield None, exception
    else:
        yield value, None


def _root(outcome: Iterator[T]) -> T:
    return next(outcome)


# CPython frees a chunk of its stack as soon as it empties, so calls at a chunk's edge cost a system call
# each. This frame is just over a power of two in size, so its chunk has room for a million more.
# No exception may pass through it, or whoever kept the exception would keep a copy of the frame.
_root.__code__ = _root.__code__.replace(co_stacksize=ROOT_WORDS + 1)


def deeply(work: Callable[[], T]) -> T:
    """Calls `work` with the settings that Scheme needs."""
    if state.is_deep:
        return work()
    limit, thresholds = sys.getrecursionlimit(), gc.get_threshold()
    try:
        state.is_deep = True
        sys.setrecursionlimit(FRAME_LIMIT)
        gc.set_threshold(*GC_THRESHOLDS)
        outcome = _outcome(work)
        value, exception = _root(outcome)
        outcome.close()
        if exception is not None:
            raise exception
        return value  # type: ignore[no-any-return]
    finally:
        exception = None
        state.is_deep = state.has_headroom = False
        sys.setrecursionlimit(limit)
        gc.set_threshold(*thresholds)
