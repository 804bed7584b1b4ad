"""The GPU. PyCUDA holds the primary context, its streams and events, and allocates and copies.

Pinning in place and recorded graphs come from cuda-bindings, on the same context and streams. Kernels
go through the launch queue.
"""

from __future__ import annotations

import atexit
import ctypes
import os
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import pycuda.driver as pycuda
from cuda.bindings import driver

from schemecu.device.cuda.loader import Loader
from schemecu.device.cuda.staging import Staging
from schemecu.device.cuda.stamps import Stamps
from schemecu.device.cuda.status import DriverError, checked
from schemecu.device.launch_queue import MEMORY_SOURCE, open_launch_queue
from schemecu.device.native import MemoryKernels
from schemecu.device.protocol import DeviceUnavailable, Limits, Module, Queue
from schemecu.toolchain.background import background
from schemecu.toolchain.cuda import compile_cubin
from schemecu.toolchain.source import Source
from schemecu.values.errors import SchemeError

# Up to this size, pageable memory is copied without waiting.
_SMALL_BYTES = 1 << 16
_STAGING_BYTES = 1 << 20
# A copy of pageable memory cannot be interrupted, so a large one goes in parts.
_PAGEABLE_PART_BYTES = 1 << 29
# Up to these sizes a copy on the device, and a read, is a kernel, which can be part of a graph.
_KERNEL_COPY_BYTES = 1 << 24
_KERNEL_READ_BYTES = 1 << 12
_DEFAULT_STREAMS = (driver.CU_STREAM_LEGACY, driver.CU_STREAM_PER_THREAD)
_DRIVER_ERRORS = (pycuda.Error, DriverError)


def _address_of(memory: memoryview) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


class _Queue(int):
    """A stream's handle, which is what a launch needs, with the PyCUDA stream that copies need."""

    stream: Any
    handle: int


def _new_queue(flags: int) -> _Queue:
    stream = pycuda.Stream(flags)
    queue = _Queue(stream.handle)
    queue.stream, queue.handle = stream, stream.handle
    return queue


def _show_printed(queue: _Queue) -> None:
    """The driver passes on what kernels printed only in a wait of its own, and then to C's buffer."""
    if sys.stdout:
        sys.stdout.flush()
    queue.stream.synchronize()
    ctypes.pythonapi.fflush(None)


class _Mark:
    """Lends an event, since making one costs more than recording it."""

    __slots__ = ("_spares", "downloads", "event", "queue")

    def __init__(self, spares: list[int], queue: Queue, downloads: int) -> None:
        self._spares = spares
        self.queue = queue
        self.downloads = downloads
        self.event = spares.pop() if spares else _new_event()

    def __del__(self) -> None:
        if hasattr(self, "event"):
            self._spares.append(self.event)


def _new_event() -> int:
    return int(checked(driver.cuEventCreate(driver.CUevent_flags.CU_EVENT_DISABLE_TIMING)))


class CudaDevice:
    """`on_fault` is told the cause of a fault, and gives the error to raise."""

    kind = "cuda"

    def __init__(self, ordinal: int, on_fault: Callable[[str], SchemeError]) -> None:
        self.ordinal = ordinal
        self._on_fault = on_fault
        self._process = os.getpid()
        try:
            pycuda.init()
            gpu = pycuda.Device(ordinal)
            self.context = gpu.retain_primary_context()
            self.is_attached = False
            self.attach()
        except pycuda.Error as error:
            raise DeviceUnavailable(
                f"GPU cuda:{ordinal} cannot be opened: {error}",
                hint="see whether nvidia-smi shows it as full",
            ) from None
        # PyCUDA aborts a process that ends with a context pushed, and a forked child cannot pop one.
        atexit.register(self.detach)
        os.register_at_fork(before=self._before_fork, after_in_parent=self._after_fork)
        # PyCUDA's destructors complain after a fault or a fork, and the driver frees everything when the
        # process ends. So the device, and all that it holds, is never destroyed.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))

        self.name: str = gpu.name()
        self.memory_bytes: int = gpu.total_memory()
        self.architecture = "sm_{}{}".format(*gpu.compute_capability())

        def attribute(name: str) -> int:
            code = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
            return int(checked(driver.cuDeviceGetAttribute(code, driver.CUdevice(ordinal))))

        self.limits = Limits(
            processors=attribute("MULTIPROCESSOR_COUNT"),
            shared_bytes=attribute("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"),
            capability=int(self.architecture.removeprefix("sm_")),
            has_fast_f64=attribute("SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO") <= 2,
        )
        self._launches = open_launch_queue(ctypes.CDLL("libcuda.so.1"), self.context.handle, DriverError)
        self._loader = Loader(self._launches, self.limits.shared_bytes)
        self._kernels_print = self._has_foreign_work = False
        self._queues: list[_Queue] = []
        self._mapped: list[memoryview] = []
        self._allocations: dict[int, Any] = {}
        self._pinned: set[int] = set()
        self._spare_events: list[int] = []
        self._dead_graphs: list[Any] = []
        self.default_queue = self.make_queue()
        self._capture_queue = _new_queue(int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING))
        self._staging = Staging(*self.allocate_mapped(_STAGING_BYTES))
        self._handshake = _new_event()
        self._stamps = Stamps(self._launches, self._capture_queue)

    def attach(self) -> None:
        if not self.is_attached and os.getpid() == self._process:
            self.context.push()
            self.is_attached, self._thread = True, threading.get_ident()

    def detach(self) -> None:
        if self.is_attached and self._thread == threading.get_ident():
            try:
                # A refusal stays, for the next use of the device to report.
                with suppress(DriverError):
                    self._launches.flush()
            finally:
                self.is_attached = False
                pycuda.Context.pop()

    def _before_fork(self) -> None:
        self._attach_after_fork = self.is_attached
        self.detach()

    def _after_fork(self) -> None:
        if self._attach_after_fork:
            self.attach()

    def failure(self, error: Exception) -> SchemeError | None:
        return self._failure(error) if isinstance(error, _DRIVER_ERRORS) else None

    def _failure(self, error: Exception) -> SchemeError:
        # After a fault, every call answers with the fault's own status.
        [status] = driver.cuStreamQuery(self._capture_queue.handle)
        if status not in (driver.CUresult.CUDA_SUCCESS, driver.CUresult.CUDA_ERROR_NOT_READY):
            return self._on_fault(str(DriverError(status)))
        if refusal := self._launches.refusal():
            # Its call has returned, and later ones have counted on its work.
            return self._on_fault(f"the driver refused a launch: {DriverError(refusal)}")
        return SchemeError(f"CUDA refused a request: {error}")

    def load(self, source: Source) -> Module:
        cubin = compile_cubin(source, self.architecture)
        self._kernels_print |= b"vprintf" in cubin.image
        try:
            if self._loader.dead:
                self._wait_for_all()
                self._loader.unload_dead()
            return self._loader.load(cubin)
        except _DRIVER_ERRORS as error:
            raise self._failure(error) from None

    def compilation(self, source: Source) -> Callable[[], bool]:
        return lambda: compile_cubin(source, self.architecture).compiled

    @cached_property
    def _memory_kernels(self) -> MemoryKernels:
        background().finish(MEMORY_SOURCE)
        fill, copy, read = (each.launch for each in self.load(MEMORY_SOURCE).functions.values())
        mailbox, address = self.allocate_mapped(2 * _KERNEL_READ_BYTES)
        return MemoryKernels(fill, copy, read, _address_of(mailbox), address)

    # Memory.

    def allocate(self, nbytes: int) -> int | None:
        try:
            allocation = pycuda.mem_alloc(nbytes)
        except pycuda.MemoryError:
            return None
        except _DRIVER_ERRORS as error:
            raise self._failure(error) from None
        self._allocations[int(allocation)] = allocation
        return int(allocation)

    def free(self, address: int) -> None:
        self._after_launches(pycuda.Context.synchronize)
        self._allocations.pop(address).free()

    def allocate_mapped(self, nbytes: int) -> tuple[memoryview, int]:
        try:
            host = int(checked(driver.cuMemHostAlloc(nbytes, driver.CU_MEMHOSTALLOC_DEVICEMAP)))
            address = int(checked(driver.cuMemHostGetDevicePointer(host, 0)))
        except _DRIVER_ERRORS as error:
            raise self._failure(error) from None
        ctypes.memset(host, 0, nbytes)
        memory = memoryview((ctypes.c_ubyte * nbytes).from_address(host)).cast("B")
        self._pinned.add(id(memory.obj))
        self._mapped.append(memory)
        return memory, address

    def pin(self, memory: memoryview) -> bool:
        [status] = driver.cuMemHostRegister(_address_of(memory), memory.nbytes, 0)
        if not status:
            self._pinned.add(id(memory.obj))
        return not status

    def unpin(self, memory: memoryview) -> None:
        self._pinned.discard(id(memory.obj))
        driver.cuMemHostUnregister(_address_of(memory))

    def guard(self, address: int, nbytes: int) -> None:
        """A GPU cannot watch reads; the runtime's guard zones find the writes."""

    # Copies.

    def upload(self, address: int, memory: memoryview, queue: Queue) -> None:
        if id(memory.obj) in self._pinned or memory.nbytes <= _SMALL_BYTES:
            self._after_launches(pycuda.memcpy_htod_async, address, memory, queue.stream)
            return
        self.wait(queue)
        for start in range(0, memory.nbytes, _PAGEABLE_PART_BYTES):
            part = memory.cast("B")[start : start + _PAGEABLE_PART_BYTES]
            self._after_launches(pycuda.memcpy_htod_async, address + start, part, queue.stream)

    def download(self, memory: memoryview, address: int, queue: Queue) -> None:
        if id(memory.obj) in self._pinned:
            self._after_launches(pycuda.memcpy_dtoh_async, memory, address, queue.stream)
        elif memory.nbytes <= _SMALL_BYTES:
            self._download_small(memory, address, queue)
        else:
            self.wait(queue)
            for start in range(0, memory.nbytes, _PAGEABLE_PART_BYTES):
                part = memory.cast("B")[start : start + _PAGEABLE_PART_BYTES]
                self._after_launches(pycuda.memcpy_dtoh_async, part, address + start, queue.stream)

    def _download_small(self, memory: memoryview, address: int, queue: Queue) -> None:
        """A kernel that writes host memory follows another kernel sooner than the copy engine does."""
        staging = self._staging
        while (place := staging.reserve(memory.nbytes)) is None:
            self.wait(staging.pending[0][1])
        self.copy(staging.address + place, address, memory.nbytes, queue)
        staging.expect(memory, place, queue)

    def read(self, address: int, nbytes: int, queue: Queue) -> bytearray:
        if nbytes > _KERNEL_READ_BYTES:
            self.download(memoryview(contents := bytearray(nbytes)), address, queue)
            self.wait(queue)
            return contents
        try:
            contents = self._memory_kernels.read(address, nbytes, queue)
        except DriverError as error:
            raise self._failure(error) from None
        if self._staging.pending or self._kernels_print or self._has_foreign_work:
            self.wait(queue)
        return contents

    def copy(self, target: int, source: int, nbytes: int, queue: Queue) -> None:
        if nbytes > _KERNEL_COPY_BYTES:
            self._after_launches(pycuda.memcpy_dtod_async, target, source, nbytes, queue.stream)
            return
        try:
            self._memory_kernels.copy(target, source, nbytes, queue)
        except DriverError as error:
            raise self._failure(error) from None

    def fill(self, address: int, element: bytes, count: int, queue: Queue) -> None:
        try:
            self._memory_kernels.fill(address, element, count, queue)
        except DriverError as error:
            raise self._failure(error) from None

    # Queues.

    def _after_launches(self, request: Callable[..., Any], *arguments: Any) -> None:
        """Whatever gives the driver work, other than a launch, must come this way."""
        try:
            self._launches.flush()
            request(*arguments)
        except _DRIVER_ERRORS as error:
            raise self._failure(error) from None

    def flush(self) -> None:
        try:
            self._launches.end_burst()
        except DriverError as error:
            raise self._failure(error) from None

    def admit_foreign_work(self) -> None:
        self.flush()
        self._has_foreign_work = True

    def make_queue(self) -> Queue:
        """A blocking stream, so that libraries that use CUDA's default stream stay in order with it."""
        try:
            self._queues.append(_new_queue(0))
        except _DRIVER_ERRORS as error:
            raise self._failure(error) from None
        return self._queues[-1]

    def mark(self, queue: Queue) -> object:
        try:
            mark = _Mark(self._spare_events, queue, self._staging.count)
            self._launches.record(mark.event, queue)
        except DriverError as error:
            raise self._failure(error) from None
        return mark

    def follow(self, queue: Queue, mark: Any) -> None:
        self._after_launches(lambda: checked(driver.cuStreamWaitEvent(queue.handle, mark.event, 0)))

    def stamp(self, queue: Queue) -> object:
        try:
            return self._stamps.make(queue)
        except DriverError as error:
            raise self._failure(error) from None

    def read_stamps(self, stamps: Sequence[Any]) -> list[float]:
        try:
            return self._stamps.read(stamps)
        except DriverError as error:
            raise self._failure(error) from None

    def order_streams(self, earlier: int, later: int) -> None:
        """Like `mark` and `follow`, for stream handles, which may be another library's."""
        self._after_launches(lambda: checked(driver.cuEventRecord(self._handshake, earlier)))
        self._after_launches(lambda: checked(driver.cuStreamWaitEvent(later, self._handshake, 0)))

    def wait(self, queue_or_mark: Any) -> None:
        staging = self._staging
        try:
            if type(queue_or_mark) is _Mark:
                self._launches.wait_for_event(queue_or_mark.event)
                staging.deliver(queue_or_mark.queue, queue_or_mark.downloads)
                return
            self._launches.wait(queue_or_mark)
            if self._has_foreign_work:
                for stream in _DEFAULT_STREAMS:
                    self._launches.wait(stream)
                self._has_foreign_work = False
            if staging.pending:
                staging.deliver(queue_or_mark, staging.count)
            if self._kernels_print:
                _show_printed(queue_or_mark)
        except _DRIVER_ERRORS as error:
            raise self._failure(error) from None

    def _wait_for_all(self) -> None:
        for queue in self._queues:
            self.wait(queue)

    def make_graph(self, steps: Sequence[Callable[[Queue], None]]) -> Callable[[Queue], None]:
        while self._dead_graphs:
            driver.cuGraphExecDestroy(self._dead_graphs.pop())
        self.flush()
        # Nothing may be loaded during a capture, and no launch may be queued.
        capture, launches, _ = self._capture_queue, self._launches, self._memory_kernels
        was_enabled = launches.is_enabled
        try:
            relaxed = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
            checked(driver.cuStreamBeginCapture(capture.handle, relaxed))
            try:
                launches.is_enabled = False
                for step in steps:
                    step(capture)
            finally:
                launches.is_enabled = was_enabled
                ended = driver.cuStreamEndCapture(capture.handle)
            graph = checked(ended)
            executable = checked(driver.cuGraphInstantiate(graph, 0))
            driver.cuGraphDestroy(graph)
        except _DRIVER_ERRORS as error:
            raise self._failure(error) from None

        def run(queue: Queue) -> None:
            self._after_launches(lambda: checked(driver.cuGraphLaunch(executable, queue.handle)))

        weakref.finalize(run, self._dead_graphs.append, executable)
        return run
