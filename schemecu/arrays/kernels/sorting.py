"""Radix sorts of stored keys. There is no user's code in them, so there is one module for each type."""

from __future__ import annotations

from functools import cache

from schemecu.arrays.kernels.job import allocate, pieces, scratch
from schemecu.device import current
from schemecu.launch.launcher import launcher
from schemecu.launch.signature import Launcher, Parameter
from schemecu.toolchain.source import Source
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import S64, U64, ScalarType

_RADIX = 256
_THREADS = 384
_COUNTING_THREADS = 512


def _items(key: ScalarType, tracked: bool) -> int:
    """The keys that a thread moves: as many as leave a tile within a block's shared memory."""
    return (16 if key.size <= 4 else 12) - (4 if tracked else 0)


@cache
def _kernels(key: ScalarType, tracked: bool) -> tuple[Launcher, Launcher]:
    who = "array-sort-indices" if tracked else "array-sort"
    counting = f"skeleton::count_digits<{_COUNTING_THREADS}, {key.c_name}>"
    moving = f"skeleton::sort_pass<{_THREADS}, {_items(key, tracked)}, {str(tracked).lower()}, {key.c_name}>"
    module = current.runtime().load(Source(who, '#include "skeletons/sort.cuh"\n', (counting, moving)))
    for function in module.functions.values():
        function.name = who
    common = (
        Parameter("size", "scalar", S64),
        Parameter("state", "inout", U64),
        Parameter("keys", "in", key),
    )
    more = (
        Parameter("moved_keys", "out", key),
        Parameter("origins", "in", S64),
        Parameter("moved_origins", "out", S64),
        Parameter("pass", "scalar", S64),
    )
    return launcher(module.functions[counting], common), launcher(module.functions[moving], (*common, *more))


def radix_sort(keys: NumericVector, tracked: bool) -> NumericVector:
    """Some keys in ascending order; or, if `tracked`, the place that each of those came from."""
    key, size = keys.element_type, keys.length
    count, move = _kernels(key, tracked)
    tiles = pieces(size, _THREADS * _items(key, tracked))
    state = scratch(U64, key.size * (_RADIX + 1) + tiles * _RADIX)
    counters = min(pieces(size, 16 * _COUNTING_THREADS), 4 * current.runtime().device.limits.processors)
    count((max(counters, pieces(size, 1 << 31)), 1, 1), (_COUNTING_THREADS, 1, 1), 0, size, state, keys)
    origins = scratch(S64, 0)
    for digit in range(key.size):
        keeps_keys = not tracked or digit < key.size - 1
        (moved_keys,), (moved_origins,) = allocate(key, size * keeps_keys), allocate(S64, size * tracked)
        move((tiles, 1, 1), (_THREADS, 1, 1), 0, size, state, keys, moved_keys, origins, moved_origins, digit)
        keys, origins = moved_keys, moved_origins
    return origins if tracked else keys
