"""The GPU. PyCUDA holds the primary context, its streams and events, and allocates and copies.

Pinning in place and graphs come from cuda-bindings, on the same context and streams.
"""

from __future__ import annotations

import atexit
import ctypes
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import pycuda.driver as pycuda
from cuda.bindings import driver

from schemecu.device.cuda.loader import Loader
from schemecu.device.cuda.staging import Staging
from schemecu.device.cuda.status import DriverError, checked
from schemecu.device.protocol import DeviceUnavailable, Limits, Module, Queue
from schemecu.toolchain.cuda import compile_cubin
from schemecu.toolchain.source import Source
from schemecu.values.errors import SchemeError

# Up to this size, pageable memory is copied without waiting.
_SMALL_BYTES = 1 << 16
_STAGING_BYTES = 1 << 20
# A copy of pageable memory cannot be interrupted, so a large one goes in parts.
_PAGEABLE_PART_BYTES = 1 << 29
# A wait spins for this many looks, about a tenth of a second, and then sleeps between them.
_SPINS = 100_000
_FILLS = {1: pycuda.memset_d8_async, 2: pycuda.memset_d16_async, 4: pycuda.memset_d32_async}


_DRIVER_ERRORS = (pycuda.Error, DriverError)


def _address_of(memory: memoryview) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


class _Queue(int):
    """A stream's handle, which is what a launch needs, with the PyCUDA stream that copies need."""

    stream: Any
    handle: int
    is_done: Callable[[], bool]


def _new_queue(flags: int) -> _Queue:
    stream = pycuda.Stream(flags)
    queue = _Queue(stream.handle)
    queue.stream, queue.handle, queue.is_done = stream, stream.handle, stream.is_done
    return queue


def _show_printed(queue: _Queue) -> None:
    """The driver passes on what kernels printed only in a wait of its own, and then to C's buffer."""
    if sys.stdout:
        sys.stdout.flush()
    queue.stream.synchronize()
    ctypes.pythonapi.fflush(None)


class _Mark:
    """Lends an event, since PyCUDA can destroy one only on the thread that made the context."""

    __slots__ = ("_spares", "downloads", "event", "is_done", "queue")

    def __init__(self, spares: list[Any], queue: Queue, downloads: int) -> None:
        self._spares = spares
        self.queue = queue
        self.downloads = downloads
        self.event = spares.pop() if spares else pycuda.Event(pycuda.event_flags.DISABLE_TIMING)
        self.is_done = self.event.query

    def __del__(self) -> None:
        if hasattr(self, "event"):
            self._spares.append(self.event)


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
        )
        self._loader = Loader(self.limits.shared_bytes)
        self._kernels_print = False
        self._held: list[Any] = []
        self._allocations: dict[int, Any] = {}
        self._pinned: set[int] = set()
        self._spare_events: list[Any] = []
        self._dead_graphs: list[Any] = []
        self.default_queue = self.make_queue()
        self._capture_queue = _new_queue(int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING))
        self._staging = Staging(self.allocate_mapped(_STAGING_BYTES)[0])
        self._handshake = checked(driver.cuEventCreate(driver.CUevent_flags.CU_EVENT_DISABLE_TIMING))

    def attach(self) -> None:
        if not self.is_attached and os.getpid() == self._process:
            self.context.push()
            self.is_attached, self._thread = True, threading.get_ident()

    def detach(self) -> None:
        if self.is_attached and self._thread == threading.get_ident():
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
            return self._on_fault(driver.cuGetErrorString(status)[1].decode())
        return SchemeError(f"CUDA refused a request: {error}")

    def load(self, source: Source) -> Module:
        cubin = compile_cubin(source, self.architecture)
        self._kernels_print |= b"vprintf" in cubin.image
        try:
            return self._loader.load(cubin)
        except _DRIVER_ERRORS as error:
            raise self._failure(error) from None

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
        try:
            pycuda.Context.synchronize()
        except _DRIVER_ERRORS as error:
            raise self._failure(error) from None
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
        self._held.append(memory)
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
        try:
            if id(memory.obj) in self._pinned or memory.nbytes <= _SMALL_BYTES:
                pycuda.memcpy_htod_async(address, memory, queue.stream)
                return
            self.wait(queue)
            for start in range(0, memory.nbytes, _PAGEABLE_PART_BYTES):
                part = memory.cast("B")[start : start + _PAGEABLE_PART_BYTES]
                pycuda.memcpy_htod_async(address + start, part, queue.stream)
        except _DRIVER_ERRORS as error:
            raise self._failure(error) from None

    def download(self, memory: memoryview, address: int, queue: Queue) -> None:
        try:
            if id(memory.obj) in self._pinned:
                pycuda.memcpy_dtoh_async(memory, address, queue.stream)
            elif memory.nbytes <= _SMALL_BYTES:
                while (place := self._staging.reserve(memory, queue)) is None:
                    self.wait(self._staging.pending[0][1])
                pycuda.memcpy_dtoh_async(place, address, queue.stream)
            else:
                self.wait(queue)
                for start in range(0, memory.nbytes, _PAGEABLE_PART_BYTES):
                    part = memory.cast("B")[start : start + _PAGEABLE_PART_BYTES]
                    pycuda.memcpy_dtoh_async(part, address + start, queue.stream)
        except _DRIVER_ERRORS as error:
            raise self._failure(error) from None

    def copy(self, target: int, source: int, nbytes: int, queue: Queue) -> None:
        try:
            pycuda.memcpy_dtod_async(target, source, nbytes, queue.stream)
        except _DRIVER_ERRORS as error:
            raise self._failure(error) from None

    def fill(self, address: int, element: bytes, count: int, queue: Queue) -> None:
        if len(element) == 8 and element[:4] == element[4:]:
            element, count = element[:4], 2 * count
        try:
            if len(element) < 8:
                _FILLS[len(element)](address, int.from_bytes(element, "little"), count, queue.stream)
                return
            # CUDA has no 8-byte fill: set the first element, and double what is set.
            pycuda.memcpy_htod_async(address, element, queue.stream)
            done = 1
            while done < count:
                step = min(done, count - done)
                pycuda.memcpy_dtod_async(address + 8 * done, address, 8 * step, queue.stream)
                done += step
        except _DRIVER_ERRORS as error:
            raise self._failure(error) from None

    # Queues.

    def make_queue(self) -> Queue:
        """A blocking stream, so that libraries that use CUDA's default stream stay in order with it."""
        try:
            self._held.append(_new_queue(0))
        except _DRIVER_ERRORS as error:
            raise self._failure(error) from None
        return self._held[-1]

    def mark(self, queue: Queue) -> object:
        try:
            mark = _Mark(self._spare_events, queue, self._staging.count)
            mark.event.record(queue.stream)
        except _DRIVER_ERRORS as error:
            raise self._failure(error) from None
        return mark

    def follow(self, queue: Queue, mark: Any) -> None:
        try:
            queue.stream.wait_for_event(mark.event)
        except _DRIVER_ERRORS as error:
            raise self._failure(error) from None

    def order_streams(self, earlier: int, later: int) -> None:
        """Like `mark` and `follow`, for stream handles, which may be another library's."""
        try:
            checked(driver.cuEventRecord(self._handshake, earlier))
            checked(driver.cuStreamWaitEvent(later, self._handshake, 0))
        except _DRIVER_ERRORS as error:
            raise self._failure(error) from None

    def wait(self, queue_or_mark: Any) -> None:
        """Polls, because the driver's own wait would keep Ctrl-C out."""
        is_done = queue_or_mark.is_done
        try:
            looks = 0
            while not is_done():
                looks += 1
                if looks > _SPINS:
                    time.sleep(1e-4)
            is_queue = type(queue_or_mark) is _Queue
            if self._staging.pending and is_queue:
                self._staging.deliver(queue_or_mark, self._staging.count)
            elif self._staging.pending:
                self._staging.deliver(queue_or_mark.queue, queue_or_mark.downloads)
            if self._kernels_print and is_queue:
                _show_printed(queue_or_mark)
        except _DRIVER_ERRORS as error:
            raise self._failure(error) from None

    def make_graph(self, steps: Sequence[Callable[[Queue], None]]) -> Callable[[Queue], None]:
        while self._dead_graphs:
            driver.cuGraphExecDestroy(self._dead_graphs.pop())
        capture = self._capture_queue
        try:
            relaxed = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
            checked(driver.cuStreamBeginCapture(capture.handle, relaxed))
            try:
                for step in steps:
                    step(capture)
            finally:
                ended = driver.cuStreamEndCapture(capture.handle)
            graph = checked(ended)
            executable = checked(driver.cuGraphInstantiate(graph, 0))
            driver.cuGraphDestroy(graph)
        except _DRIVER_ERRORS as error:
            raise self._failure(error) from None

        def run(queue: Queue) -> None:
            try:
                checked(driver.cuGraphLaunch(executable, queue.handle))
            except _DRIVER_ERRORS as error:
                raise self._failure(error) from None

        weakref.finalize(run, self._dead_graphs.append, executable)
        return run
