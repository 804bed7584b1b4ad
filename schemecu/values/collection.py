"""Collecting garbage at a program's request."""

from __future__ import annotations

import gc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Each runs the finalisers that have fallen due, and says whether there were any.
finalisers: list[Callable[[], bool]] = []


def collect_garbage() -> None:
    """Collects, and runs wills and release functions. These may run any Scheme code, and may raise."""
    gc.collect()
    ran = [run() for run in finalisers]
    if any(ran):
        # What the wills kept alive goes too, but wills that this makes due wait for the next collection.
        gc.collect()
