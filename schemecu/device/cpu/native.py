"""The Python side of the runtime library in cuda_kernels/cpu/runtime/."""

from __future__ import annotations

import ctypes
import enum
import functools
import os
import struct
import threading
from collections.abc import Sequence

from schemecu.toolchain import headers, host
from schemecu.toolchain.shipped import CUDA_KERNELS

FOLDER = os.path.join(CUDA_KERNELS, "cpu")
# The portable way of switching fibers is a longjmp to another stack, which a fortified build refuses.
_OPTIONS = ("-std=c++17", "-O2", "-w", "-fvisibility=hidden", "-fno-exceptions", "-U_FORTIFY_SOURCE")
_LIBRARIES = ("-pthread", "-lm", "-Wl,--no-as-needed,-z,now", "-lgcc_s")

# The next four mirror runtime/state.h.
REQUEST = struct.Struct("@P10I")


class Ending(enum.IntEnum):
    FINISHED = 0
    INTERRUPTED = enum.auto()
    BAD_ADDRESS = enum.auto()
    MISALIGNED = enum.auto()
    STACK_OVERFLOW = enum.auto()
    DIVISION = enum.auto()
    TRAP = enum.auto()
    ABORTED = enum.auto()
    BAD_FREE = enum.auto()
    ASSERTION = enum.auto()
    BARRIER_DEADLOCK = enum.auto()
    WARP_DEADLOCK = enum.auto()
    OUTSIDE_MASK = enum.auto()
    BAD_READ = enum.auto()
    BAD_WRITE = enum.auto()
    SHARED_READ = enum.auto()
    SHARED_WRITE = enum.auto()
    BAD_INDEX = enum.auto()
    BAD_CAST = enum.auto()
    NO_MEMORY = enum.auto()


class KernelRecord(ctypes.Structure):
    _fields_ = (
        ("run_threads", ctypes.c_void_p),
        ("touch_shared", ctypes.c_void_p),
        ("block_nanoseconds", ctypes.c_uint64),
    )


class Report(ctypes.Structure):
    _fields_ = (
        ("ending", ctypes.c_uint32),
        ("block", ctypes.c_uint32 * 3),
        ("thread", ctypes.c_uint32 * 3),
        ("line", ctypes.c_uint32),
        ("instruction", ctypes.c_size_t),
        ("address", ctypes.c_int64),
        ("size", ctypes.c_uint64),
        ("text", ctypes.c_char_p),
        ("file", ctypes.c_char_p),
        ("output", ctypes.c_void_p),
        ("output_bytes", ctypes.c_uint64),
        ("dropped_bytes", ctypes.c_uint64),
    )


def _open(file: str, options: Sequence[str], link: Sequence[str]) -> ctypes.CDLL:
    text = headers.include_directive(os.path.join(FOLDER, "runtime", file)) + "\n"
    built = host.build_library("the CPU device's runtime", text, "c++", options, link)
    # Kernels are linked against nothing, which is quicker, and find these symbols when they are loaded.
    return ctypes.CDLL(built.path, os.RTLD_GLOBAL | os.RTLD_NOW)


class Native:
    """Hold `lock` from `allow` or `launch` until the report has been read."""

    def __init__(self) -> None:
        _open("dynamic_shared.cpp", (), ("-nostdlib",))
        self._library = library = _open("runtime.cpp", _OPTIONS, _LIBRARIES)
        self.lock = threading.RLock()
        # launch(request, arguments) gives the address of a Report, or None if there is nothing to tell.
        self.launch = library.schemecu_launch
        self.launch.restype = ctypes.c_void_p
        # The last launch's, for when an exception takes the place of that result.
        library.schemecu_report.restype = ctypes.POINTER(Report)
        self.report: Report = library.schemecu_report().contents
        library.schemecu_demangle.restype = ctypes.c_char_p
        library.schemecu_has_avx2.restype = ctypes.c_bool
        library.schemecu_allow.argtypes = (ctypes.c_size_t, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_size_t)
        self.has_avx2 = bool(library.schemecu_has_avx2())
        self._allowed = b""

    def allow(self, start: int, end: int, ranges: Sequence[tuple[int, int]]) -> None:
        """Between `start` and `end`, careful kernels may touch these sorted ranges alone."""
        self._allowed = struct.pack(f"@{2 * len(ranges)}P", *(bound for each in ranges for bound in each))
        self._library.schemecu_allow(start, end, self._allowed, len(ranges))

    def demangle(self, symbol: str) -> str:
        if not symbol.startswith("_Z"):
            return symbol
        name: bytes = self._library.schemecu_demangle(symbol.encode())
        return name.decode(errors="replace")


@functools.cache
def native() -> Native:
    """The library, built first if the cache lacks it. There is one in a process, as there are signals."""
    return Native()
