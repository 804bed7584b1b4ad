"""The CPU device's allocator."""

import ctypes
import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from schemecu.device.cpu.arena import Arena

CAPACITY = 8 << 20


def test_allocations_never_overlap_and_all_room_comes_back():
    arena = Arena(CAPACITY)

    @settings(max_examples=50)
    @given(st.lists(st.tuples(st.integers(0, 200000), st.booleans()), max_size=30))
    def check(steps):
        live = []
        for nbytes, free_one in steps:
            address = arena.allocate(nbytes)
            assert address % 256 == 0
            ctypes.memset(address, nbytes % 251, nbytes)
            live.append((address, nbytes))
            if free_one:
                arena.free(live.pop(nbytes % len(live))[0])
        assert all(a + size <= b for (a, size), (b, _) in itertools.pairwise(sorted(live)))
        for address, nbytes in live:
            assert ctypes.string_at(address, nbytes) == bytes([nbytes % 251]) * nbytes
            arena.free(address)
        everything = arena.allocate(CAPACITY)
        assert arena.allocate(1) is None
        arena.free(everything)

    check()
