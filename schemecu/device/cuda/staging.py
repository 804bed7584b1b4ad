"""Small downloads into pageable memory, which the driver would wait for one by one.

They land in a pinned buffer instead, and are copied on from there after the next wait.
"""

from __future__ import annotations

from schemecu.device.protocol import Queue


class Staging:
    def __init__(self, buffer: memoryview) -> None:
        self._buffer = buffer
        self._used = 0
        # How many downloads there have been. Each pending one has its number, queue, target and place.
        self.count = 0
        self.pending: list[tuple[int, Queue, memoryview, memoryview]] = []

    def reserve(self, target: memoryview, queue: Queue) -> memoryview | None:
        """Where to download to, or None while the buffer is full."""
        start = self._used if self.pending else 0
        end = start + target.nbytes
        if end > len(self._buffer):
            return None
        place = self._buffer[start:end]
        self._used = -(-end // 64) * 64
        self.count += 1
        self.pending.append((self.count, queue, target.cast("B"), place))
        return place

    def deliver(self, queue: Queue, count: int) -> None:
        """Copies on the downloads of a queue, which are known to be done up to number `count`."""
        later = []
        for download in self.pending:
            number, its_queue, target, place = download
            if its_queue is queue and number <= count:
                target[:] = place
            else:
                later.append(download)
        self.pending = later
