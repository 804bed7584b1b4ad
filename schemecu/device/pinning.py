"""Pinned host memory: which vectors get it, how much there may be, and its reuse."""

from __future__ import annotations

import mmap
import os
from collections.abc import Callable

from schemecu.device.protocol import Device
from schemecu.device.streams import Transfer
from schemecu.values.numeric_vectors import host_bytes

# Pinning has a fixed cost, which a smaller vector takes more copies to win back. By least size in bytes:
_COPIES_BEFORE_PINNING = ((4 << 20, 0), (64 << 10, 1), (0, 16))
_MOST_SPARES = 32


def _unused(pages: mmap.mmap) -> bool:
    """Whether no view of the pages is left. Resizing, even to the same size, is refused while one is."""
    try:
        pages.resize(len(pages))
    except BufferError:
        return False
    return True


class PinnedMemory:
    """At most `limit` bytes are pinned, a quarter of the host's memory. The rest just copies more slowly."""

    def __init__(self, device: Device, settle: Callable[[Transfer], None]) -> None:
        self._device = device
        self._settle = settle
        self.limit = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 4
        self.nbytes = 0
        # The pages of dead vectors, oldest first, for vectors that kernels make.
        self._spares: list[tuple[mmap.mmap, Transfer | None]] = []

    def pin(self, memory: memoryview, earlier_copies: int) -> bool:
        """Pins a vector's memory in place, if it has pages of its own and that looks worth it."""
        pages = memory.obj
        if not isinstance(pages, mmap.mmap) or len(pages) != memory.nbytes:
            return False
        if earlier_copies < next(
            copies for nbytes, copies in _COPIES_BEFORE_PINNING if memory.nbytes >= nbytes
        ):
            return False
        while self._spares and self.nbytes + memory.nbytes > self.limit:
            self._unpin_oldest()
        if self.nbytes + memory.nbytes > self.limit or not self._device.pin(memory):
            return False
        self.nbytes += memory.nbytes
        return True

    def blank(self, nbytes: int) -> tuple[memoryview, bool]:
        """Memory to download into, and whether it is pinned."""
        for index, (pages, transfer) in enumerate(self._spares):
            if len(pages) == nbytes and _unused(pages):
                if transfer:
                    self._settle(transfer)
                del self._spares[index]
                return memoryview(pages), True
        return host_bytes(nbytes), False

    def retire(self, memory: memoryview, transfer: Transfer | None) -> None:
        """Takes over the pinned memory of a dead vector."""
        assert isinstance(memory.obj, mmap.mmap)
        self._spares.append((memory.obj, transfer))
        spares = self._spares
        while len(spares) > _MOST_SPARES or sum(len(pages) for pages, _ in spares) > self.limit // 8:
            self._unpin_oldest()

    def trim(self) -> None:
        while self._spares:
            self._unpin_oldest()

    def _unpin_oldest(self) -> None:
        """The pages stay listed during the wait, so that Ctrl-C cannot drop them while they are pinned."""
        pages, transfer = self._spares[0]
        if transfer:
            self._settle(transfer)
        del self._spares[0]
        self.nbytes -= len(pages)
        self._device.unpin(memoryview(pages))
