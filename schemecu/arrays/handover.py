"""The one place where an operation leaves regular arrays behind.

Every primitive catches `Irregular` and calls `flattened` with its own name and arguments. That happens when
an argument is a `Nested` array, and when a procedure cannot be one loop nest in one thread: it returns
arrays, calls itself outside tail position, or scans, filters, sorts or scatters. Nothing has run by then.
"""

from __future__ import annotations

from collections.abc import Sequence

from schemecu.offload.refusals import ChangingArray, NonTailRecursion, Refusal


class Nested:
    """The base class of arrays whose elements are arrays."""

    __slots__ = ()


class Irregular(Refusal):
    """This needs flattening. Where there is none, as in a kernel's body, the user sees it as an error."""


NEEDS_FLATTENING = (Irregular, NonTailRecursion, ChangingArray)


def flattened(who: str, arguments: Sequence[object]) -> object:
    """The value of `(who . arguments)`, which regular arrays turned down."""
    # Most programs never get here, so they do not pay for loading it.
    from schemecu.arrays.nested import entry

    return entry.flattened(who, arguments)
