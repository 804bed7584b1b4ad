"""The times at which a GPU passed points of its streams."""

from __future__ import annotations

import time
from collections.abc import Sequence

from cuda.bindings import driver

from schemecu.device.cuda.status import checked
from schemecu.device.native import LaunchQueue


class Stamps:
    """A stamp is an event. Nothing else may use the `idle_stream`."""

    def __init__(self, launches: LaunchQueue, idle_stream: int) -> None:
        self._launches = launches
        self._idle_stream = idle_stream
        self._spares: list[int] = []

    def make(self, stream: int) -> int:
        event = self._spares.pop() if self._spares else int(checked(driver.cuEventCreate(0)))
        self._launches.record(event, stream)
        return event

    def read(self, events: Sequence[int]) -> list[float]:
        """CUDA gives only differences, in single precision, so each event is measured from the next."""
        for event in events:
            self._launches.wait_for_event(event)
        last = following = self.make(self._idle_stream)
        self._launches.wait_for_event(last)
        times = [time.perf_counter()]
        for event in reversed(events):
            times.append(times[-1] - checked(driver.cuEventElapsedTime(event, following)) / 1e3)
            following = event
        self._spares += [*events, last]
        return times[:0:-1]
