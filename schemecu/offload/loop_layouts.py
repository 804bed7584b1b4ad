"""The geometry of a parallel loop, and its walk in cuda_kernels/offload/parallel_for.cuh."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Protocol

from schemecu.device.protocol import Device, Dim3

THREADS = 256
# The most that a reduction has, and any loop on a CPU.
MOST_BLOCKS_A_PROCESSOR = 32
# Iterations for each thread of a GPU, where they are light: for a map, a reduction, and several variables.
_MAP_ITEMS, _REDUCTION_ITEMS, _TILE_ITEMS = 4, 8, 4
_WIDEST_TILE = 64
# On a CPU, fewer light iterations than this are not worth another thread.
_SHORTEST_RUN = 8192


class Layout(Protocol):
    @property
    def threads(self) -> int:
        """How many a block has."""

    @property
    def items(self) -> int:
        """How many iterations of the fast variant are unrolled together."""

    def walk(self, index: str, is_fast: bool) -> str:
        """The C++ function that visits the iterations, counting in the type `index`."""

    def geometry(self, counts: Sequence[int], most_blocks: int | None) -> tuple[Dim3, Dim3]:
        """The grid and the block. A reduction gives the number of blocks that the device holds at once."""


def layout_for(device: Device, rank: int, is_light: bool, reduces: bool) -> Layout:
    if device.kind == "cpu":
        return Runs(device.limits.processors, is_light)
    if rank == 1:
        return Line((_REDUCTION_ITEMS if reduces else _MAP_ITEMS) if is_light else 1, reduces)
    return Tiles(_TILE_ITEMS if is_light else 1)


def _parts(count: int, size: int) -> int:
    return -(-count // size)


def _power_covering(count: int) -> int:
    return 1 << (count - 1).bit_length()


@dataclass(frozen=True)
class Line:
    items: int
    reduces: bool
    threads = THREADS

    def walk(self, index: str, is_fast: bool) -> str:
        # The general variant strides over the grid anyway, so it can take one item at a time.
        strides = self.reduces or index != "int" or not is_fast
        return f"scm::walk_line<{index}, {self.items if is_fast else 1}, {str(strides).lower()}>"

    def geometry(self, counts: Sequence[int], most_blocks: int | None) -> tuple[Dim3, Dim3]:
        return (min(_parts(counts[0], THREADS * self.items), most_blocks or 2**31 - 1), 1, 1), (THREADS, 1, 1)


@dataclass(frozen=True)
class Tiles:
    items: int
    threads = THREADS

    def walk(self, index: str, is_fast: bool) -> str:
        return f"scm::walk_tiles<{index}, {self.items if is_fast else 1}>"

    def geometry(self, counts: Sequence[int], most_blocks: int | None) -> tuple[Dim3, Dim3]:
        needs = [*reversed(counts[1:]), _parts(counts[0], self.items), 1][:3]
        block = [min(_power_covering(needs[0]), _WIDEST_TILE), 1, 1]
        block[1] = min(_power_covering(needs[1]), THREADS // block[0])
        block[2] = min(_power_covering(needs[2]), THREADS // prod(block), 64)
        block[0] *= THREADS // prod(block)
        grid, room = [], most_blocks or 2**31 - 1
        for need, size, limit in zip(needs, block, (2**31 - 1, 65535, 65535), strict=True):
            grid.append(min(_parts(need, size), limit, room))
            room //= grid[-1]
        return (grid[0], grid[1], grid[2]), (block[0], block[1], block[2])


@dataclass(frozen=True)
class Runs:
    processors: int
    is_light: bool
    threads = items = 1

    def walk(self, index: str, is_fast: bool) -> str:
        return f"scm::walk_runs<{index}>"

    def geometry(self, counts: Sequence[int], most_blocks: int | None) -> tuple[Dim3, Dim3]:
        runs = _parts(prod(counts), _SHORTEST_RUN if self.is_light else 1)
        return (min(runs, self.processors * MOST_BLOCKS_A_PROCESSOR), 1, 1), (1, 1, 1)
