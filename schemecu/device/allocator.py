"""Finds blocks for vectors. Where the pool has none, it collects garbage and then evicts other vectors."""

from __future__ import annotations

import gc
from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING

from schemecu.device.pool import Block, Pool, aligned
from schemecu.device.residency import DeviceCopy
from schemecu.values.errors import SchemeError

if TYPE_CHECKING:
    from schemecu.device.runtime import Runtime

# After full collections that free nothing, up to this many evictions go by without one.
_LONGEST_PAUSE = 255
# Young garbage is also collected whenever live memory doubles beyond this, to leave room for other programs.
_FREE_GROWTH_BYTES = 1 << 30


class OutOfDeviceMemory(SchemeError):
    """The vectors of one call do not fit on the device."""

    def of(self, who: str) -> OutOfDeviceMemory:
        return OutOfDeviceMemory(f"{who}: {self.message}", hint=self.hint)


class Allocator:
    """`copies` is a live view of all vectors' states. `sweep` frees dead ones, and says if it found any."""

    def __init__(
        self, runtime: Runtime, pool: Pool, copies: Collection[DeviceCopy], sweep: Callable[[], bool]
    ) -> None:
        self._runtime = runtime
        self._pool = pool
        self._copies = copies
        self._sweep = sweep
        self._pause = self._pause_left = 0
        self._collect_at = _FREE_GROWTH_BYTES

    def fits(self, *sizes: int) -> bool:
        return sum(map(aligned, sizes)) <= self._pool.limit

    def find_room(self, needs: list[tuple[DeviceCopy, str, bool]]) -> None:
        """Gives each vector a block, of its own if it is to be written."""
        fresh = [
            copy
            for copy, mode, shared in needs
            if copy.nbytes
            and (
                not copy.block
                or (
                    copy.block.holders > 1
                    and (mode != "in" or shared or copy.is_dirty or not copy.device_valid)
                )
            )
        ]
        if not fresh:
            return
        keep = [copy for copy, _, _ in needs]
        if not self.fits(*(copy.nbytes for copy in keep)):
            raise self.no_room(sum(copy.nbytes for copy in keep))
        self._sweep_before_taking(sum(copy.nbytes for copy in fresh))
        for copy in fresh:
            self._move_to_new_block(copy, keep)

    def _move_to_new_block(self, copy: DeviceCopy, keep: list[DeviceCopy]) -> None:
        runtime, old = self._runtime, copy.block
        # Making room may evict or collect the other holders, which leaves the old block to this vector.
        block = self._try_take(copy.nbytes, keep, unless_sole_holder_of=old)
        if block is None:
            if old and old.holders == 1:
                return
            raise self.no_room(sum(each.nbytes for each in keep))
        copy.readable_on = copy.writable_on = None
        if old and copy.device_valid:
            try:
                old.read_on(runtime.stream, runtime.device)
                block.write_on(runtime.stream, runtime.device)
                runtime.device.copy(block.address, old.address, copy.nbytes, runtime.stream.queue)
            except BaseException:
                self._pool.release(block)
                raise
        copy.block, copy.address, copy.recycled = block, block.address, not copy.device_valid
        if old:
            self._pool.release(old)

    def take(self, nbytes: int) -> Block:
        self._sweep_before_taking(nbytes)
        block = self._pool.take(nbytes, self._runtime.stream)
        if not block and not (self.fits(nbytes) and (block := self._try_take(nbytes, ()))):
            raise self.no_room(nbytes)
        return block

    def take_beside(self, nbytes: int, in_use: Collection[int], held: Collection[Block]) -> Block:
        """A block for work that has begun on the vectors at some addresses, and has `held` blocks already."""
        if block := self._pool.take(nbytes, self._runtime.stream):
            return block
        keep = [copy for copy in self._copies if copy.block and copy.address in in_use]
        sizes = [nbytes, *(each.nbytes for each in held), *{x.address: x.nbytes for x in keep}.values()]
        if self.fits(*sizes) and (block := self._try_take(nbytes, keep)):
            return block
        raise self.no_room(sum(sizes))

    def _sweep_before_taking(self, nbytes: int) -> None:
        self._sweep()
        stats = self._runtime.stats
        if stats.live_bytes + nbytes > self._collect_at:
            gc.collect(1)
            self._sweep()
            self._collect_at = max(_FREE_GROWTH_BYTES, 2 * (stats.live_bytes + nbytes))

    def _try_take(
        self, nbytes: int, keep: Collection[DeviceCopy], unless_sole_holder_of: Block | None = None
    ) -> Block | None:
        for _ in self._reclaim(keep):
            if unless_sole_holder_of and unless_sole_holder_of.holders == 1:
                return None
            if block := self._pool.take(nbytes, self._runtime.stream):
                return block
        return None

    def _reclaim(self, keep: Collection[DeviceCopy]) -> Iterator[None]:
        """Frees memory in steps of rising cost, and yields after each."""
        yield
        gc.collect(1)
        if self._sweep():
            yield
        if self._pause_left:
            self._pause_left -= 1
        else:
            gc.collect()
            found = self._sweep()
            self._pause = self._pause_left = 0 if found else min(2 * self._pause + 1, _LONGEST_PAUSE)
            yield
        resident = [copy for copy in self._copies if copy.block and not copy.loans]
        for copy in sorted(resident, key=lambda copy: (copy.device_valid, copy.used)):
            if copy not in keep:
                self._evict(copy)
                yield

    def _evict(self, copy: DeviceCopy) -> None:
        vector = copy.vector()
        if vector is None:
            self._sweep()
            return
        if not copy.host_valid:
            copy.download()
        assert copy.block
        copy.readable_on = copy.writable_on = None
        copy.device_valid = False
        copy.forget_pieces()
        block, copy.block, copy.address = copy.block, None, 0
        self._pool.release(block)

    def no_room(self, nbytes: int) -> SchemeError:
        limited = self._pool.limit < self._runtime.device.memory_bytes
        return OutOfDeviceMemory(
            f"out of device memory: this call needs {nbytes} bytes at once, and the device has room for "
            + (f"{self._pool.limit}" if not self.fits(nbytes) else f"less, of its {self._pool.limit}"),
            hint="work on the data in parts" + (", or raise SCHEMECU_MEMORY_LIMIT" if limited else ""),
        )
