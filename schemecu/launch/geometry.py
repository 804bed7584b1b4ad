"""Grids and blocks: choosing them, and refusing those that a device cannot run."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

from schemecu.device.protocol import Dim3, Function, Limits
from schemecu.values.errors import SchemeError

# The grid, the block, and the bytes of dynamic shared memory.
Geometry: TypeAlias = tuple[Dim3, Dim3, int]

_CHOSEN_THREADS = 256
_WARP = 32


def count(kernel: str, clause: str, value: Any) -> int:
    if type(value) is not int or value < 0:
        # (quotient n 2) after <<< is three extents, of which the first is a procedure.
        hint = "after <<< each extent is an element of a list, as in <<< ((quotient n 256)) (256) >>>"
        raise SchemeError(
            f"{kernel}: {clause}: expected an exact integer, 0 or more, got",
            value,
            hint=hint if callable(value) else None,
        )
    return value


def extents(kernel: str, clause: str, values: Sequence[Any]) -> Dim3:
    if not 1 <= len(values) <= 3:
        raise SchemeError(f"{kernel}: {clause}: expected one, two or three extents, got {len(values)}")
    x, y, z = (count(kernel, clause, value) for value in (*values, 1, 1)[:3])
    return x, y, z


def choose_block(threads: Dim3, limits: Limits, function: Function | None) -> Dim3:
    """Whole warps along x, and then as much of y and z as is wanted, up to 256 threads."""
    room = min(_CHOSEN_THREADS, function.max_threads) if function else _CHOSEN_THREADS
    if threads[1] == threads[2] == 1:
        return room, 1, 1
    # A grid is short along y and z, so very many threads there need a block that is long there.
    least_y, least_z = (_power_of_two(-(-threads[axis] // limits.grid[axis])) for axis in (1, 2))
    across = room // min(room, _WARP)
    y = min(max(least_y, min(across // least_z, _power_of_two(threads[1]))), room)
    z = min(max(least_z, min(across // y, _power_of_two(threads[2]))), room // y, limits.block[2])
    return room // (y * z), y, z


def _power_of_two(least: int) -> int:
    return 1 << (max(1, least) - 1).bit_length()


def covering(threads: Dim3, block: Dim3) -> Dim3:
    """The smallest grid with at least this many threads."""
    x, y, z = (-(-wanted // max(1, each)) for wanted, each in zip(threads, block, strict=True))
    return x, y, z


def check_geometry(kernel: str, geometry: Geometry, limits: Limits, function: Function | None) -> None:
    """`function` is None while the kernel's own limits are not known."""
    grid, block, shared_bytes = geometry
    if 0 in block:
        raise SchemeError(f"{kernel}: block: expected at least 1 thread along each axis, got {_shown(block)}")
    for clause, given, most in (("block", block, limits.block), ("grid", grid, limits.grid)):
        for axis, extent, limit in zip("xyz", given, most, strict=True):
            if extent > limit:
                raise SchemeError(
                    f"{kernel}: {clause}: expected at most {limit} along {axis}, got {extent}",
                    hint=f"use a smaller {clause}, and let each thread loop over several elements",
                )
    most_threads = function.max_threads if function else limits.threads_per_block
    if math.prod(block) > most_threads:
        cause = "" if most_threads == limits.threads_per_block else ", given its registers and launch bounds"
        raise SchemeError(
            f"{kernel}: block: expected at most {most_threads} threads{cause}, got {_shown(block)}",
            hint="use a smaller block",
        )
    most_shared = function.max_shared_bytes if function else limits.shared_bytes
    if shared_bytes > most_shared:
        raise SchemeError(
            f"{kernel}: shared-bytes: expected at most {most_shared}, got {shared_bytes}",
            hint="use smaller tiles",
        )


def _shown(block: Dim3) -> str:
    return " x ".join(map(str, block))
