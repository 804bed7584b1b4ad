"""The state of a run that assumes that nothing fails, and is thrown away if something does.

Only a procedure with no effects can be run so: see `compiled`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from schemecu.device.runtime import Runtime
from schemecu.offload.failures import failures_of
from schemecu.values.numeric_vectors import NumericVector


@dataclass
class Speculation:
    """`fetch` gives the element of a vector that holds the outcome of a test. `wait` waits for the checks."""

    defers_numbers: bool
    fetch: Callable[[NumericVector], bool] = lambda vector: bool(vector.read[0])
    wait: Callable[[Runtime], None] = Runtime.wait
    has_deferred: bool = False
    # The last numbers that were deferred, which may not have been launched.
    waiting: list[Any] = field(default_factory=list)
    # Whether the host has used something that it learnt earlier about a vector's contents.
    has_recalled: bool = False
    # By array, how many of its elements have been taken as numbers of the device.
    taken: WeakKeyDictionary[object, int] = field(default_factory=WeakKeyDictionary)
    # Whether a launch that can fail was not waited for.
    is_unchecked: bool = False
    # By plan, the scratch memory that its next run can take as it is.
    scratch: dict[object, NumericVector] = field(default_factory=dict)


# The one that is under way, if any.
active: list[Speculation] = []


def defers_numbers() -> bool:
    return bool(active) and active[0].defers_numbers


def wait_for_checks(runtime: Runtime) -> None:
    """Follows a launch that can fail."""
    if active and not failures_of(runtime).has_news:
        active[0].is_unchecked = True
    else:
        runtime.wait()


def require_checked(runtime: Runtime) -> None:
    """Precedes a launch that could go astray, or never end, on what a failed one has left."""
    if active and active[0].is_unchecked:
        active[0].wait(runtime)
        active[0].is_unchecked = False


def note_recall() -> None:
    """What the host does next depends on a vector's contents, though it has not read them this time."""
    if active:
        active[0].has_recalled = True
