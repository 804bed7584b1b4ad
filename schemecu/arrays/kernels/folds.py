"""Folds: picks the skeleton that suits the rows' number, length and layout."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

from schemecu.arrays.array import Shape
from schemecu.arrays.elements import size_of
from schemecu.arrays.kernels import contractions, layers
from schemecu.arrays.kernels.glue import flag
from schemecu.arrays.kernels.job import (
    IN_ORDER_THREADS,
    THREADS,
    WARP,
    Job,
    pieces,
    power_of_two_within,
    words_of,
)
from schemecu.arrays.kernels.program import Program, stays_in_line, width_for
from schemecu.arrays.kernels.reductions import Pass
from schemecu.arrays.kernels.totals import MOST_BLOCKS
from schemecu.arrays.operators.combiners import Combiner, InOrder
from schemecu.arrays.staging.measures import HEAVY, unit_strides
from schemecu.values.scalars import S64, U32

# These do not depend on the device, so that the order of a fold depends on its shape alone.
_LONGEST_FOR_TEAMS = 1024
_FEWEST_STRIDED = 4
_SHORTEST_UNTILED = 256
_MOST_UNTILED = 1 << 12
_MOST_UNTILED_TERMS = 1 << 22


class FoldDetails(NamedTuple):
    """It folds its operand's last `axes` axes; or, if `lifted`, new ones, shaped as its last operand."""

    combiner: Combiner
    axes: int = 1
    lifted: bool = False
    # Whether it runs through `Totals`, and so is given addresses in place of vectors.
    to_host: bool = False


def source_shape(job: Job) -> Shape:
    fold = job.anchor
    return (*fold.shape, *fold.operands[-1].shape) if fold.rule.details.lifted else fold.operands[0].shape


def _tile(job: Job) -> tuple[int, int]:
    """The neighbours that a thread takes at once, and how many such runs it has in flight."""
    is_light = job.expression.cost < HEAVY and size_of(job.combiner.accumulator) <= 16
    return width_for(job, job.combiner.accumulator), 4 if is_light else 1


def _layout(job: Job, aligned: bool) -> str:
    """The template arguments of `fold_range`."""
    width, chunks = job.once(_tile)
    combiner = job.combiner
    commutes = combiner.algebra.is_separable
    # Adjacent chunks save shuffles, but scatter the loads. That pays for a wide total and wide loads.
    is_adjacent = aligned and not commutes and size_of(combiner.accumulator) > 8
    return f"{width}, {chunks}, {flag(commutes)}, {flag(is_adjacent)}"


def _strides(job: Job) -> tuple[int, int]:
    """How many of the source's loads are contiguous from row to row, and how many along the rows."""
    program = Program(job)
    fold = program.reduction
    program.unit.function("probe", [S64] * len(fold.source.extents), fold.source.at)
    probe = program.unit.functions["probe"]
    return unit_strides(probe, probe.parameters[len(job.anchor.shape) - 1][0], probe.parameters[-1][0])


def _is_strided(job: Job, rows: int) -> bool:
    if rows < _FEWEST_STRIDED:
        return False
    across, along = job.once(_strides)
    # Rows that overlap, or read nothing of their own, gain nothing from being shared among lanes.
    return across > along or (across == along and rows >= layers.THREADS_TO_FILL)


def _is_quicker_untiled(job: Job, rows: int, length: int) -> bool:
    """A few tiles would each wait for one slab after another, while the whole GPU can share so few terms."""
    is_small = length >= _SHORTEST_UNTILED and rows <= _MOST_UNTILED and rows * length <= _MOST_UNTILED_TERMS
    return is_small and not isinstance(job.combiner, InOrder)


def plan(job: Job) -> None:
    shape, rows = source_shape(job), job.anchor.size
    length = prod(shape[len(job.anchor.shape) :])
    width, chunks = job.once(_tile)
    aligned = rows == 1 or length % width == 0
    stays = stays_in_line(job, shape[len(job.anchor.shape) :], width)
    if not _is_quicker_untiled(job, rows, length) and contractions.suits(job, shape):
        contractions.plan(job, shape)
    elif isinstance(job.combiner, InOrder):
        way = Pass("in_order", f"fold_in_order<{width}, {chunks}>", aligned, IN_ORDER_THREADS)
        way.launch(job, pieces(rows, IN_ORDER_THREADS), shape, rows=rows, length=length)
    elif _is_strided(job, rows):
        layers.plan_strided(job, shape, length, 2 * chunks)
    elif rows > 1 and (length <= _LONGEST_FOR_TEAMS or rows * WARP >= layers.THREADS_TO_FILL):
        lanes = power_of_two_within(length // (width * chunks), 1, WARP)
        way, bits = (
            Pass("fold", f"fold_short<{_layout(job, aligned)}>", aligned, stays=stays),
            lanes.bit_length() - 1,
        )
        way.launch(job, pieces(rows * lanes, THREADS), shape, rows=rows, length=length, lane_bits=bits)
    else:
        warps, step = THREADS // WARP, WARP * width * chunks
        span = pieces(length, pieces(MOST_BLOCKS, rows) * warps * step) * step
        sharers = pieces(length, warps * span)
        words = rows * (1 + sharers * words_of(job.combiner.accumulator)) if sharers > 1 else 0
        job.with_zeros(U32, words, is_reusable=True)
        way = Pass("fold", f"fold_long<{THREADS}, {_layout(job, aligned)}>", aligned, state=U32, stays=stays)
        way.launch(job, rows * sharers, shape, rows=rows, length=length, span=span, sharers=sharers)
