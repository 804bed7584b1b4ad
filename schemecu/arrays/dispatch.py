"""The one place where an operation leaves regular arrays behind.

Every primitive catches what `handover` lists, and calls `flattened` with its own arguments.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from inspect import CO_VARARGS
from typing import Any

from schemecu.arrays.handover import NEEDS_FLATTENING
from schemecu.values.errors import SchemeError


def flattened(primitive: Callable[..., Any], arguments: Sequence[object]) -> object:
    """The value of a call that regular arrays turned down."""
    # Most programs never get here, so they do not pay for loading it.
    from schemecu.arrays.nested import entry

    return entry.flattened(primitive, arguments)


def _span(fewest: int, most: int) -> str:
    return f"{fewest} to {most}" if most > fewest + 1 else " or ".join(map(str, range(fewest, most + 1)))


def handing_over(who: str, regular: Callable[..., Any]) -> Callable[..., Any]:
    """An operation that tries `regular` first."""
    code = regular.__code__
    fewest = code.co_argcount - len(regular.__defaults__ or ())
    most = None if code.co_flags & CO_VARARGS else code.co_argcount

    @wraps(regular)
    def either(*arguments: object) -> Any:
        if len(arguments) < fewest or (most is not None and len(arguments) > most):
            wanted = f"at least {fewest}" if most is None else _span(fewest, most)
            plural = "s" * ((most or fewest) > 1)
            raise SchemeError(f"{who}: expected {wanted} argument{plural}, got {len(arguments)}")
        try:
            return regular(*arguments)
        except NEEDS_FLATTENING:
            pass  # Holding the refusal would tie this frame, and its arrays, into a cycle.
        return flattened(either, arguments)

    return either
