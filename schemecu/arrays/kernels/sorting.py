"""Sorts of stored keys. There is no user's code in them, so there is one module for each type."""

from __future__ import annotations

from functools import cache

from schemecu.arrays.kernels.glue import flag
from schemecu.arrays.kernels.job import allocate, pieces, scratch
from schemecu.device import current
from schemecu.device.protocol import Function
from schemecu.launch.launcher import launcher
from schemecu.launch.signature import Launcher, Parameter
from schemecu.toolchain.source import Source
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import S64, U64, ScalarType

_RADIX = 256
_THREADS = 384
_COUNTING_THREADS = 512
_FEWEST_ROW_THREADS, _MOST_ROW_THREADS = 256, 1024
_ROW_ITEMS = 8
_WIDEST_KEY = 8


def _row_bytes(threads: int, key_bytes: int) -> int:
    """Of shared memory, as sort_rows.cuh lays it out."""
    return _ROW_ITEMS * (threads + 2) * 2 * max(key_bytes, 4)


def is_short(length: int) -> bool:
    """Whether a block can sort a row."""
    threads, limits = _row_threads(length), current.runtime().device.limits
    return threads <= _MOST_ROW_THREADS and _row_bytes(threads, _WIDEST_KEY) <= limits.shared_bytes


def _row_threads(length: int) -> int:
    return max((1 << (length - 1).bit_length()) // _ROW_ITEMS, _FEWEST_ROW_THREADS)


def _items(key: ScalarType, tracked: bool) -> int:
    """The keys that a thread moves: as many as leave a tile within a block's shared memory."""
    return (16 if key.size <= 4 else 12) - (4 if tracked else 0)


def _load(header: str, key: ScalarType, tracked: bool, *entries: str) -> list[Function]:
    who = "array-sort-indices" if tracked else "array-sort"
    text = "".join(f'#include "{each}"\n' for each in (key.c_header, f"skeletons/{header}.cuh") if each)
    module = current.runtime().load(Source(who, text, entries))
    for function in module.functions.values():
        function.name = who
    return [module.functions[entry] for entry in entries]


@cache
def _radix_kernels(key: ScalarType, tracked: bool) -> tuple[Launcher, Launcher]:
    counting = f"skeleton::count_digits<{_COUNTING_THREADS}, {key.c_name}>"
    moving = f"skeleton::sort_pass<{_THREADS}, {_items(key, tracked)}, {flag(tracked)}, {key.c_name}>"
    count, move = _load("sort", key, tracked, counting, moving)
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
    return launcher(count, common), launcher(move, (*common, *more))


def radix_sort(keys: NumericVector, tracked: bool) -> NumericVector:
    """Some keys in ascending order; or, if `tracked`, the place that each of those came from."""
    key, size = keys.element_type, keys.length
    count, move = _radix_kernels(key, tracked)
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


@cache
def _row_kernel(key: ScalarType, tracked: bool, threads: int) -> Launcher:
    result = S64 if tracked else key
    choices = f"{threads}, {_ROW_ITEMS}, {flag(tracked)}, {key.c_name}, {result.c_name}"
    (function,) = _load("sort_rows", key, tracked, f"skeleton::sort_rows<{choices}>")
    sizes = [Parameter(name, "scalar", S64) for name in ("rows", "length", "bits")]
    return launcher(function, (*sizes, Parameter("keys", "in", key), Parameter("results", "out", result)))


def sort_short_rows(keys: NumericVector, length: int, tracked: bool) -> NumericVector:
    """Like `radix_sort`, for each row of `length` keys by itself."""
    rows, bits = keys.length // length, (length - 1).bit_length()
    (results,) = allocate(S64 if tracked else keys.element_type, keys.length)
    key, threads = keys.element_type, _row_threads(length)
    grid, shared_bytes = (pieces(rows, threads * _ROW_ITEMS >> bits), 1, 1), _row_bytes(threads, key.size)
    _row_kernel(key, tracked, threads)(grid, (threads, 1, 1), shared_bytes, rows, length, bits, keys, results)
    return results
