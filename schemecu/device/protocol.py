"""What a device is: a compiler, an allocator and a launcher.

A device knows addresses and bytes. Vectors, pooling, counters and the ordering of streams are the
runtime's, and the same for all devices.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from schemecu.toolchain.source import CParameter, Source
from schemecu.values.errors import SchemeError

Dim3: TypeAlias = tuple[int, int, int]
# A device's own handle on a queue of work. Never None.
Queue: TypeAlias = Any
# launch(grid, block, arguments, shared_bytes, queue), with the arguments laid out as in a C struct.
Launch: TypeAlias = Callable[[Dim3, Dim3, bytes, int, Queue], None]


class DeviceUnavailable(SchemeError):
    """The device cannot be opened. The message says what is missing, and the hint how to get it."""


class BeyondDevice(SchemeError):
    """The device cannot run some code that a GPU can."""


class KernelFault(SchemeError):
    """A kernel failed on a device that stays usable."""


class DeviceLost(SchemeError):
    """A fault has ended this process's use of the device."""


@dataclass(frozen=True)
class Limits:
    """The defaults are an H100's, which the CPU device enforces too."""

    processors: int
    grid: Dim3 = (2**31 - 1, 65535, 65535)
    block: Dim3 = (1024, 1024, 64)
    threads_per_block: int = 1024
    shared_bytes: int = 232448
    # 90 for sm_90, and 0 for the CPU device.
    capability: int = 0
    # Cards of one capability differ in this: an H20 computes in f64 at a fraction of an H100's speed.
    has_fast_f64: bool = True


@dataclass(slots=True, eq=False)
class Function:
    """A loaded kernel. `parameters` is None unless its source asked for the probe.

    `max_threads` bounds its blocks. `max_shared_bytes` is the dynamic shared memory that it can be given,
    beside what it declares. `blocks_per_processor(threads, shared_bytes)` says how many blocks fit on one
    of `Limits.processors` at once.
    """

    name: str
    launch: Launch
    parameters: tuple[CParameter, ...] | None
    max_threads: int
    max_shared_bytes: int
    blocks_per_processor: Callable[[int, int], int]
    # The `History` of its module's variables, if that has any. Launches that share them keep their order, as
    # if each wrote them.
    globals_history: Any = None
    # The files and lines of the user's code that it was made from.
    lines: frozenset[tuple[str, int]] = frozenset()
    # Whether it only computes vectors, so that nobody can tell when it is launched: see `backlog`.
    may_be_postponed: bool = False


@dataclass(frozen=True)
class Module:
    """A loaded source, kept loaded by its functions.

    `variables` gives the device address and size of each `__device__` and `__constant__` variable, by
    its qualified C++ name. `compiled` is false if the cache had the binary.
    """

    functions: dict[str, Function]
    variables: Callable[[], dict[str, tuple[int, int]]]
    compiled: bool


class Device(Protocol):
    """Work given to one queue runs in order. A method that takes a queue may return before it is done."""

    kind: str
    name: str
    limits: Limits
    memory_bytes: int
    default_queue: Queue
    is_attached: bool

    def attach(self) -> None:
        """Makes the device usable from this thread, as it is from the thread that opened it."""

    def detach(self) -> None:
        """Leaves the thread as it was before, so that another may attach."""

    def load(self, source: Source) -> Module: ...

    def compilation(self, source: Source) -> Callable[[], bool]:
        """Work for any thread, which puts the source's binary in the cache and says if it compiled."""

    def allocate(self, nbytes: int) -> int | None:
        """The address of new memory, aligned to 256 bytes; None if there is no room."""

    def free(self, address: int) -> None:
        """Gives memory back, once the work queued so far is done."""

    def allocate_mapped(self, nbytes: int) -> tuple[memoryview, int]:
        """Zeroed host memory that kernels can reach, and its device address. It is never freed."""

    def pin(self, memory: memoryview) -> bool:
        """Tries to lock host memory, after which copies to and from it are fast and do not block."""

    def unpin(self, memory: memoryview) -> None: ...

    def upload(self, address: int, memory: memoryview, queue: Queue) -> None:
        """Pinned memory is read when the queue gets there, and other memory before this returns."""

    def download(self, memory: memoryview, address: int, queue: Queue) -> None:
        """The memory is written by the time that a wait for the queue, or for a later mark, returns."""

    def read(self, address: int, nbytes: int, queue: Queue) -> bytearray:
        """A download and a wait for the queue, in one step."""

    def copy(self, target: int, source: int, nbytes: int, queue: Queue) -> None:
        """Copies between ranges that do not overlap."""

    def fill(self, address: int, element: bytes, count: int, queue: Queue) -> None:
        """Repeats an element of 1, 2, 4 or 8 bytes."""

    def make_queue(self) -> Queue: ...

    def mark(self, queue: Queue) -> object:
        """A mark that is passed once the work now in the queue is done."""

    def follow(self, queue: Queue, mark: object) -> None:
        """Holds later work in the queue back until the mark is passed."""

    def stamp(self, queue: Queue) -> object:
        """Like a mark, for `read_stamps`."""

    def read_stamps(self, stamps: Sequence[Any]) -> list[float]:
        """Waits, and gives the `time.perf_counter` at which each was passed. A stamp is read only once."""

    def flush(self) -> None:
        """Starts any launches that are being held back, so that other libraries' work comes after them."""

    def admit_foreign_work(self) -> None:
        """Flushes before host code that calls CUDA itself. The next wait covers the default streams too."""

    def wait(self, queue_or_mark: object) -> None:
        """Returns when the queue is empty or the mark is passed. Ctrl-C interrupts it."""

    def make_graph(self, steps: Sequence[Callable[[Queue], None]]) -> Callable[[Queue], None]:
        """One call that queues all the launches, copies and fills that the steps would."""

    def guard(self, address: int, nbytes: int) -> None:
        """For careful runs: of the allocation around `address`, kernels may touch these bytes alone."""

    def failure(self, error: Exception) -> SchemeError | None:
        """The Scheme error for what a `Function.launch` raised; None if it is not the device's."""
