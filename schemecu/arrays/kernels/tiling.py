"""Chooses a contraction's tile, and the number of parts that k is cut into, by a model of their cost."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from schemecu.arrays.kernels.job import WARP, pieces

# An H100's. They do not depend on the device, so that the order of a fold depends on its shape alone.
_PROCESSORS = 132
_TERMS_PER_CYCLE = 128
_BYTES_PER_CYCLE = 32
# In cycles: a slab's way from memory, the start and the end of a block, and the launch that folds the parts.
_LATENCY = 600
_BLOCK = 1500
_LAUNCH = 11000
# A block of fewer threads cannot keep a processor busy on its own, and is slower by this factor.
_FEWEST_THREADS = 256
_ALONE = 1.15

# As in mma.cuh.
_WARP_ROWS = 16
_SHORTEST_PART = 128
# The parts' results have at most an eighth as many elements as the operands, unless they are few anyway.
_SCRATCH_SHARE = 8
_SMALL_SCRATCH = 1 << 20


class Tile(NamedTuple):
    """A block of `down` x `across` warps makes it, from a ring of `stages` slabs of `depth` values of k.

    `resident` blocks fit on a processor, and then do a `share` of the arithmetic that it is capable of.
    """

    rows: int
    columns: int
    depth: int
    down: int
    across: int
    resident: int
    share: float
    stages: int = 2

    @property
    def threads(self) -> int:
        return self.down * self.across * WARP

    def blocks(self, batches: int, height: int, width: int) -> int:
        return batches * pieces(height, self.rows) * pieces(width, self.columns)

    def turned(self) -> Tile:
        down = min(self.across, self.columns // _WARP_ROWS)
        across = self.down * self.across // down
        return self._replace(rows=self.columns, columns=self.rows, down=down, across=across)


def _part_counts(tiles: int, most: int) -> Iterator[int]:
    """Those that come closest to giving all processors the same number of blocks."""
    yield 1
    for blocks_each in (1, 2, 3, 4, 6, 8):
        yield max(1, min(most, blocks_each * _PROCESSORS // tiles))


def _cycles(tile: Tile, parts: int, sizes: Sequence[int], size: int, work: float) -> float:
    batches, height, width, length = sizes
    slabs, area = pieces(pieces(length, tile.depth), parts), tile.rows * tile.columns
    arithmetic = area * tile.depth * work / (_TERMS_PER_CYCLE * tile.share)
    slab = max(arithmetic, (tile.rows + tile.columns) * tile.depth * size / _BYTES_PER_CYCLE)
    storing = 2 * area * size / _BYTES_PER_CYCLE
    blocks = pieces(tile.blocks(batches, height, width) * parts, _PROCESSORS)
    busy = blocks * (slabs * slab + storing)
    slab *= _ALONE if tile.threads < _FEWEST_THREADS else 1
    waiting = pieces(blocks, tile.resident) * (
        slabs * max(slab, _LATENCY / (tile.stages - 1)) + storing + _BLOCK
    )
    folding = _LAUNCH + parts * batches * height * width * size / (_PROCESSORS * _BYTES_PER_CYCLE / 2)
    return max(busy + _BLOCK, waiting) + (folding if parts > 1 else 0)


def choose(
    tiles: Sequence[Tile], sizes: Sequence[int], size: int, work: float, may_split: bool
) -> tuple[Tile, int]:
    """`sizes` are of the batch, i, j and k. A value has `size` bytes, and a term takes `work` cycles."""
    batches, height, width, length = sizes
    scratch = max(_SMALL_SCRATCH, batches * (height + width) * length // _SCRATCH_SHARE)
    most = min(length // _SHORTEST_PART, scratch // (batches * height * width)) if may_split else 1
    ways = [(tile, parts) for tile in tiles for parts in _part_counts(tile.blocks(*sizes[:3]), most)]
    return min(ways, key=lambda way: _cycles(way[0], way[1], sizes, size, work))
