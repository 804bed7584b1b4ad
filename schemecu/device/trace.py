"""Observers of the work that goes to the device."""

from __future__ import annotations

from dataclasses import dataclass

from schemecu.device.calls import Call, Copy, Fill, merged
from schemecu.device.protocol import Function
from schemecu.values.numeric_vectors import NumericVector


class Trace:
    """It passes on what it is told to the trace that it was started within."""

    outer: Trace | None = None

    def note_allocation(self, vector: NumericVector) -> None:
        if self.outer:
            self.outer.note_allocation(vector)

    def note_first_use(self, vector: NumericVector) -> None:
        if self.outer:
            self.outer.note_first_use(vector)

    def note_launch(self, call: Call) -> None:
        if self.outer:
            self.outer.note_launch(call)

    def note_transfer(self, step: Fill | Copy) -> None:
        if self.outer:
            self.outer.note_transfer(step)

    def note_snapshot(self, made: NumericVector, source: NumericVector) -> None:
        if self.outer:
            self.outer.note_snapshot(made, source)

    def note_wait(self) -> None:
        if self.outer:
            self.outer.note_wait()


@dataclass
class KernelTotals:
    """`waits` counts the launches that the host waited for. The bytes are those of whole vectors."""

    launches: int = 0
    waits: int = 0
    read_bytes: int = 0
    written_bytes: int = 0


class KernelCounts(Trace):
    """`kernels` are in the order of their first launches."""

    def __init__(self) -> None:
        self.kernels: dict[Function, KernelTotals] = {}
        self._last: KernelTotals | None = None

    def note_launch(self, call: Call) -> None:
        super().note_launch(call)
        totals = self._last = self.kernels.setdefault(call.function, KernelTotals())
        totals.launches += 1
        for vector, mode in merged(call.uses).items():
            totals.read_bytes += vector.nbytes * (mode != "out")
            totals.written_bytes += vector.nbytes * (mode != "in")

    def note_wait(self) -> None:
        super().note_wait()
        if self._last:
            self._last.waits += 1
            self._last = None
