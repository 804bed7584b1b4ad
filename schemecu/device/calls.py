"""A launch as data, for everything but the generated fast path: first uses, graphs and careful runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from schemecu.device.memory import Use
from schemecu.device.protocol import Dim3, Function, Queue


@dataclass(slots=True)
class Call:
    """`pack` makes the argument bytes from an address for each of `uses`, whose parameters are `names`."""

    function: Function
    grid: Dim3
    block: Dim3
    shared_bytes: int
    uses: Sequence[Use]
    names: Sequence[str]
    pack: Callable[[Sequence[int]], bytes]

    def queue(self, addresses: Sequence[int], queue: Queue) -> None:
        self.function.launch(self.grid, self.block, self.pack(addresses), self.shared_bytes, queue)
