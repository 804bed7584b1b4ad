"""Work on vectors as data: fills, copies, and the launches that do not take the fast path."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from schemecu.device.protocol import Device, Dim3, Function, Queue
from schemecu.values.numeric_vectors import NumericVector

# A vector, and "in", "inout" or "out".
Use: TypeAlias = tuple[NumericVector, str]
# Under --check, a call's vectors have a zone of this size on each side.
GUARD_BYTES = 256


def merged(uses: Sequence[Use]) -> dict[NumericVector, str]:
    """One mode for each distinct vector, that covers all its uses."""
    modes: dict[NumericVector, str] = {}
    for vector, mode in uses:
        modes[vector] = mode if modes.get(vector, mode) == mode else "inout"
    return modes


@dataclass(slots=True)
class Call:
    """`pack` makes the argument bytes from a ticket and an address for each of `uses`.

    `names` are the parameters of those vectors. `arguments` are all that its launcher was given for the
    kernel, and `parameters` what that launcher was made from.
    """

    function: Function
    grid: Dim3
    block: Dim3
    shared_bytes: int
    uses: Sequence[Use]
    names: Sequence[str]
    pack: Callable[[int, Sequence[int]], bytes]
    can_fail: bool
    parameters: Sequence[Any] = ()
    arguments: Sequence[Any] = ()

    def queue(self, ticket: int, addresses: Sequence[int], queue: Queue) -> None:
        self.function.launch(self.grid, self.block, self.pack(ticket, addresses), self.shared_bytes, queue)


@dataclass(slots=True)
class Fill:
    vector: NumericVector
    element: bytes
    start: int
    end: int

    @property
    def uses(self) -> list[Use]:
        return [(self.vector, "out" if self.end - self.start == self.vector.length else "inout")]

    def queue(self, device: Device, addresses: Sequence[int], queue: Queue) -> None:
        device.fill(addresses[0] + self.start * len(self.element), self.element, self.end - self.start, queue)


@dataclass(slots=True)
class Copy:
    """The two ranges do not overlap."""

    target: NumericVector
    at: int
    source: NumericVector
    start: int
    end: int

    @property
    def uses(self) -> list[Use]:
        is_whole = self.end - self.start == self.target.length
        return [(self.target, "out" if is_whole else "inout"), (self.source, "in")]

    def queue(self, device: Device, addresses: Sequence[int], queue: Queue) -> None:
        size = self.target.element_type.size
        into, out_of = addresses
        device.copy(into + self.at * size, out_of + self.start * size, (self.end - self.start) * size, queue)
