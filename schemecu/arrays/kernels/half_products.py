"""The tiles of a sum of products of f16 or bf16, as cuda_kernels/skeletons/half_product.cuh makes them."""

from __future__ import annotations

from functools import lru_cache
from math import prod

from schemecu.arrays.array import Shape
from schemecu.arrays.kernels.program import ACCESS_BYTES
from schemecu.arrays.kernels.tiling import Tile
from schemecu.arrays.staging.factors import Roles, axes_of, axes_of_side, sizes_of
from schemecu.arrays.staging.strides import merged_stride
from schemecu.caches import MOST_ENTRIES
from schemecu.device.protocol import Limits
from schemecu.values.scalars import F16, S32

# How many terms a total takes between two spills, and in all. Each loses up to 2^-25 of the total, which a
# spill makes 128 times smaller, so these keep the error below 1e-4 of the sum of the terms' magnitudes.
STRETCH, LONGEST_PART = 36 * 64, 1 << 15
# A term's share of the cycle that one of f32 takes.
WORK = 1 / 16
FIRST_CAPABILITY = 80
HAVE_COPY_ENGINE = (90,)
_ALIGNMENT = 1024
# As in strided_product.cuh: the threads that copy, the memory beside the ring, and the words of a tensor map.
COPYING_THREADS = 128
STRIDED_BYTES = 8 * 16 * 40 * 4 + 256
MAP_WORDS = 32

_TILES = [
    Tile(128, 256, 64, 8, 1, 1, 0.85, stages=4),
    Tile(128, 128, 64, 8, 1, 1, 0.68, stages=5),
    Tile(128, 64, 64, 8, 1, 2, 0.57, stages=4),
    Tile(64, 128, 64, 4, 1, 2, 0.62, stages=4),
    Tile(64, 64, 64, 4, 1, 3, 0.52, stages=4),
]


def shared_bytes(tile: Tile) -> int:
    return tile.stages * (tile.rows + tile.columns) * tile.depth * F16.size + _ALIGNMENT


def blocks_for(shares: int, tile: Tile, limits: Limits) -> int:
    """As many as run at once. Each takes several shares in turn."""
    return min(shares, limits.processors * min(tile.resident, limits.shared_bytes // shared_bytes(tile)))


def tiles_within(limits: Limits) -> list[Tile]:
    return [tile for tile in _TILES if shared_bytes(tile) <= limits.shared_bytes]


def takes_strides(tile: Tile, limits: Limits) -> bool:
    """Whether strided_product.cuh is the faster, for operands that it can take."""
    return limits.capability in HAVE_COPY_ENGINE and tile.resident == 1


@lru_cache(MOST_ENTRIES)
def layout(
    roles: Roles, role: str, is_along_k: bool, shape: Shape, length: int, origin: int, *strides: int
) -> tuple[int, int, int] | None:
    """The `Strides` of an operand in a vector of that length, given those of its axes; or None."""
    by_axis = dict(zip(axes_of_side(roles, role), strides, strict=True))
    groups = [axes_of(roles, each) for each in ("batch", *((role, "k") if is_along_k else ("k", role)))]
    batch, line, unit = (
        merged_stride([by_axis[x] for x in axes], [shape[x] for x in axes]) for axes in groups
    )
    if batch is None or line is None or unit != 1:
        return None
    last = origin + sum(stride * (shape[axis] - 1) for axis, stride in by_axis.items())
    is_inside = min(origin, batch) >= 0 and line >= prod(shape[axis] for axis in groups[-1]) and last < length
    is_aligned = all(each * F16.size % ACCESS_BYTES == 0 for each in (origin, line, batch))
    is_indexable = max(sizes_of(roles, shape)) < S32.high - max(tile.columns for tile in _TILES)
    return (origin, line, batch) if is_inside and is_aligned and is_indexable else None


def options_for(limits: Limits) -> tuple[str, ...]:
    """Hopper's asynchronous products are for that one architecture."""
    return ("-arch=sm_90a",) if limits.capability == 90 else ()
