"""The state of an open device: its memory, streams, counters and faults, and the general way to launch."""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Protocol, cast

from schemecu.device.allocator import OutOfDeviceMemory
from schemecu.device.backlog import Backlog
from schemecu.device.calls import GUARD_BYTES, Call, Use
from schemecu.device.memory import Memory
from schemecu.device.native import Dispatch
from schemecu.device.pool import Pool
from schemecu.device.protocol import Device, DeviceLost, Function, Module, Queue
from schemecu.device.sharing import Sharing
from schemecu.device.stats import Stats
from schemecu.device.streams import History, Stream, Transfer
from schemecu.device.trace import Trace
from schemecu.device.views import on_bases
from schemecu.settings import settings
from schemecu.toolchain.background import background
from schemecu.toolchain.source import Source
from schemecu.values.errors import SchemeError

if TYPE_CHECKING:
    from schemecu.device.graphs import Recording
    from schemecu.device.residency import DeviceCopy

_MOST_BUSY_STREAMS = 256
_MOST_KERNELS_IN_FLIGHT = 128
_MOST_DOUBTFUL_READS = 1 << 13
# The value of `fast_queue` while no launch may take the fast path.
NO_QUEUE = object()


class FailureLog(Protocol):
    """Where kernels leave the errors that do not end the use of the device."""

    def raise_if_due(self, read: DeviceCopy | None) -> None:
        """Called after each wait, with the vector that the host is about to read if that was the reason."""

    def take_news(self) -> None:
        """Marks the vectors of launches that have failed, and keeps their errors for later."""


class Runtime(Dispatch):
    def __init__(self, device: Device) -> None:
        self.device = device
        self.careful = settings.check
        self.stats = Stats()
        self.failures: FailureLog | None = None
        self.in_flight = set()
        self.most_doubts = _MOST_DOUBTFUL_READS
        self.lost: SchemeError | None = None
        self.recording: Recording | None = None
        self.trace: Trace | None = None
        self.backlog: Backlog | None = None
        # A launch on the CPU device does the work, so Ctrl-C in a backlog would cost finished arrays.
        self.may_postpone = device.kind != "cpu" and not self.careful
        self.default_stream = self.stream = Stream(device.default_queue)
        self.fast_queue = NO_QUEUE
        self._busy = {self.stream}
        self._spare_queues: list[Queue] = []
        margin = GUARD_BYTES if self.careful else 0
        self.memory = Memory(self, Pool(device, self.stats, settings.memory_limit, margin, self.drain_all))
        self.sharing = Sharing(self)
        self._choose_path()

    def preload(self, source: Source) -> None:
        """Starts to compile a source, beside any others. Only a later `load` waits for it, or raises."""
        if not self.lost:
            with suppress(SchemeError):
                background().start(source, self.device.compilation(source))

    def load(self, source: Source, globals_history: History | None = None) -> Module:
        """Compiles and loads a source. A rebuilt module passes on the history of its globals."""
        self.refuse_if_lost()
        if len(self.in_flight) > _MOST_KERNELS_IN_FLIGHT:
            # A kernel is kept until it is seen to end, so a loop that makes kernels would pile them up.
            self.drain_all()
        was_compiled = background().finish(source)
        module = self.device.load(source)
        self.stats.compiles += was_compiled or module.compiled
        self.stats.kernels_loaded += len(module.functions)
        if module.variables():
            globals_history = globals_history or History()
            for function in module.functions.values():
                function.globals_history = globals_history
        return module

    def load_postponable(self, source: Source) -> Function:
        """The one kernel of a source. If that is still compiling, its launches go to the backlog."""
        if self.may_postpone and not (self.lost or self.recording) and background().is_at_work(source):
            backlog = self.backlog or Backlog(self)
            self.set_backlog(backlog)
            function = backlog.promise(source)
        else:
            function = self.load(source).functions[source.entries[0]]
        function.may_be_postponed = True
        return function

    def set_backlog(self, backlog: Backlog | None) -> None:
        device = self.backlog.device if self.backlog else self.device
        self.backlog, self.device = backlog, cast(Device, backlog) or device
        self._choose_path()

    def clear_backlog(self) -> None:
        if self.backlog:
            self.backlog.clear()

    def launch(self, call: Call) -> None:
        if any(vector.residency.base for vector, _ in call.uses):
            call = on_bases(call)
        if self.recording:
            self.recording.add(call)
            return
        if self.backlog and not self.backlog.takes(call):
            self.backlog.clear()
        self.bound_doubts()
        try:
            addresses = self.memory.prepare(call.uses)
        except OutOfDeviceMemory as error:
            raise error.of(call.function.name) from None
        self.use_globals(call.function)
        if self.trace:
            self.trace.note_launch(call)
        try:
            if self.careful:
                from schemecu.device.sanitizer import launch_sanitized

                launch_sanitized(self, call, addresses)
            else:
                self.queue(call, addresses)
        except SchemeError:
            if not self.lost:
                self.memory.release_shared(call.uses)
            raise
        self.memory.release_shared(call.uses)

    def queue(self, call: Call, addresses: Sequence[int]) -> None:
        self.stats.launches += 1
        self.in_flight.add(call.function)
        ticket = self.give_ticket(call.uses, call.can_fail)
        if self.backlog:
            self.backlog.add(call, ticket, addresses, self.stream.queue)
            return
        try:
            call.queue(ticket, addresses, self.stream.queue)
        except Exception as error:
            raise self.launch_failure(call.function, error) from None

    def give_ticket(self, uses: Sequence[Use], can_fail: bool) -> int:
        """Notes what some work reads and writes, so that a failure can be followed to all that it spoils."""
        ticket = self.tickets = self.tickets + 1
        read = [vector.residency for vector, mode in uses if mode != "out"]
        doubts = [copy for copy in read if copy.ticket > self.last_cleared]
        for copy in doubts:
            self.note_doubtful_read(ticket, copy.ticket, copy.address)
        for vector, mode in uses:
            if mode != "in":
                vector.residency.ticket = ticket if (can_fail or doubts) and vector.length else 0
        return ticket

    def bound_doubts(self) -> None:
        """A loop that never waits would pile them up."""
        if self.doubts >= self.most_doubts:
            self.drain_all()
            if self.failures:
                self.failures.take_news()
            self.clear_doubts()

    def clear_doubts(self) -> None:
        """The device is idle, and what failed is marked."""
        self.last_cleared, self.doubts = self.tickets, 0

    def launch_failure(self, function: Function, error: Exception) -> Exception:
        failure = self.device.failure(error)
        if failure is None or isinstance(failure, DeviceLost):
            return failure or error
        return SchemeError(f"{function.name}: {failure.message}", hint=failure.hint)

    def use_globals(self, function: Function) -> None:
        if history := function.globals_history:
            history.write_on(self.stream, self.device)

    # Streams.

    def make_stream(self) -> Stream:
        self.refuse_if_lost()
        if len(self._busy) > _MOST_BUSY_STREAMS:
            # A stream is kept until it is seen empty, so a loop that makes streams would pile them up.
            self.drain_all()
        stream = Stream(self._spare_queues.pop() if self._spare_queues else self.device.make_queue())
        weakref.finalize(stream, self._spare_queues.append, stream.queue).atexit = False
        return stream

    def switch_to(self, stream: Stream) -> Stream:
        """Makes a stream the current one, and returns the one that was."""
        previous, self.stream = self.stream, stream
        stream.busy = True
        self._busy.add(stream)
        self._choose_path()
        return previous

    def transfer(self) -> Transfer:
        """The copy just queued. Where streams overlap, waiting for it must not wait for what comes later."""
        stream = self.stream
        mark = None if stream is self.default_stream else self.device.mark(stream.queue)
        return Transfer(stream, stream.drains, mark)

    def settle(self, transfer: Transfer) -> None:
        if transfer.stream.drains == transfer.drains:
            self.refuse_if_lost("this vector's contents were only on the device")
            if transfer.mark:
                self.device.wait(transfer.mark)
            else:
                self._drain(transfer.stream)

    def wait(self) -> None:
        """Waits for the current stream."""
        self._drain(self.stream)
        if self.failures:
            self.failures.raise_if_due(None)

    def read(self, address: int, nbytes: int) -> bytearray:
        """Device memory, once the current stream is done with it. No launch's error is raised."""
        stream = self.stream
        if self.trace:
            self.trace.note_wait()
        contents = self.device.read(address, nbytes, stream.queue)
        stream.drains += 1
        if len(self._busy) == 1:
            self.in_flight.clear()
        return contents

    def wait_for(self, history: History) -> None:
        """Waits for the streams that may be using some memory."""
        for stream in (history.writer, *history.readers):
            if stream and stream.busy:
                self._drain(stream)

    def synchronize(self) -> None:
        """Waits for every stream."""
        self.refuse_while_recording("waiting for the device")
        self.refuse_if_lost()
        self.drain_all()
        if self.failures:
            self.failures.raise_if_due(None)

    def finish(self) -> None:
        """Like `synchronize`, except that a fault is reported only once."""
        if not self.lost and not self.recording:
            self.synchronize()

    def drain_all(self) -> None:
        for stream in tuple(self._busy):
            self._drain(stream)
        self.in_flight.clear()

    def _drain(self, stream: Stream) -> None:
        if self.trace:
            self.trace.note_wait()
        self.device.wait(stream.queue)
        stream.drains += 1
        if stream is not self.stream:
            stream.busy = False
            self._busy.discard(stream)
        elif len(self._busy) == 1:
            self.in_flight.clear()

    @contextmanager
    def tracing(self, trace: Trace) -> Iterator[None]:
        trace.outer = self.trace
        try:
            self.trace = trace
            self._choose_path()
            yield
        finally:
            self.trace = trace.outer
            self._choose_path()

    # Graphs.

    def set_recording(self, recording: Recording | None) -> None:
        self.recording = recording
        self._choose_path()

    def refuse_while_recording(self, what: str) -> None:
        if self.recording:
            raise SchemeError(
                f"cuda-graph: {what} would wait, and launches are only being recorded",
                hint="do that before or after the cuda-graph form",
            )

    @contextmanager
    def not_recording(self) -> Iterator[None]:
        recording = self.recording
        self.set_recording(None)
        try:
            yield
        finally:
            self.set_recording(recording)

    # Faults.

    def lose_to_fault(self, cause: str) -> SchemeError:
        """Ends the use of the device, and gives the error to raise."""
        if not self.lost:
            names = sorted({each if isinstance(each, str) else each.name for each in self.in_flight})
            where = f"in {names[0]}" if len(names) == 1 else f"in one of {', '.join(names)}"
            advice = "" if self.careful else "; run with --check to find the exact call"
            self.lose(
                DeviceLost(
                    f"GPU fault {where if names else 'outside any kernel of this program'}: {cause}. "
                    "CUDA offers no way back, so this process cannot use the GPU again",
                    hint=f"host code still runs: save what you need and start schemecu again{advice}",
                )
            )
        assert self.lost
        return DeviceLost(self.lost.message, hint=self.lost.hint)

    def lose(self, reason: SchemeError) -> None:
        self.lost = reason
        self.failures = None
        self.set_backlog(None)

    def refuse_if_lost(self, what: str = "the device cannot be used") -> None:
        if self.lost:
            raise DeviceLost(f"{what}: {self.lost.message}", hint=self.lost.hint)

    def _choose_path(self) -> None:
        is_slow = self.careful or self.recording or self.lost or self.trace or self.backlog
        self.fast_queue = NO_QUEUE if is_slow else self.stream.queue
