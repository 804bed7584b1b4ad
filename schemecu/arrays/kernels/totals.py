"""A fold to one element, which the host is waiting for.

Allocating, zeroing and downloading would add a tenth to the sum of a gigabyte. So the kernel writes the
result straight into host memory, and its blocks meet in memory that is kept from one such fold to the next.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from operator import itemgetter
from typing import Any

from schemecu.arrays.kernels.job import LaunchPlan
from schemecu.caches import MOST_ENTRIES
from schemecu.device.runtime import Runtime
from schemecu.values.errors import SchemeError
from schemecu.values.numeric_vectors import typed
from schemecu.values.scalars import ScalarType

LARGEST_BYTES = 16
MOST_BLOCKS = 4096
_SLOT = 16
_COUNTER = 4
_first = itemgetter(0)


class Totals:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        record, address = runtime.device.allocate_mapped(_SLOT * LARGEST_BYTES)
        self._record = record.cast("B")
        self.slots = tuple(range(address, address + len(self._record), _SLOT))
        self._typed_slots = lru_cache(MOST_ENTRIES)(self._slots_for)
        state = runtime.device.allocate(_COUNTER + MOST_BLOCKS * LARGEST_BYTES)
        if state is None:
            raise SchemeError("the device is out of memory", hint="let go of some vectors first")
        self._state = state
        # A fold that runs to its end leaves the counter at zero.
        self._is_clean = False

    def run(self, plan: LaunchPlan, inputs: Sequence[Any]) -> list[Any] | None:
        """The leaves of the result; None if the plan must be made again."""
        runtime = self._runtime
        if not self._is_clean:
            runtime.synchronize()
            runtime.device.fill(self._state, bytes(_COUNTER), 1, runtime.stream.queue)
        self._is_clean = False
        if not plan.launch(inputs, self.slots, self._state):
            return None
        runtime.wait()
        self._is_clean = True
        return self.read(plan.leaves)

    def read(self, types: tuple[ScalarType, ...]) -> list[Any]:
        """What a finished kernel has left at the first of the addresses in `slots`."""
        nbytes, slots = self._typed_slots(types)
        self._runtime.stats.downloaded_bytes += nbytes
        return list(map(_first, slots))

    def _slots_for(self, types: tuple[ScalarType, ...]) -> tuple[int, list[memoryview]]:
        slots = [typed(each, self._record[_SLOT * at :][: each.size]) for at, each in enumerate(types)]
        return sum(each.size for each in types), slots


@cache
def totals_of(runtime: Runtime) -> Totals:
    return Totals(runtime)
