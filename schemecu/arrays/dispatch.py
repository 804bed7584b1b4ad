"""The one place where an operation leaves regular arrays behind.

Every `Operation` catches what `handover` lists, and calls `flattened` with its own arguments.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any


def flattened(who: str, primitive: Callable[..., Any], arguments: Sequence[object]) -> object:
    """The value of a call that regular arrays turned down."""
    # Most programs never get here, so they do not pay for loading it.
    from schemecu.arrays.nested import entry

    return entry.flattened(who, primitive, arguments)
