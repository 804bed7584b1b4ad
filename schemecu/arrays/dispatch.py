"""The one place where an operation leaves regular arrays behind.

An `Operation` calls `flattened` with its own arguments if one is ragged, or if `passes.placement` says so.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any


def flattened(who: str, primitive: Callable[..., Any], arguments: Sequence[object]) -> object:
    """The value of a call that is not for regular arrays."""
    # Most programs never get here, so they do not pay for loading it.
    from schemecu.arrays.nested import entry

    return entry.flattened(who, primitive, arguments)
