"""Scans: tiles that look back along long rows, and teams of lanes for short ones."""

from __future__ import annotations

from schemecu.arrays.elements import size_of
from schemecu.arrays.kernels.glue import flag
from schemecu.arrays.kernels.job import (
    THREADS,
    WARP,
    Job,
    Kernel,
    pieces,
    power_of_two_within,
)
from schemecu.arrays.kernels.program import HEAVY, Program, width_for
from schemecu.values.scalars import U64

_LONG_THREADS = 512
# What a thread holds while its tile waits for the earlier ones. The more, the better the wait is hidden.
_HELD_BYTES = 128
_MOST_HELD = 32
_LONGEST_FOR_TEAMS = 2048
_ROWS_TO_FILL = 4096


def chain_cells(rows: int, tiles: int, value_bytes: int) -> int:
    """The zeroed words of 64 bits that `Chain` in lookback.cuh needs."""
    return 1 + rows * (tiles + tiles // WARP) * pieces(value_bytes, 4) if rows * tiles > 1 else 0


def _tile(job: Job) -> tuple[int, int]:
    width, cost = width_for(job, job.anchor.type, job.root.type), job.expression.cost
    held = min(
        _HELD_BYTES // size_of(job.anchor.type),
        2 if cost >= HEAVY else 8 if cost >= HEAVY // 8 else _MOST_HELD,
    )
    return width, max(1, held // width)


def _parts(program: Program, aligned: bool) -> str:
    scan, (node,) = program.job.anchor, program.operands
    source = program.source("source", program.staged[node], node, scan.type, len(scan.shape) - 1, aligned)
    return ", ".join([source, *program.operator(), program.sink(aligned)])


def _compile_long(job: Job, aligned: bool) -> Kernel:
    program = Program(job, "length", "state")
    width, chunks = job.once(_tile)
    arguments = (
        f"{program.scalar('length')}, {program.vector('state', U64, 'inout')}, {_parts(program, aligned)}"
    )
    call = f"scan_long<{flag(job.anchor.rule.details)}, {_LONG_THREADS}, {width}, {chunks}>({arguments});"
    is_light = job.expression.cost < HEAVY // 8
    return program.compile("scan", call, threads=_LONG_THREADS, resident=2 if is_light else 1)


def _compile_short(job: Job, aligned: bool) -> Kernel:
    names = ("rows", "length", "lane_bits")
    program = Program(job, *names)
    arguments = ", ".join([*map(program.scalar, names), _parts(program, aligned)])
    call = f"scan_short<{flag(job.anchor.rule.details)}, {job.once(_tile)[0]}>({arguments});"
    return program.compile("scan", call)


def plan(job: Job) -> None:
    scan = job.anchor
    length = scan.shape[-1]
    rows = scan.size // length
    width, chunks = job.once(_tile)
    aligned = rows == 1 or length % width == 0
    if rows > 1 and (length <= _LONGEST_FOR_TEAMS or rows >= _ROWS_TO_FILL):
        lanes = power_of_two_within(2 * pieces(length, width) - 1, 1, WARP)
        blocks = pieces(rows * lanes, THREADS)
        job.launch((_compile_short, aligned), blocks, scan.shape, rows, length, lanes.bit_length() - 1)
    else:
        tiles = pieces(length, _LONG_THREADS * width * chunks)
        job.with_zeros(U64, chain_cells(rows, tiles, size_of(scan.type)))
        job.launch((_compile_long, aligned), rows * tiles, scan.shape, length)
