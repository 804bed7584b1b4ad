"""The elements of vectors between ranks: messages of any length, and reductions in rank order."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from schemecu.interop.mpi_job import FAREWELL_TAG, job

# MPI counts in a C int, and a reduction holds a few pieces at once.
PIECE_BYTES = 1 << 24
_PART_TAG = FAREWELL_TAG - 1


def _extreme(is_better: np.ufunc, best: NDArray[Any], other: NDArray[Any]) -> NDArray[Any]:
    """As Scheme's `min` and `max`: a NaN wins, and of two zeros the first."""
    return np.where(is_better(other, best) | np.isnan(other), other, best)


OPERATIONS: dict[str, Any] = {
    "+": np.add,
    "*": np.multiply,
    "min": functools.partial(_extreme, np.less),
    "max": functools.partial(_extreme, np.greater),
}
INTEGER_OPERATIONS = OPERATIONS | {
    "bitwise-and": np.bitwise_and,
    "bitwise-ior": np.bitwise_or,
    "bitwise-xor": np.bitwise_xor,
}


class Overflow(NamedTuple):
    """An element of a reduction whose exact value does not fit its type."""

    element: int
    value: int


@contextmanager
def message(elements: NDArray[Any]) -> Iterator[list[Any]]:
    """MPI's description of some memory. Too many bytes to count go as one item of a type made for them."""
    mpi = job().mpi
    pieces, rest = divmod(elements.nbytes, PIECE_BYTES)
    if not pieces:
        yield [elements.view(np.uint8), rest, mpi.BYTE]
        return
    piece = mpi.BYTE.Create_contiguous(PIECE_BYTES)
    whole = mpi.Datatype.Create_struct([pieces, rest], [0, pieces * PIECE_BYTES], [piece, mpi.BYTE]).Commit()
    try:
        yield [elements.view(np.uint8), 1, whole]
    finally:
        # MPI keeps a type for as long as a request uses it.
        whole.Free()
        piece.Free()


def _pieces(elements: NDArray[Any]) -> Iterator[slice]:
    step = PIECE_BYTES // elements.itemsize
    return (slice(start, start + step) for start in range(0, len(elements), step))


def shares(length: int) -> list[int]:
    """How many of so many elements each rank gets."""
    size = job().size
    return [length // size + (rank < length % size) for rank in range(size)]


def _split(whole: NDArray[Any], counts: Sequence[int]) -> list[NDArray[Any]]:
    return np.split(whole, list(accumulate(counts[:-1])))


def broadcast(elements: NDArray[Any], root: int) -> None:
    for piece in _pieces(elements):
        job().world.Bcast(elements[piece].view(np.uint8), root)


def scatter(whole: NDArray[Any] | None, part: NDArray[Any], root: int) -> None:
    """Only the root has the `whole`. MPI's own scatter and gather count their offsets in a C int too."""
    world = job().world
    if whole is None:
        with message(part) as incoming:
            world.Recv(incoming, root, _PART_TAG)
        return
    for rank, share in enumerate(_split(whole, shares(len(whole)))):
        if rank == root:
            part[:] = share
        else:
            with message(share) as outgoing:
                world.Send(outgoing, rank, _PART_TAG)


def gather(part: NDArray[Any], whole: NDArray[Any] | None, counts: Sequence[int], root: int) -> None:
    world = job().world
    if whole is None:
        with message(part) as outgoing:
            world.Send(outgoing, root, _PART_TAG)
        return
    for rank, share in enumerate(_split(whole, counts)):
        if rank == root:
            share[:] = part
        else:
            with message(share) as incoming:
                world.Recv(incoming, rank, _PART_TAG)


def _fold_doubles(operation: Any, rows: NDArray[Any]) -> NDArray[np.float64]:
    return functools.reduce(operation, rows[1:], rows[0].astype(np.result_type(rows, np.float64)))  # type: ignore[no-any-return]


def _sum_may_overflow(rows: NDArray[Any]) -> bool:
    limits, low, high = np.iinfo(rows.dtype), int(rows.min(initial=0)), int(rows.max(initial=0))
    return bool(low * len(rows) < limits.min or high * len(rows) > limits.max)


@np.errstate(all="ignore")
def _fold(operation: Any, rows: NDArray[Any], start: int) -> tuple[NDArray[Any], Overflow | None]:
    """Folds each column as Scheme would its numbers. `start` is the first one's index in the vector."""
    if rows.dtype.kind in "fc":
        return _fold_doubles(operation, rows).astype(rows.dtype), None
    wrapped = functools.reduce(operation, rows)
    if operation is np.multiply or (operation is np.add and _sum_may_overflow(rows)):
        # A total that has wrapped is off by a multiple of 2^bits, which no rounding of an estimate can hide.
        errors = np.abs(_fold_doubles(operation, rows) - wrapped)
        for column in np.flatnonzero(errors > 2.0 ** (8 * rows.itemsize - 1))[:1].tolist():
            return wrapped, Overflow(start + column, operation.reduce(rows[:, column].astype(object)))
    return wrapped, None


def allreduce(operation: Any, elements: NDArray[Any], result: NDArray[Any]) -> Overflow | None:
    """Each rank folds its share of each piece, and hands that to all. Every rank gets the same answer.

    MPI's own reductions wrap or saturate integers, drop NaNs, and group floats as they like.
    """
    world = job().world
    for piece in _pieces(elements):
        counts = shares(len(elements[piece]))
        rows = np.empty((world.size, counts[world.rank]), elements.dtype)
        world.Alltoallv([elements[piece], counts], [rows, [counts[world.rank]] * world.size])
        folded, overflow = _fold(operation, rows, piece.start + sum(counts[: world.rank]))
        if elements.dtype.kind not in "fc":
            overflow = next(filter(None, world.allgather(overflow)), None)
        if overflow:
            return overflow
        world.Allgatherv(folded, [result[piece], counts])
    return None
