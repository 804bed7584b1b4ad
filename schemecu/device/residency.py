"""One vector's two copies, and the moves between them.

    host_valid  device_valid   vector.read   vector.write
    yes         no             memory        memory
    yes         yes            memory        stand-in
    no          yes            stand-in      stand-in

The stand-in is the `DeviceCopy` itself. It may also stay in a slot for longer than the table says,
as it does while a download is under way: its first use puts that right.

While the device's copy is valid, the host may read and write a large vector in `pieces`. They override both
copies, and the dirty ones are sent before the device next uses the vector.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from schemecu.device.calls import Fill
from schemecu.device.native import Placement
from schemecu.device.pieces import Piece, Pieces
from schemecu.device.pool import Block
from schemecu.device.streams import Transfer
from schemecu.values.errors import SchemeError
from schemecu.values.numeric_vectors import NumericVector, Residency, typed

if TYPE_CHECKING:
    from schemecu.device.runtime import Runtime

# Up to these sizes, all of a vector moves as fast as a piece of it.
_READ_WHOLE_BYTES = 1 << 12
_WRITE_WHOLE_BYTES = 1 << 18
# A recording notes so many single elements that the host reads, and then whole vectors.
_MOST_SEEN = 256
_ON_THE_DEVICE = "reading a vector that is on the device"
_ONLY_THERE = "this vector's contents were only on the device"


class DeviceCopy(Placement, Residency):
    """Refers to its vector weakly, so as not to keep it.

    `loans` counts the other libraries that hold its address.
    `recycled` says that its block may still hold what another vector left there.
    `failure` makes the error of the launch that last wrote it, once that is known to have failed.
    """

    __slots__ = (
        "block", "copies", "device_valid", "element_type", "failure", "host", "host_valid", "is_dirty",
        "loans", "nbytes", "overlaps", "pieces", "pinned", "recycled", "runtime", "transfer", "vector",
        "views",
    )  # fmt: skip

    def __init__(self, runtime: Runtime, vector: NumericVector, reference: weakref.ref[Any]) -> None:
        self.runtime = runtime
        self.vector: Any = reference
        self.element_type = vector.element_type
        self.length = vector.length
        self.nbytes = vector.length * vector.element_type.size
        self.host: memoryview | None = vector.read
        self.host_valid = self.host is not None
        self.device_valid = self.recycled = self.pinned = self.is_dirty = False
        self.copies = self.loans = 0
        self.transfer: Transfer | None = None
        self.pieces: Pieces | None = None
        self.block: Block | None = None
        self.failure: Callable[[], SchemeError] | None = None
        self.readable_on = self.writable_on = self.overlaps = None
        self.views: weakref.WeakSet[NumericVector] | None = None

    # What compiled code does with `vector.read` and `vector.write`, outside the window.

    def read_element(self, index: Any) -> Any:
        if (contents := self._read_new_result()) is not None:
            return contents[index]
        if (recording := self.runtime.recording) and type(index) is int and len(recording.seen) < _MOST_SEEN:
            at = range(self.length)[index]
            self._bring_home()
            recording.note_seen(self, at, at + 1)
            assert self.host is not None
            return self.host[at]
        in_pieces = not self.host_valid and self.nbytes > _READ_WHOLE_BYTES
        if in_pieces and type(index) is int and (piece := self._piece_with(at := range(self.length)[index])):
            self._show(piece)
            return piece.memory[at - piece.start]
        self.make_readable()
        return self.vector().read[index]

    def write_element(self, index: Any, value: Any) -> None:
        in_pieces = self._is_written_in_pieces()
        if in_pieces and type(index) is int and (piece := self._piece_with(at := range(self.length)[index])):
            self._mark_dirty()
            piece.is_dirty = True
            self._show(piece)
            piece.memory[at - piece.start] = value
        else:
            self.make_writable()
            self.vector().write[index] = value

    # The host's side, for the whole vector.

    def make_readable(self) -> None:
        if self._read_new_result() is not None:
            return
        self._bring_home()
        self.vector().read = self.host
        if recording := self.runtime.recording:
            recording.note_seen(self, 0, self.length)

    def _bring_home(self) -> None:
        if self.overlaps:
            self.runtime.sharing.hand_back(self.overlaps)
        if recording := self.runtime.recording:
            recording.note_host_read(self)
        self._fetch()
        if self.failure:
            raise self.failure()

    def make_writable(self, discard: bool = False) -> None:
        if self.overlaps:
            self.runtime.sharing.hand_back(self.overlaps)
        runtime, vector = self.runtime, self.vector()
        if runtime.recording:
            runtime.recording.refuse_host_write(self)
        if discard:
            self._host_memory()
        elif vector.read is self:
            self._fetch()
        # After a fault nothing is reading the memory any more, and the host's copy is still good.
        if self.transfer and not runtime.lost:
            runtime.settle(self.transfer)
        self.readable_on = self.writable_on = self.transfer = self.failure = None
        self.host_valid, self.device_valid, self.ticket = True, False, 0
        if self.pieces is not None:
            self.forget_pieces()
        vector.read = vector.write = self.host

    def _fetch(self) -> None:
        runtime = self.runtime
        if not self.host_valid:
            if runtime.recording:
                runtime.refuse_while_recording(_ON_THE_DEVICE)
            if self.nbytes > _READ_WHOLE_BYTES or self.transfer:
                self.download()
            else:
                self._read_whole()
        if self.transfer:
            runtime.settle(self.transfer)
            self.transfer = None
        if runtime.failures:
            runtime.failures.raise_if_due(self)

    def _read_new_result(self) -> memoryview | None:
        """`make_readable` for a small vector that only kernels have had. The device idles while this runs."""
        runtime, nbytes = self.runtime, self.nbytes
        if self.writable_on is not runtime.fast_queue or self.host is not None or nbytes > _READ_WHOLE_BYTES:
            return None
        contents = typed(self.element_type, memoryview(runtime.read(self.address, nbytes)))
        runtime.stats.downloaded_bytes += nbytes
        self.host, self.host_valid, self.writable_on = contents, True, None
        if runtime.failures:
            runtime.failures.raise_if_due(self)
            if self.failure:
                raise self.failure()
        self.vector().read = contents
        return contents

    def _read_whole(self) -> None:
        contents = self._read(0, self.length)
        if self.host is None:
            self.host = contents
        else:
            self.host[:] = contents
        self.writable_on, self.host_valid = None, True

    # The host's side, for parts of it.

    def peek(self, start: int, end: int) -> memoryview:
        if self.overlaps:
            self.runtime.sharing.hand_back(self.overlaps)
        if self.host_valid or self.failure or 2 * (end - start) > self.length:
            self.make_readable()
            part: memoryview = self.vector().read[start:end]
            return part
        self.runtime.refuse_while_recording(_ON_THE_DEVICE)
        if self.is_dirty:
            self.runtime.memory.prepare([(self.vector(), "in")])
        return self._fetch_part(start, end)

    def writable_part(self, start: int, end: int) -> memoryview | None:
        if not (self.host_valid and 0 < 2 * (end - start) <= self.length and self._is_written_in_pieces()):
            return None
        self.make_readable()
        assert self.host is not None
        self._mark_dirty()
        self.readable_end = self.writable_end = 0
        return self.host[start:end] if self._pieces().add_over(self.host, start, end) else None

    def _is_written_in_pieces(self) -> bool:
        runtime = self.runtime
        return (
            self.device_valid
            and self.nbytes > _WRITE_WHOLE_BYTES
            and not (
                runtime.lost or runtime.recording or self.failure or self.overlaps or self.vector().shared
            )
        )

    def _pieces(self) -> Pieces:
        if self.pieces is None:
            # The next kernel to write the vector must take the slow path, which forgets them.
            self.writable_on = None
            self.pieces = Pieces(self.length, self.element_type.size)
        return self.pieces

    def _piece_with(self, index: int) -> Piece | None:
        """None if the whole vector should move instead."""
        if self.failure or self.runtime.recording:
            return None
        if self.overlaps:
            self.runtime.sharing.hand_back(self.overlaps)
        pieces = self._pieces()
        found = pieces.find(index)
        if type(found) is not range:
            return found
        start, end = found.start, found.stop
        memory = self.vector().readable()[start:end] if self.host_valid else self._fetch_part(start, end)
        if self.host_valid and self.transfer:
            self._fetch()
        pieces.add(piece := Piece(start, end, memory))
        return piece

    def _fetch_part(self, start: int, end: int) -> memoryview:
        if start == end:
            return typed(self.element_type, memoryview(b""))
        part = self._read(start, end)
        if failures := self.runtime.failures:
            failures.raise_if_due(self)
        if self.failure:
            raise self.failure()
        return part

    def _show(self, piece: Piece) -> None:
        self.readable_end = self.writable_end = 0
        self.window, self.window_start = piece.memory, piece.start
        self.readable_end, self.writable_end = piece.end, piece.end if piece.is_dirty else 0

    def _mark_dirty(self) -> None:
        self.readable_on = self.writable_on = None
        self.is_dirty, self.ticket = True, 0

    def forget_pieces(self) -> None:
        self.readable_end = self.writable_end = 0
        self.pieces = self.window = None
        self.is_dirty = False

    # Moves.

    def upload(self) -> None:
        """Queues a copy into the block of whatever it lacks."""
        runtime, block = self.runtime, self.block
        stream = runtime.stream
        assert block
        if self.device_valid and self.pieces is not None:
            self._upload_pieces(self.pieces)
            return
        assert self.host is not None
        if self.transfer or not self.pinned:
            self._begin_copy()
        if block.writer is not stream or block.readers:
            block.write_on(stream, runtime.device)
        runtime.device.upload(self.address, self.host, stream.queue)
        runtime.stats.uploaded_bytes += self.nbytes
        vector = self.vector()
        # The other owner of shared memory may have pinned it.
        if self.pinned or vector.shared:
            self.transfer = runtime.transfer()
        vector.write = self
        if self.views:
            self._hide_views()
        self.device_valid, self.recycled = True, False

    def _upload_pieces(self, pieces: Pieces) -> None:
        self.writable_end = 0
        for piece in pieces:
            if piece.is_dirty:
                self.send(piece.start, piece.memory)
                piece.is_dirty = False
        self.is_dirty = False
        if self.host_valid:
            self.forget_pieces()

    def send(self, at: int, elements: memoryview) -> None:
        """Queues a copy of some elements into the block."""
        runtime = self.runtime
        assert self.block
        self.block.write_on(runtime.stream, runtime.device)
        # A private copy, since the elements may be pinned and change before the stream gets to them.
        contents = memoryview(elements.tobytes())
        runtime.device.upload(self.address + at * elements.itemsize, contents, runtime.stream.queue)
        runtime.stats.uploaded_bytes += contents.nbytes

    def get_ready(self, reads: bool, writes: bool) -> None:
        runtime, block = self.runtime, self.block
        stream = runtime.stream
        if not block or block.holders > 1 or (queue := runtime.fast_queue) is not stream.queue:
            return
        if reads and (self.is_dirty or not self.device_valid) and not (self.overlaps or self.vector().shared):
            self.upload()
            self.readable_on, self.used = queue, runtime.stats.launches
        if writes and self.readable_on is queue:
            if block.writer is not stream or block.readers:
                block.write_on(stream, runtime.device)
            self.mark_written()
            self.readable_on = self.writable_on = queue

    def download(self) -> None:
        """Queues a copy of whatever the host has not fetched yet."""
        runtime = self.runtime
        runtime.refuse_if_lost(_ONLY_THERE)
        host, pieces = self._host_memory(), self.pieces
        if pieces and self.transfer:
            runtime.settle(self.transfer)
        if self.transfer or not self.pinned:
            self._begin_copy()
        try:
            if pieces:
                for gap in pieces.gaps():
                    self._queue_download(host[gap.start : gap.stop], gap.start)
            else:
                self._queue_download(host, 0)
            self.transfer = runtime.transfer()
        except BaseException:
            # After Ctrl-C too, some parts may be on their way into the memory. A mark would wait again.
            self.transfer = Transfer(runtime.stream, runtime.stream.drains, None)
            raise
        if pieces:
            self.readable_end = self.writable_end = 0
            for piece in pieces:
                host[piece.start : piece.end] = piece.memory
                piece.memory = host[piece.start : piece.end]
        self.writable_on = None
        self.host_valid = True

    def _queue_download(self, memory: memoryview, at: int) -> None:
        runtime = self.runtime
        self._order_for_reading()
        runtime.device.download(memory, self.address + at * self.element_type.size, runtime.stream.queue)
        runtime.stats.downloaded_bytes += memory.nbytes

    def _read(self, start: int, end: int) -> memoryview:
        runtime, element_type = self.runtime, self.element_type
        self._order_for_reading()
        contents = runtime.read(self.address + start * element_type.size, (end - start) * element_type.size)
        runtime.stats.downloaded_bytes += len(contents)
        return typed(element_type, memoryview(contents))

    def _order_for_reading(self) -> None:
        runtime = self.runtime
        if runtime.lost:
            runtime.refuse_if_lost(_ONLY_THERE)
        assert self.block
        if self.block.writer is not runtime.stream:
            self.writable_on = None
            self.block.read_on(runtime.stream, runtime.device)

    def _host_memory(self) -> memoryview:
        if self.host is None:
            memory, self.pinned = self.runtime.memory.pinned.blank(self.nbytes)
            self.host = typed(self.element_type, memory)
        return self.host

    def _begin_copy(self) -> None:
        """Only copies of pinned memory on one stream are in order by themselves."""
        if self.transfer and not (self.pinned and self.transfer.stream is self.runtime.stream):
            self.runtime.settle(self.transfer)
        if not self.pinned and self.host is not None:
            self.pinned = self.runtime.memory.pinned.pin(self.host, self.copies)
            self.copies += 1

    def hide(self) -> None:
        """Makes every use by the host come here first."""
        vector = self.vector()
        vector.read = vector.write = self
        self.readable_end = self.writable_end = 0
        self._hide_views()

    def _hide_views(self) -> None:
        for view in self.views or ():
            view.read = view.write = view.residency

    @contextmanager
    def concealed(self) -> Iterator[None]:
        """While nothing writes the vector: makes any read by the host a download. The device has a copy."""
        was_valid, self.host_valid = self.host_valid, False
        try:
            self.hide()
            self.forget_pieces()
            yield
        finally:
            self.host_valid |= was_valid

    def mark_written(self) -> None:
        """Notes that work is about to be queued that writes the block."""
        vector = self.vector()
        self.device_valid = True
        vector.read = vector.write = self
        if self.views:
            self._hide_views()
        self.host_valid = False
        self.readable_on = self.failure = None
        if self.pieces is not None:
            self.forget_pieces()

    def start_afresh(self) -> bool:
        """Makes a dead vector's state that of a new one that kernels may write, if that takes no work."""
        runtime, block = self.runtime, self.block
        if self.writable_on is runtime.fast_queue and self.host is None and not self.loans:
            return True
        is_own = block and block.holders == 1 and block.writer is runtime.stream and not block.readers
        if not is_own or self.readable_on is not runtime.fast_queue or self.pinned or self.loans:
            return False
        self.host = self.transfer = None
        self.host_valid, self.copies, self.writable_on = False, 0, self.readable_on
        if self.pieces is not None:
            self.forget_pieces()
        return True

    def mark_failed(self, failure: Callable[[], SchemeError]) -> None:
        """NumPy's writes would go unseen, so its memory is marked only until the call ends."""
        if (vector := self.vector()) is not None and not (vector.shared and self.host_valid):
            self.hide()
            self.readable_on = self.writable_on = None
            self.failure = failure

    # Whole-range operations, done on the device when only it has the data, or when they are being recorded.

    def _belongs_on_device(self) -> bool:
        runtime = self.runtime
        return bool(runtime.recording) or not (self.host_valid or runtime.lost or self.vector().shared)

    def fill(self, element: bytes, start: int, end: int) -> bool:
        runtime = self.runtime
        if (queue := self.writable_on) is runtime.fast_queue:
            runtime.device.fill(self.address + start * len(element), element, end - start, queue)
            self.used, self.ticket = runtime.stats.launches + 1, 0
            return True
        here = self._belongs_on_device()
        if here:
            runtime.memory.run(Fill(self.vector(), element, start, end))
        return here

    def copy_to(self, target: NumericVector, at: int, start: int, end: int) -> bool:
        """A part of a target that is on the host is cheaper to fetch than the target is to send."""
        runtime, into, size = self.runtime, target.residency, self.element_type.size
        if (queue := into.writable_on) is runtime.fast_queue is self.readable_on and into is not self:
            runtime.device.copy(
                into.address + at * size, self.address + start * size, (end - start) * size, queue
            )
            self.used = into.used = runtime.stats.launches + 1
            into.ticket = self.ticket
            return True
        target_there = isinstance(into, DeviceCopy) and into._belongs_on_device()
        if runtime.recording:
            here = True
        elif target.shared or runtime.lost:
            here = False
        elif self._belongs_on_device():
            here = target_there or end - start == target.length or into.device_valid
        else:
            here = target_there and self.device_valid
        return here and runtime.memory.copy(target, at, self.vector(), start, end)

    def copy_from(self, at: int, source: NumericVector, start: int, end: int) -> bool:
        memory = self.runtime.memory
        if self.runtime.recording:
            return memory.copy(self.vector(), at, source, start, end)
        if end - start == self.length or not self._belongs_on_device():
            return False
        elements = source.peek(start, end)
        memory.prepare([(self.vector(), "inout")])
        self.send(at, elements)
        self.ticket = 0
        return True

    def blank(self, length: int) -> NumericVector | None:
        memory = self.runtime.memory
        if not self._belongs_on_device() or not memory.fits(self.nbytes, length * self.element_type.size):
            return None
        return memory.unfilled_vector(self.element_type, length)
