"""The vectors that are on the device: readying them for a call, making and copying them, and their deaths."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from schemecu.device.allocator import Allocator
from schemecu.device.calls import Copy, Fill, Use, merged
from schemecu.device.pinning import PinnedMemory
from schemecu.device.pool import Block, Pool
from schemecu.device.residency import DeviceCopy
from schemecu.device.views import of_bases
from schemecu.values.errors import SchemeError
from schemecu.values.numeric_vectors import HOST_ONLY, VECTOR_CLASSES, NumericVector, make_vector
from schemecu.values.scalars import ScalarType

if TYPE_CHECKING:
    from schemecu.device.runtime import Runtime

# Snapshots take no memory, so a loop of them would never come to a sweep by itself.
_MOST_UNSWEPT = 16
_new_object = object.__new__


class Memory:
    def __init__(self, runtime: Runtime, pool: Pool) -> None:
        self._runtime = runtime
        self.pool = pool
        self.pinned = PinnedMemory(runtime.device, runtime.settle)
        self._copies: dict[weakref.ref[Any], DeviceCopy] = {}
        # A vector may die at any moment, so its death is only noted, and dealt with by `sweep`.
        self._dead: list[weakref.ref[Any]] = []
        self._note_death = self._dead.append
        self.allocator = Allocator(runtime, pool, self._copies.values(), self.sweep)

    def copy_of(self, vector: NumericVector) -> DeviceCopy:
        if vector.residency is HOST_ONLY:
            if len(self._dead) > _MOST_UNSWEPT:
                self.sweep()
            reference = weakref.ref(vector, self._note_death)
            vector.residency = self._copies[reference] = DeviceCopy(self._runtime, vector, reference)
            if trace := self._runtime.trace:
                trace.note_first_use(vector)
        copy: DeviceCopy = vector.residency
        return copy

    def prepare(self, uses: Sequence[Use]) -> list[int]:
        """Readies vectors for work about to be queued on the current stream, and gives their addresses.

        If they do not fit together, no vector's contents change.
        """
        if any(vector.residency.base for vector, _ in uses):
            self.prepare(of_bases(uses))
            return [vector.residency.address for vector, _ in uses]
        for vector, _ in uses:
            if vector.shared or vector.residency.overlaps:
                self._runtime.sharing.reconcile(uses)
                break
        return self.prepare_alone(uses)

    def prepare_alone(self, uses: Sequence[Use]) -> list[int]:
        """Like `prepare`, with no regard for other views of the same memory."""
        runtime = self._runtime
        runtime.refuse_if_lost()
        stream, device, now = runtime.stream, runtime.device, runtime.stats.launches + 1
        needs = [(self.copy_of(vector), mode, vector.shared) for vector, mode in merged(uses).items()]
        for copy, mode, _ in needs:
            if copy.failure and mode == "in":
                raise copy.failure()
        if self._dead:
            self.sweep()
        self.allocator.find_room(needs)
        for copy, mode, shared in needs:
            copy.used = now
            if block := copy.block:
                if mode != "out" and (shared or copy.is_dirty or not copy.device_valid):
                    copy.upload()
                if mode == "in":
                    if block.readers and block.holders == 1:
                        # No other vector's `readable_on` can rest on a reader that is forgotten.
                        copy.readable_on = None
                        block.forget_idle_readers()
                    block.read_on(stream, device)
                else:
                    block.write_on(stream, device)
                if copy.recycled:
                    device.fill(copy.address, b"\0", copy.nbytes, stream.queue)
                    copy.recycled = False
        for copy, mode, shared in needs:
            if mode != "in" and copy.block:
                if copy.is_dirty or not copy.device_valid:
                    # What the host wrote is about to be given up, so Ctrl-C must not come in a later wait.
                    device.flush()
                copy.mark_written()
            if not (shared or copy.overlaps):
                copy.readable_on = stream.queue
                if mode != "in":
                    copy.writable_on = stream.queue
                elif copy.writable_on is not stream.queue:
                    copy.writable_on = None
        return [vector.residency.address for vector, _ in uses]

    def release_shared(self, uses: Sequence[Use]) -> None:
        """Ends a call on vectors whose host memory has another owner: copies out, and waits."""
        for index, (vector, _) in enumerate(uses):
            if vector.whole.shared:
                try:
                    self._copy_out(vector.whole)
                except SchemeError:
                    # A kernel's error. Any vector left on the device would miss its owner's writes.
                    if not self._runtime.lost:
                        self.release_shared(uses[index + 1 :])
                    raise

    def _copy_out(self, vector: NumericVector) -> None:
        """What a failed launch wrote is dropped, since the other owner would read it unawares."""
        runtime, copy = self._runtime, self.copy_of(vector)
        if runtime.failures and copy.block and copy.ticket > runtime.last_cleared:
            runtime.wait_for(copy.block)
            runtime.failures.take_news()
        if copy.failure:
            copy.make_writable(discard=True)
            runtime.wait()
        vector.writable()

    def unfilled_vector(self, element_type: ScalarType, length: int) -> NumericVector:
        """A vector with a block of unspecified contents, and no host memory."""
        if not length:
            return make_vector(element_type, 0)
        runtime, dead, copies = self._runtime, self._dead, self._copies
        # A loop that makes a vector at each turn has just dropped one like it: take over its whole state.
        for reference in dead if len(dead) <= _MOST_UNSWEPT else ():
            copy = copies[reference]
            if copy.length == length and copy.element_type is element_type and copy.start_afresh():
                dead.remove(reference)
                del copies[reference]
                break
        else:
            if dead:
                self.sweep()
            nbytes = length * element_type.size
            copy = self.pool.take_state(nbytes, runtime.fast_queue)
            if copy is None:
                return self._vector_in_new_block(element_type, length)
            copy.element_type, copy.length, copy.nbytes = element_type, length, nbytes
        copy.used, copy.ticket = runtime.stats.launches, 0
        # A call of the class would take a third as long as all the rest.
        vector = _new_object(VECTOR_CLASSES[element_type])
        vector.length, vector.shared, vector.extents = length, False, ()
        vector.read = vector.write = vector.residency = copy
        copy.vector = reference = weakref.ref(vector, self._note_death)
        copies[reference] = copy
        if runtime.trace:
            runtime.trace.note_allocation(vector)
        return vector

    def _vector_in_new_block(self, element_type: ScalarType, length: int) -> NumericVector:
        runtime = self._runtime
        runtime.refuse_if_lost()
        block = self.allocator.take(length * element_type.size)
        vector = self.vector_in(block, element_type, length)
        block.write_on(runtime.stream, runtime.device)
        vector.residency.readable_on = vector.residency.writable_on = runtime.stream.queue
        if runtime.trace:
            runtime.trace.note_allocation(vector)
        return vector

    def new_vector(self, element_type: ScalarType, length: int, zeroed: bool = False) -> NumericVector:
        """A vector for a kernel to write. Without `zeroed`, the kernel must write all of it."""
        vector = self.unfilled_vector(element_type, length)
        if zeroed and length:
            runtime, copy = self._runtime, vector.residency
            runtime.device.fill(copy.address, b"\0", copy.nbytes, runtime.stream.queue)
            if runtime.recording:
                runtime.recording.add(Fill(vector, bytes(element_type.size), 0, length))
            elif runtime.trace:
                runtime.trace.note_transfer(Fill(vector, bytes(element_type.size), 0, length))
        return vector

    def snapshot(self, vector: NumericVector) -> NumericVector:
        """A copy on the device. The two share a block until either is written."""
        if not vector.length:
            return make_vector(vector.element_type, 0)
        copy = self.copy_of(vector.whole)
        if recording := self._runtime.recording:
            recording.refuse_snapshot(copy)
        if vector.residency.base:
            # A vector starts where its block does, which is aligned for wide loads.
            return self.snapshot(vector.copy(0, vector.length))
        if copy.readable_on is not self._runtime.fast_queue:
            self.prepare([(vector, "in")])
            self.release_shared([(vector, "in")])
        assert copy.block
        if copy.loans:
            made = self.unfilled_vector(vector.element_type, vector.length)
            if not self.copy(made, 0, vector, 0, vector.length):
                raise self.allocator.no_room(2 * vector.nbytes)
            return made
        copy.writable_on = None
        copy.block.holders += 1
        made = self.vector_in(copy.block, vector.element_type, vector.length)
        made.residency.readable_on, made.residency.ticket = copy.readable_on, copy.ticket
        if trace := self._runtime.trace:
            trace.note_snapshot(made, vector)
        return made

    def assign(self, target: NumericVector, source: NumericVector) -> None:
        """Copies all of a vector into another. Where it can, the two share a block until one is written."""
        runtime, given = self._runtime, source.residency
        copy, is_lent = self.copy_of(target), target.shared or target.residency.loans or given.loans
        if is_lent or given.readable_on is not runtime.fast_queue or not target.length or copy is given:
            target.copy_from(0, source, 0, source.length)
            return
        old, given.writable_on, copy.writable_on = copy.block, None, None
        given.block.holders += 1
        copy.block, copy.address, copy.recycled = given.block, given.address, False
        copy.mark_written()
        copy.readable_on, copy.ticket, copy.used = given.readable_on, given.ticket, runtime.stats.launches
        if old:
            self.pool.release(old)

    def copy(self, target: NumericVector, at: int, source: NumericVector, start: int, end: int) -> bool:
        """Copies a range on the device, unless there is no room for that."""
        if not self.fits(source.nbytes, target.nbytes):
            self._runtime.refuse_while_recording("a copy between vectors that do not fit on the device")
            return False
        if target is source and abs(at - start) < end - start:
            return at == start or self.copy(target, at, source.copy(start, end), 0, end - start)
        self.run(Copy(target, at, source, start, end))
        return True

    def run(self, step: Fill | Copy) -> None:
        runtime = self._runtime
        if runtime.recording:
            runtime.recording.add(step)
            return
        uses = step.uses
        if runtime.trace:
            runtime.trace.note_transfer(step)
        step.queue(runtime.device, self.prepare(uses), runtime.stream.queue)
        # If a copy's source turns out to be a failed launch's, so is its target.
        uses[0][0].residency.ticket = step.source.residency.ticket if type(step) is Copy else 0
        self.release_shared(uses)

    def mark_failed(self, failure_of: Callable[[DeviceCopy], Callable[[], SchemeError] | None]) -> None:
        """Asks about every vector whose elements a launch was the last to write."""
        for copy in self._copies.values():
            if copy.ticket and not copy.failure and (failure := failure_of(copy)):
                copy.mark_failed(failure)

    def vectors(self) -> list[NumericVector]:
        """The live vectors that have been on the device."""
        return [vector for reference in self._copies if (vector := reference()) is not None]

    def fits(self, *sizes: int) -> bool:
        return self.allocator.fits(*sizes)

    def sweep(self) -> bool:
        """Takes back what dead vectors held, and says whether there were any."""
        dead = self._dead
        found = bool(dead)
        while dead:
            copy = self._copies.pop(dead.pop())
            block = copy.block
            if block and block.owner is None:
                if block.holders == 1 and copy.start_afresh():
                    block.last_state = copy
                self.pool.release(block)
            elif block and not self._runtime.lost:
                # The owner may reuse the memory as soon as it is let go.
                self._runtime.wait_for(block)
            if copy.pinned and copy.host is not None and not self._runtime.lost:
                self.pinned.retire(copy.host, copy.transfer)
        return found

    def vector_in(self, block: Block, element_type: ScalarType, length: int) -> NumericVector:
        vector = VECTOR_CLASSES[element_type](length, None)
        vector.read = vector.write = copy = self.copy_of(vector)
        copy.block, copy.address, copy.device_valid = block, block.address, True
        copy.used = self._runtime.stats.launches
        return vector
