"""Device memory that another library uses too.

Such a vector keeps its address: it is never evicted, and never shares its block with a copy. The other
library can use it only while Scheme code is not running, so `hand_over` is all that keeps the two in step.
Views that overlap are kept in step likewise: before one is used, the others are handed back to the device.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from schemecu.device.calls import Use
from schemecu.device.overlaps import overlap, refuse_overlapping_writes
from schemecu.device.pool import Block
from schemecu.values.errors import SchemeError
from schemecu.values.numeric_vectors import NumericVector, make_vector
from schemecu.values.scalars import ScalarType

if TYPE_CHECKING:
    from schemecu.device.runtime import Runtime


class Loan:
    """Holds a vector at `address` for as long as it lives. It may die on any thread."""

    def __init__(self, vector: NumericVector, address: int) -> None:
        self.vector = vector
        self.address = address
        vector.residency.loans += 1

    def __del__(self) -> None:
        self.vector.residency.loans -= 1


def _note_overlap(vector: NumericVector, other: NumericVector) -> None:
    copy = vector.residency
    copy.overlaps = copy.overlaps or weakref.WeakSet()
    copy.overlaps.add(other)
    copy.readable_on = copy.writable_on = None


class Sharing:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._vectors: weakref.WeakSet[NumericVector] = weakref.WeakSet()
        # While the other libraries run: their failed vectors, each with its digest and its error.
        self._spoiled: list[tuple[NumericVector, int, Callable[[], SchemeError]]] = []

    def lend(self, vector: NumericVector) -> Loan:
        """Puts a vector on the device, ready for work that is ordered after the current stream's."""
        self._runtime.refuse_while_recording("sharing a vector with another library")
        vector.refuse_if_failed()
        [address] = self._runtime.memory.prepare([(vector, "inout")])
        self._vectors.add(vector.whole)
        self._runtime.device.flush()
        return Loan(vector, address)

    def borrow(self, element_type: ScalarType, length: int, address: int, owner: object) -> NumericVector:
        """A vector over another library's memory, which stays valid while `owner` lives."""
        if not length:
            return make_vector(element_type, 0)
        runtime = self._runtime
        block = Block(address, 0, owner)
        block.holders = 1
        block.write_on(runtime.stream, runtime.device)
        vector = runtime.memory.vector_in(block, element_type, length)
        vector.residency.loans = 1
        for other in self._vectors:
            if overlap(vector, other):
                _note_overlap(vector, other)
                _note_overlap(other, vector)
        self._vectors.add(vector)
        return vector

    def reconcile(self, uses: Sequence[Use]) -> None:
        """Comes before a call on vectors that may be views of one memory."""
        refuse_overlapping_writes(uses)
        for vector, _ in uses:
            self.hand_back(vector.residency.overlaps or ())

    def hand_back(self, views: Iterable[NumericVector]) -> None:
        """Leaves their contents on the device alone, and orders the current stream after their uses."""
        for view in list(views):
            self._runtime.refuse_while_recording("using a view that overlaps another")
            self._runtime.memory.prepare_alone([(view, "inout")])

    def hand_over(self) -> None:
        """Called whenever Scheme code gives way to the other libraries, which may then read and write."""
        runtime = self._runtime
        if runtime.lost or runtime.recording:
            return
        runtime.memory.sweep()
        for vector in list(self._vectors) if self._vectors else ():
            if vector.residency.loans:
                if failure := vector.residency.failure:
                    self._spoiled.append((vector, self._digest(vector), failure))
                runtime.memory.prepare([(vector, "inout")])
            else:
                self._vectors.discard(vector)
        runtime.device.flush()

    def take_over(self) -> None:
        """Called when Scheme code runs again. Only by its contents can it tell that a vector was written."""
        while self._spoiled and not self._runtime.lost:
            vector, digest, failure = self._spoiled.pop()
            if self._digest(vector) == digest:
                vector.residency.mark_failed(failure)

    def _digest(self, vector: NumericVector) -> int:
        self._runtime.drain_all()
        return hash(bytes(self._runtime.read(vector.residency.address, vector.nbytes)))
