"""The device's memory: one reserved stretch of address space, far from everything that the host owns.

So a kernel that runs off a buffer meets other device memory or a fault, as on a GPU, and never Python's heap.
"""

from __future__ import annotations

import bisect
import ctypes
import mmap
import os

from schemecu.device.protocol import DeviceUnavailable

ALIGNMENT = 256
# No 32-bit index into 16-byte elements reaches across this.
_MARGIN = 1 << 36
_STEP = 1 << 21
_MAP_NORESERVE = 0x4000
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")

_libc = ctypes.CDLL(None)
_libc.mmap.restype = ctypes.c_ssize_t
_libc.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long)
_libc.mprotect.argtypes = _libc.madvise.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)


def host_memory_bytes() -> int:
    """The machine's memory, or the container's share of it."""
    limits = [os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE]
    for path in _CGROUP_LIMITS:
        try:
            with open(path) as file:
                limits.append(int(file.read()))
        except (OSError, ValueError):
            continue
    return min(limits)


def _round_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit


def _reserve(nbytes: int) -> int:
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE
    return int(_libc.mmap(None, nbytes, 0, flags, -1, 0))


class Arena:
    """A first-fit allocator. `start` and `end` include the margins, and `sizes` has every allocation."""

    def __init__(self, capacity: int) -> None:
        # Twice the room makes up for holes. Under `ulimit -v`, less of everything has to do.
        span, margin = 2 * _round_up(capacity, _STEP), _MARGIN
        while (start := _reserve(span + 2 * margin)) == -1:
            if span <= _STEP:
                raise DeviceUnavailable(
                    "the CPU device cannot reserve any memory", hint="raise the limit that `ulimit -v` shows"
                )
            span, margin = _round_up(span // 2 if margin == _STEP else span, _STEP), _STEP
        self.start, self.end = start, start + span + 2 * margin
        self.capacity = min(capacity, span // 2)
        self.sizes: dict[int, int] = {}
        self._used = 0
        self._open_end = first = _round_up(start + margin // 2, _STEP)
        self._holes = [(first, first + span)]

    def allocate(self, nbytes: int) -> int | None:
        size = _round_up(max(nbytes, 1), ALIGNMENT)
        index = next((index for index, (low, high) in enumerate(self._holes) if high - low >= size), None)
        if index is None or self._used + size > self.capacity:
            return None
        address, end = self._holes[index]
        if not self._open_up_to(address + size):
            return None
        self._holes[index : index + 1] = [(address + size, end)] if address + size < end else []
        self.sizes[address] = size
        self._used += size
        return address

    def _open_up_to(self, end: int) -> bool:
        if end > self._open_end:
            more = _round_up(end - self._open_end, _STEP)
            if _libc.mprotect(self._open_end, more, mmap.PROT_READ | mmap.PROT_WRITE):
                return False
            # Small programs keep small pages, which are quicker to clear.
            if more > _STEP:
                _libc.madvise(self._open_end, more, mmap.MADV_HUGEPAGE)
            self._open_end += more
        return True

    def free(self, address: int) -> None:
        size = self.sizes.pop(address)
        self._used -= size
        low, high = address, address + size
        first_page = _round_up(low, mmap.PAGESIZE)
        if (whole_pages := high - high % mmap.PAGESIZE - first_page) > 0:
            _libc.madvise(first_page, whole_pages, mmap.MADV_DONTNEED)
        before = after = bisect.bisect(self._holes, (low, high))
        if after < len(self._holes) and self._holes[after][0] == high:
            high, after = self._holes[after][1], after + 1
        if before and self._holes[before - 1][1] == low:
            low, before = self._holes[before - 1][0], before - 1
        self._holes[before:after] = [(low, high)]

    def allowed_ranges(self, guards: dict[int, int]) -> list[tuple[int, int]]:
        """All allocations in order, each narrowed to the guards (address to size) that lie in it."""
        starts = sorted(self.sizes)
        guarded = {starts[bisect.bisect(starts, address) - 1] for address in guards if starts}
        whole = [(start, start + self.sizes[start]) for start in starts if start not in guarded]
        return sorted(whole + [(address, address + nbytes) for address, nbytes in guards.items()])
