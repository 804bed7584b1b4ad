"""A pinned buffer that small copies of pageable memory pass through, so that they need not wait.

A download is copied on from it after the next wait.
"""

from __future__ import annotations

from schemecu.device.protocol import Queue


class Staging:
    def __init__(self, buffer: memoryview) -> None:
        self._buffer = buffer
        self._used = 0
        # How many copies there have been. Each pending one has its number, queue, target and place.
        self.count = 0
        self.pending: list[tuple[int, Queue, memoryview | None, memoryview]] = []

    def reserve(self, nbytes: int, queue: Queue, target: memoryview | None = None) -> memoryview | None:
        """Room for an upload, or for a download that is to end in `target`. None while there is none."""
        start = self._used if self.pending else 0
        end = start + nbytes
        if end > len(self._buffer):
            return None
        place = self._buffer[start:end]
        self._used = -(-end // 64) * 64
        self.count += 1
        self.pending.append((self.count, queue, target, place))
        return place

    def deliver(self, queue: Queue, count: int) -> None:
        """Finishes the copies of a queue, which are known to be done up to number `count`."""
        later = []
        for copy in self.pending:
            number, its_queue, target, place = copy
            if its_queue is not queue or number > count:
                later.append(copy)
            elif target is not None:
                target[:] = place
        self.pending = later
