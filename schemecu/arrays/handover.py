"""How regular arrays turn an operation down, so that `dispatch` has it flattened.

That happens when an argument is a `Nested` array, and when a procedure cannot be one loop nest in one thread:
it returns arrays, calls itself outside tail position, or scans, filters, sorts or scatters.
"""

from __future__ import annotations

from typing import Any

from schemecu.offload.refusals import ChangingArray, NonTailRecursion, Refusal
from schemecu.offload.types import Type
from schemecu.values.compounds import Delayed


class Nested(Delayed):
    """The base class of arrays whose elements are arrays."""

    __slots__ = ("size",)

    size: int

    @property
    def type(self) -> Type:
        """Of its innermost elements."""
        raise NotImplementedError

    def row(self, index: int) -> object:
        raise NotImplementedError

    def items(self) -> list[Any]:
        """Its rows, as lists."""
        raise NotImplementedError

    def flattened(self) -> object:
        """Its rows, end to end."""
        raise NotImplementedError

    def ranks(self) -> list[int]:
        """Its own, its rows', and so on inward."""
        raise NotImplementedError

    def stored(self) -> object:
        raise NotImplementedError

    def materialise(self) -> object:
        return self.stored()


class Irregular(Refusal):
    """This needs flattening. Where there is none, as in a kernel's body, the user sees it as an error."""


NEEDS_FLATTENING = (Irregular, NonTailRecursion, ChangingArray)
