"""Device memory, kept for reuse: a block from the pool costs a hundredth of one from the driver."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from schemecu.device.protocol import Device, Queue
from schemecu.device.stats import Stats
from schemecu.device.streams import History, Stream

ALIGNMENT = 256
# How many spare blocks to try for one that no other stream is using.
_CANDIDATES = 8
_REMEMBERED_SIZES = 1024


class Block(History):
    """`nbytes` of its `capacity` are in use, by `holders` vectors; when there are several, none writes.

    A block with an `owner` is another library's memory, and no part of the pool. A spare one may keep the
    `last_state` of the vector that had it, which is quicker to take over than to make.
    """

    __slots__ = ("address", "capacity", "holders", "last_state", "nbytes", "owner")

    def __init__(self, address: int, capacity: int, owner: object = None) -> None:
        super().__init__()
        self.owner = owner
        self.address = address
        self.capacity = capacity
        self.nbytes = 0
        self.holders = 0
        self.last_state: Any = None


def aligned(nbytes: int) -> int:
    return -(-nbytes // ALIGNMENT) * ALIGNMENT


def _size_class(nbytes: int) -> int:
    """Rounds up by at most an eighth, so that vectors of similar sizes can reuse each other's blocks."""
    step = max(ALIGNMENT, 1 << max(0, nbytes.bit_length() - 4))
    return -(-nbytes // step) * step


class Pool:
    """`margin` bytes on either side of each block are left for guard zones. `drain` waits for all work."""

    def __init__(
        self, device: Device, stats: Stats, limit: int | None, margin: int, drain: Callable[[], None]
    ) -> None:
        self._device = device
        self._drain = drain
        self._stats = stats
        self.margin = margin
        self.limit = min(limit or device.memory_bytes, device.memory_bytes)
        # Under a limit of the user's, whatever adds up to the limit must fit.
        self._rounded = lru_cache(_REMEMBERED_SIZES)(aligned if limit else _size_class)
        self._reserved = 0
        self._spare: dict[int, list[Block]] = {}

    def take(self, nbytes: int, stream: Stream) -> Block | None:
        """A block with one holder, or None if none can be had without freeing a vector's."""
        capacity = self._rounded(nbytes)
        block = self._reuse(capacity, stream) or self._allocate(capacity) or self._squeeze(nbytes)
        if block:
            block.nbytes, block.holders, block.last_state = nbytes, 1, None
            stats = self._stats
            stats.live_bytes += nbytes
            if stats.live_bytes > stats.peak_bytes:
                stats.peak_bytes = stats.live_bytes
        return block

    def take_state(self, nbytes: int, queue: Queue) -> Any:
        """Like `take`, but gives the block's `last_state`; None unless this queue may write that."""
        blocks = self._spare.get(self._rounded(nbytes))
        if not blocks or (state := blocks[-1].last_state) is None or state.writable_on is not queue:
            return None
        block, stats = blocks.pop(), self._stats
        block.nbytes, block.holders, block.last_state = nbytes, 1, None
        stats.live_bytes = live = stats.live_bytes + nbytes
        if live > stats.peak_bytes:
            stats.peak_bytes = live
        return state

    def release(self, block: Block) -> None:
        block.holders -= 1
        if not block.holders:
            self._stats.live_bytes -= block.nbytes
            self._spare.setdefault(block.capacity, []).append(block)

    def trim_if_large(self) -> None:
        if self._reserved - self._stats.live_bytes > self._device.memory_bytes // 8:
            self.trim()

    def trim(self) -> None:
        """Gives the spare blocks back to the device."""
        if any(self._spare.values()):
            # Freeing waits too, but Ctrl-C cannot interrupt that.
            self._drain()
        for blocks in self._spare.values():
            while blocks:
                block = blocks.pop()
                block.last_state = None
                self._reserved -= block.capacity
                self._device.free(block.address - self.margin)
        self._spare.clear()

    def _reuse(self, capacity: int, stream: Stream) -> Block | None:
        """Passes over blocks that would make this stream wait for another."""
        blocks = self._spare.get(capacity)
        if not blocks:
            return None
        if blocks[-1].writer is stream and not blocks[-1].readers:
            return blocks.pop()
        for index in range(len(blocks) - 1, max(-1, len(blocks) - 1 - _CANDIDATES), -1):
            if not blocks[index].conflicts(stream):
                return blocks.pop(index)
        return None

    def _allocate(self, capacity: int) -> Block | None:
        if self._reserved + capacity > self.limit:
            return None
        address = self._device.allocate(capacity + 2 * self.margin)
        if address is None:
            return None
        self._reserved += capacity
        return Block(address + self.margin, capacity)

    def _squeeze(self, nbytes: int) -> Block | None:
        if blocks := self._spare.get(self._rounded(nbytes)) or self._spare.get(aligned(nbytes)):
            return blocks.pop()
        self.trim()
        return self._allocate(aligned(nbytes))
