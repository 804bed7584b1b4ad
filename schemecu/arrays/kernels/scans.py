"""Scans: tiles that look back along long rows, and teams of lanes for short ones."""

from __future__ import annotations

from typing import NamedTuple

from schemecu.arrays.elements import size_of
from schemecu.arrays.kernels.glue import flag
from schemecu.arrays.kernels.job import IN_ORDER_THREADS, THREADS, WARP, Job, pieces, power_of_two_within
from schemecu.arrays.kernels.program import width_for
from schemecu.arrays.kernels.reductions import Pass
from schemecu.arrays.operators.combiners import Combiner, InOrder
from schemecu.arrays.staging.measures import HEAVY
from schemecu.values.scalars import U64

_LONG_THREADS = 512
# What a thread holds while its tile waits for the earlier ones. The more, the better the wait is hidden.
_HELD_BYTES = 128
_MOST_HELD = 32
_LONGEST_FOR_TEAMS = 2048
_ROWS_TO_FILL = 4096


class ScanDetails(NamedTuple):
    combiner: Combiner
    # Whether each total has its own element in it.
    inclusive: bool


def chain_cells(rows: int, tiles: int, value_bytes: int) -> int:
    """The zeroed words of 64 bits that `Chain` in lookback.cuh needs."""
    return 1 + rows * (tiles + tiles // WARP * 2) * pieces(value_bytes, 4) if rows * tiles > 1 else 0


def _tile(job: Job) -> tuple[int, int]:
    accumulator, cost = job.combiner.accumulator, job.expression.cost
    width = width_for(job, accumulator, job.root.type)
    held = min(
        _HELD_BYTES // size_of(accumulator),
        2 if cost >= HEAVY else 8 if cost >= HEAVY // 8 else _MOST_HELD,
    )
    return width, max(1, held // width)


def plan(job: Job) -> None:
    scan = job.anchor
    length = scan.shape[-1]
    rows = scan.size // length
    width, chunks = job.once(_tile)
    aligned = rows == 1 or length % width == 0
    inclusive = flag(scan.rule.details.inclusive)
    if isinstance(job.combiner, InOrder):
        way = Pass(
            "in_order", f"scan_in_order<{inclusive}, {width}, {min(chunks, 4)}>", aligned, IN_ORDER_THREADS
        )
        way.launch(job, pieces(rows, IN_ORDER_THREADS), scan.shape, rows=rows, length=length)
    elif rows > 1 and (length <= _LONGEST_FOR_TEAMS or rows >= _ROWS_TO_FILL):
        lanes = power_of_two_within(2 * pieces(length, width) - 1, 1, WARP)
        way, bits = Pass("scan", f"scan_short<{inclusive}, {width}>", aligned), lanes.bit_length() - 1
        way.launch(job, pieces(rows * lanes, THREADS), scan.shape, rows=rows, length=length, lane_bits=bits)
    else:
        tiles = pieces(length, _LONG_THREADS * width * chunks)
        job.with_zeros(U64, chain_cells(rows, tiles, size_of(job.combiner.accumulator)))
        call, resident = (
            f"scan_long<{inclusive}, {_LONG_THREADS}, {width}, {chunks}>",
            2 if job.expression.cost < HEAVY // 8 else 1,
        )
        way = Pass("scan", call, aligned, _LONG_THREADS, resident, U64)
        way.launch(job, rows * tiles, scan.shape, length=length)
