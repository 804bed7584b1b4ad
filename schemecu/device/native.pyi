from typing import Any

from schemecu.device.protocol import Dim3, Launch, Queue
from schemecu.device.streams import Stream

class LaunchCount:
    launches: int

class Dispatch:
    """What every launch needs of the runtime."""

    stream: Stream
    # The current stream's queue, while launches may take the fast path.
    fast_queue: Queue
    # The `Function`s that were launched since the device was last seen idle, and the names of the host
    # procedures that may have queued work of their own.
    in_flight: set[Any]
    # The last ticket given out. A ticket tells a launch from every other.
    tickets: int
    # No launch up to this ticket can still turn out to have failed. A vector with a later one is doubtful.
    last_cleared: int
    # How many reads of doubtful vectors are noted; 0 forgets them. At `most_doubts` the fast path closes.
    doubts: int
    most_doubts: int

    def note_doubtful_read(self, reader: int, writer: int, address: int) -> None:
        """Takes the reader's ticket, and the vector's ticket and address."""

    def doubtful_reads(self) -> tuple[tuple[int, int, int], ...]:
        """In the order that they were noted."""

class Placement:
    """What every launch needs of a vector, and the window through which the host uses a part of it.

    Indexing goes straight to `window` from `window_start` up to `readable_end` or `writable_end`. Elsewhere
    it calls the subclass's `read_element` or `write_element`.
    """

    # The queue on which a kernel may read, or write, the vector with no preparation.
    readable_on: object
    writable_on: object
    address: int
    length: int
    # The number of the launch that last used it, or of the next one if that use was a copy.
    used: int
    # The ticket of the launch that last wrote its elements, if that could fail or read a doubtful vector.
    ticket: int
    window: memoryview | None
    window_start: int
    readable_end: int
    writable_end: int

    def __len__(self) -> int: ...
    def __getitem__(self, index: Any) -> Any: ...
    def __setitem__(self, index: Any, value: Any) -> None: ...

class Packer:
    """Three ways to launch one kernel."""

    def __init__(self, *description: object) -> None: ...
    def launch(self, grid: Dim3, block: Dim3, shared_bytes: int, *arguments: Any) -> Any:
        """Takes the general path, unless `DeviceCopy.get_ready` is all that any vector needs."""

    def repeat(self, *arguments: Any) -> bool:
        """Launches with the last call's geometry, and Scheme values that nobody has checked; or gives False.

        The integers, and the lengths of the vectors, in fixed places must be that call's too, and so must
        the keys.
        """

    def repeat_at(self, *arguments: Any) -> bool:
        """Like `repeat`, after the seven numbers of a geometry, which must be the last call's."""

class LaunchQueue:
    """Takes the driver's entry points and context, what to raise with a status, and `IN_BURST`."""

    # While this is false, every launch is made at once.
    is_enabled: bool

    def __init__(
        self, entry_points: tuple[int, ...], context: int, error: type[Exception], flag: bytearray
    ) -> None: ...
    def kernel(self, handle: int, module: object, may_wait: bool) -> Launch:
        """A kernel's `Function.launch`, which keeps `module` alive."""

    def flush(self) -> None:
        """Returns once the driver has every launch. Ctrl-C interrupts it."""

    def end_burst(self) -> None:
        """Flushes, and clears the flag. Nothing is queued again until a new burst has set it."""

    def record(self, event: int, stream: int) -> None:
        """Flushes, and records an event."""

    def wait_for_event(self, event: int) -> None:
        """Ctrl-C interrupts it."""

    def wait(self, stream: int) -> None:
        """Flushes, and returns once the stream is empty. Ctrl-C interrupts it."""

    def discard_graphs(self) -> None:
        """Must come before a module is unloaded, since its kernels' handles will be used again."""

    def refusal(self) -> int:
        """The driver's status if it refused a queued launch, after which no work is taken; or 0."""

    def graph_counts(self) -> tuple[int, int]:
        """How many graphs were built, and how many launches went out in graphs."""

class MemoryKernels:
    """Fills, copies and small reads as kernels, which go out in one graph with the launches around them.

    The methods are those of a `Device`. The mailbox is mapped memory, 64 bytes longer than any read.
    """

    def __init__(self, fill: Launch, copy: Launch, read: Launch, mailbox: int, on_device: int) -> None: ...
    def fill(self, address: int, element: bytes, count: int, stream: int) -> None: ...
    def copy(self, target: int, source: int, nbytes: int, stream: int) -> None: ...
    def read(self, address: int, nbytes: int, stream: int) -> bytearray: ...
