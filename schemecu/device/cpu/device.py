"""The CPU device: the same CUDA-C, compiled by the host's C++ compiler and run on its cores.

Everything happens before the call that asks for it returns, so queues and marks have nothing to do.
"""

from __future__ import annotations

import ctypes
import sys
import time
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from schemecu.device.cpu import compiler, faults, text
from schemecu.device.cpu.arena import Arena, host_memory_bytes
from schemecu.device.cpu.library import Library
from schemecu.device.cpu.native import REQUEST, Ending, KernelRecord, Report, native
from schemecu.device.protocol import Dim3, Function, Limits, Module, Queue
from schemecu.settings import settings
from schemecu.toolchain import probe
from schemecu.toolchain.source import CParameter, Source
from schemecu.values.errors import SchemeError

_STATIC_SHARED_BYTES = 48 * 1024
_ARGUMENT_BYTES = 32764

# Views take the place of memmove, which cannot be given a read-only buffer.
_view = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int)(
    ("PyMemoryView_FromMemory", ctypes.pythonapi)
)
_WRITABLE = 0x200


class CpuDevice:
    kind = "cpu"
    is_attached = False

    def __init__(self) -> None:
        threads = settings.threads
        self.name = f"CPU ({threads} thread{'s' if threads > 1 else ''})"
        self.limits = Limits(processors=threads)
        # The other half is for the host's copies of the same vectors.
        self._arena = Arena(host_memory_bytes() // 2)
        self.memory_bytes = self._arena.capacity
        self.default_queue: Queue = object()
        self._mapped: list[object] = []
        # A process may have only so many mappings, so an image that has no variables is loaded only once.
        self._stateless: weakref.WeakValueDictionary[bytes, Library] = weakref.WeakValueDictionary()
        # What `guard` was told since the last launch: sizes by address.
        self._guards: dict[int, int] = {}

    def attach(self) -> None:
        """Any thread can use this device."""

    def detach(self) -> None:
        """No thread has anything to put back."""

    # Kernels.

    def load(self, source: Source) -> Module:
        careful = settings.check
        build = compiler.plan(source, careful)
        image, compiled = compiler.library(build)
        library = self._stateless.get(image) or Library(image, source.name)
        if not library.variables():
            self._stateless[image] = library
        signatures = probe.read(image, source.entries) if source.probe else {}
        functions = {
            entry: self._function(build, library, index, signatures.get(entry), careful)
            for index, entry in enumerate(source.entries)
        }
        return Module(functions, library.variables, compiled)

    def compilation(self, source: Source) -> Callable[[], bool]:
        build = compiler.plan(source, settings.check)
        return lambda: compiler.library(build)[1]

    def _function(
        self,
        build: compiler.Build,
        library: Library,
        index: int,
        parameters: tuple[CParameter, ...] | None,
        careful: bool,
    ) -> Function:
        entry = build.source.entries[index]
        kernel = KernelRecord(library.entry(index), library.touch_shared)
        threads, runtime = self.limits.processors, native()
        run, lock, pack, address_of = runtime.launch, runtime.lock, REQUEST.pack, ctypes.addressof

        def launch(grid: Dim3, block: Dim3, arguments: bytes, shared_bytes: int, queue: Queue) -> None:
            if not (
                0 < block[0] * block[1] * block[2] <= loaded.max_threads
                and shared_bytes <= loaded.max_shared_bytes
                and len(arguments) <= _ARGUMENT_BYTES
            ):
                raise _over_limit(loaded, block, len(arguments), shared_bytes)
            request = pack(address_of(kernel), *grid, *block, shared_bytes, len(arguments), threads, careful)
            with lock:
                guards, self._guards = self._guards, {}
                if careful:
                    runtime.allow(self._arena.start, self._arena.end, self._arena.allowed_ranges(guards))
                try:
                    address = run(request, arguments)
                except KeyboardInterrupt:
                    _print_output(loaded.name, runtime.report)
                    raise
                if address:
                    report = Report.from_address(address)
                    _print_output(loaded.name, report)
                    if report.ending != Ending.FINISHED:
                        raise faults.fault(loaded.name, report, build, library, guards)

        loaded = Function(
            name=entry,
            launch=launch,
            parameters=parameters,
            max_threads=min(text.launch_bound(build.unit, entry) or 1024, self.limits.threads_per_block),
            max_shared_bytes=self.limits.shared_bytes - _static_shared_bytes(build, library, entry),
            blocks_per_processor=lambda threads, shared_bytes: 1,
        )
        return loaded

    def guard(self, address: int, nbytes: int) -> None:
        """Holds for the next launch."""
        self._guards[address] = nbytes

    def failure(self, error: Exception) -> SchemeError | None:
        """Launches raise finished Scheme errors, which need no translating."""
        return None

    # Memory.

    def allocate(self, nbytes: int) -> int | None:
        return self._arena.allocate(nbytes)

    def free(self, address: int) -> None:
        self._arena.free(address)

    def allocate_mapped(self, nbytes: int) -> tuple[memoryview, int]:
        words = (ctypes.c_longdouble * (nbytes // 16 + 1))()
        self._mapped.append(words)
        address = ctypes.addressof(words)
        return _view(address, nbytes, _WRITABLE), address

    def pin(self, memory: memoryview) -> bool:
        return False

    def unpin(self, memory: memoryview) -> None:
        """Nothing is ever pinned."""

    def upload(self, address: int, memory: memoryview, queue: Queue) -> None:
        if memory.nbytes:
            _view(address, memory.nbytes, _WRITABLE)[:] = memory.cast("B")

    def download(self, memory: memoryview, address: int, queue: Queue) -> None:
        if memory.nbytes:
            memory.cast("B")[:] = _view(address, memory.nbytes, _WRITABLE)

    def read(self, address: int, nbytes: int, queue: Queue) -> bytearray:
        return bytearray(_view(address, nbytes, _WRITABLE))

    def copy(self, target: int, source: int, nbytes: int, queue: Queue) -> None:
        ctypes.memmove(target, source, nbytes)

    def fill(self, address: int, element: bytes, count: int, queue: Queue) -> None:
        total, done = len(element) * count, len(element)
        if total == 0 or len(set(element)) == 1:
            ctypes.memset(address, element[0], total)
            return
        ctypes.memmove(address, element, done)
        while done < total:
            more = min(done, total - done)
            ctypes.memmove(address + done, address, more)
            done += more

    # Order.

    def make_queue(self) -> Queue:
        return object()

    def mark(self, queue: Queue) -> object:
        return object()

    def follow(self, queue: Queue, mark: object) -> None:
        """Every mark is passed as soon as it is made."""

    def stamp(self, queue: Queue) -> object:
        return time.perf_counter()

    def read_stamps(self, stamps: Sequence[Any]) -> list[float]:
        return list(stamps)

    def flush(self) -> None:
        """No launch is ever held back."""

    def admit_foreign_work(self) -> None:
        """Host code cannot reach this device."""

    def wait(self, queue_or_mark: object) -> None:
        """Every queue is always empty."""

    def make_graph(self, steps: Sequence[Callable[[Queue], None]]) -> Callable[[Queue], None]:
        recorded = tuple(steps)

        def replay(queue: Queue) -> None:
            for step in recorded:
                step(queue)

        return replay


def _static_shared_bytes(build: compiler.Build, library: Library, entry: str) -> int:
    """What a kernel declares. More than a GPU allows is an error."""
    if build.pruned and len(build.source.entries) == 1:
        total = sum(library.shared.values())
    else:
        # It is not known which kernel reaches which function, so only a kernel's own variables count.
        by_function: dict[str, int] = {}
        for variable, size in library.shared.items():
            owner = variable.rpartition("::")[0]
            if owner and text.base_name(owner) == text.base_name(entry):
                by_function[owner] = by_function.get(owner, 0) + size
        total = min(by_function.values(), default=0)
    if total > _STATIC_SHARED_BYTES:
        raise SchemeError(
            f"cannot compile {build.source.name}: {entry} uses too much shared data "
            f"({total} bytes of static shared memory, where a GPU allows {_STATIC_SHARED_BYTES})",
            kind="compile",
            hint="declare it `extern __shared__` and give its size as the launch's shared bytes",
        )
    return total


def _over_limit(function: Function, block: Dim3, argument_bytes: int, shared_bytes: int) -> SchemeError:
    if argument_bytes > _ARGUMENT_BYTES:
        wanted = f"{argument_bytes} bytes of arguments, and the most is {_ARGUMENT_BYTES}"
    elif shared_bytes > function.max_shared_bytes:
        wanted = f"{shared_bytes} bytes of shared memory, and the most is {function.max_shared_bytes}"
    else:
        wanted = f"blocks of {block[0] * block[1] * block[2]} threads, and the most is {function.max_threads}"
    return SchemeError(f"{function.name}: the launch has {wanted}")


def _print_output(name: str, report: Report) -> None:
    if report.output_bytes:
        sys.stdout.write(ctypes.string_at(report.output, report.output_bytes).decode(errors="replace"))
        sys.stdout.flush()
    if report.dropped_bytes:
        print(
            f"schemecu: {name} printed too much; {report.dropped_bytes} bytes are left out", file=sys.stderr
        )
