"""The device memory that a library asks for while one of its routines runs."""

from __future__ import annotations

import weakref
from collections.abc import Collection
from dataclasses import dataclass

from schemecu.device.pool import Block
from schemecu.device.runtime import Runtime


@dataclass(eq=False)
class Lease:
    """Memory that is the library's until it drops this, or its routine ends."""

    address: int


class Workspace:
    """Blocks of the pool, for work on the current stream. The vectors at `in_use` are not evicted for them.

    A block may be released while that work is still queued, as its next user is ordered after the stream.
    """

    __slots__ = ("_blocks", "_in_use", "_runtime")

    def __init__(self, runtime: Runtime, in_use: Collection[int]) -> None:
        self._runtime = runtime
        self._in_use = in_use
        self._blocks: dict[weakref.ref[Lease], Block] = {}

    def take(self, nbytes: int) -> Lease:
        runtime, blocks = self._runtime, self._blocks
        for dropped in [each for each in blocks if each() is None]:
            runtime.memory.pool.release(blocks.pop(dropped))
        block = runtime.memory.allocator.take_beside(nbytes, self._in_use, blocks.values())
        lease = Lease(block.address)
        blocks[weakref.ref(lease)] = block
        block.write_on(runtime.stream, runtime.device)
        return lease

    def release(self) -> None:
        while self._blocks:
            self._runtime.memory.pool.release(self._blocks.popitem()[1])
