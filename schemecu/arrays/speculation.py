"""The state of a run that assumes that nothing fails, and is thrown away if something does.

Only a procedure with no effects can be run so: see `compiled`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from schemecu.device.runtime import Runtime
from schemecu.values.numeric_vectors import NumericVector


@dataclass
class Speculation:
    """`fetch` gives the element of a vector that holds the outcome of a test."""

    defers_numbers: bool
    fetch: Callable[[NumericVector], bool] = lambda vector: bool(vector.read[0])
    has_deferred: bool = False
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
    if active:
        active[0].is_unchecked = True
    else:
        runtime.wait()
