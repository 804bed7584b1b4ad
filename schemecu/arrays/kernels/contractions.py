"""Folds whose elements combine a value for (i, k) with one for (j, k), as those of a matrix product do."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Any

from schemecu.arrays.array import Shape
from schemecu.arrays.elements import size_of
from schemecu.arrays.kernels import half_products, tiling
from schemecu.arrays.kernels.fitting import fit_of, term_of
from schemecu.arrays.kernels.glue import flag
from schemecu.arrays.kernels.job import Job, Kernel, pieces
from schemecu.arrays.kernels.layers import fold_layers, layers_in, with_layers
from schemecu.arrays.kernels.program import ACCESS_BYTES, Program
from schemecu.arrays.kernels.sides import SIDES, coordinates, layouts, operand, runs
from schemecu.arrays.kernels.tiling import Tile
from schemecu.arrays.operators.combiners import InOrder
from schemecu.arrays.staging import factors
from schemecu.arrays.staging.factors import Roles
from schemecu.caches import MOST_ENTRIES
from schemecu.device import current
from schemecu.values.scalars import F64, S32, U32

# How many places of a tile of 32 x 32 must have work; and how many, if tensor cores do it.
_FEWEST_PLACES = 144
_FEWEST_FOR_TENSOR_CORES = 64

# As in contraction.cuh and product.cuh.
_SIDE_THREADS = 16
_STRETCH = 1024
_PRODUCT_STRETCH = 8192


def _is_interleaved(roles: Roles) -> bool:
    return (axes := factors.result_axes(roles)) != sorted(axes)


@lru_cache(MOST_ENTRIES)
def fills_tiles(roles: Roles, shape: Shape, fewest: int = _FEWEST_PLACES) -> bool:
    """Whether tiles pay for a contraction whose terms have this shape."""
    _, height, width, _ = sizes = factors.sizes_of(roles, shape)
    divided = [size for role, size in zip(factors.ROLES, sizes, strict=True) if roles.count(role) > 1]
    can_divide = max([*divided, prod(sizes[:3]) if _is_interleaved(roles) else 0]) <= S32.high
    return can_divide and min(height, 32) * min(width, 32) >= fewest


def suits(job: Job, shape: Shape) -> bool:
    fit = (
        job.once(fit_of)
        if len(job.anchor.shape) >= 2 and job.anchor.size >= _FEWEST_FOR_TENSOR_CORES
        else None
    )
    fewest = _FEWEST_FOR_TENSOR_CORES if fit and fit.on_tensor_cores else _FEWEST_PLACES
    return fit is not None and fills_tiles(fit.roles, shape, fewest)


def _sink(program: Program, aligned: bool = True) -> str:
    """A sink that takes indices into [batch][i][j]."""
    fit = program.job.once(fit_of)
    assert fit
    if not _is_interleaved(fit.roles):
        return program.sink(aligned)
    axes = factors.result_axes(fit.roles)
    at = dict(zip(axes, coordinates(program, "index", axes), strict=True))
    flat = at[0]
    for axis in range(1, len(axes)):
        flat = f"({flat}) * int({program.scalar(f'extent{axis}', f'source_shape[{axis}]')}) + {at[axis]}"
    sink = f"rearranged<{flag(aligned)}>({program.sink(aligned)}, [&](Index index) {{ return {flat}; }})"
    return program.bind("rearranged_sink", sink)


def _run(job: Job, aligned: bool = True) -> int:
    """How many neighbouring totals a product on tensor cores gives its sink at once."""
    return ACCESS_BYTES // size_of(job.combiner.accumulator) if aligned else 1


def _shared_bytes(tile: Tile, size: int, along_k: tuple[bool, bool]) -> int:
    """As product.cuh lays them out."""
    slabs = sum(
        side * (tile.depth + 4) if is_along else tile.depth * (side + 32 // size)
        for side, is_along in zip((tile.rows, tile.columns), along_k, strict=True)
    )
    return size * max(tile.stages * slabs, tile.rows * (tile.columns + 8))


def _compile(
    job: Job, tile: Tile, widths: tuple[int, ...], aligned: bool, spills: bool, splits: bool
) -> Kernel:
    """`widths` says how many elements of each operand are copied at once."""
    fit = job.once(fit_of)
    assert fit
    program = Program(
        job, "height", "width", "length", "shares", *(("size", "parts", "state") if splits else ())
    )
    left_along_k, right_along_k = (operand(program, fit, *side) for side in zip(SIDES, widths, strict=True))
    sizes = [*map(program.scalar, ("height", "width", "length")), program.scalar("parts") if splits else "1"]
    flags = ", ".join(map(flag, (left_along_k, right_along_k, spills, splits)))
    run = _run(job, aligned)
    if fit.half:
        header, operands = "half_product", f"{program.scalar('shares')}, left, right"
        layout = f"{fit.half.c_name}, {tile.rows}, {tile.columns}, {tile.stages}, {run}"
        resident, shared_bytes = tile.resident, half_products.shared_bytes(tile)
        program.options = half_products.options_for(current.runtime().device.limits)
    elif fit.on_tensor_cores:
        header, operands = "product", "left, right"
        layout = (
            f"{tile.rows}, {tile.columns}, {tile.depth}, {tile.stages}, {tile.down}, {tile.across}, {run}"
        )
        resident, shared_bytes = tile.resident, _shared_bytes(tile, fit.size, (left_along_k, right_along_k))
    else:
        header, operands, each = "contraction", "left, right, combine", tile.rows // _SIDE_THREADS
        sides = [program.unit.functions[name].result_type for name in SIDES]
        program.function("combine", sides, factors.combination(term_of(program), fit.roles), None)
        program.makers[job.expression.anchors[0]] = "combine"
        layout = f"{each}, {tile.depth}"
        # A thread with 64 wide totals needs the registers of two.
        resident, shared_bytes = 1 if each == 8 and size_of(job.combiner.accumulator) > 4 else 2, 0
    sink = layers_in(program, size="size") if splits else _sink(program, aligned)
    call = f"{header}<{layout}, {flags}>({', '.join([*sizes, operands, *program.operator(), sink])});"
    kernel = program.compile(header, call, threads=tile.threads, resident=resident, shared_bytes=shared_bytes)
    tests = [job.once(runs)[nth][1] for nth, width in enumerate(widths) if width > 1]

    def if_aligned(blocks: int, inputs: Sequence[Any], *others: Any) -> bool:
        for test in tests:
            if not test(*inputs):
                return False
        return kernel(blocks, inputs, *others)

    return if_aligned if tests else kernel


def _compile_strided(job: Job, tile: Tile, aligned: bool, spills: bool) -> Kernel:
    fit, layouts_of, sizes = job.once(fit_of), job.once(layouts), ("height", "width", "length", "shares")
    assert fit and fit.half
    program = Program(job, *sizes, "maps", "layouts")
    program.options = half_products.options_for(current.runtime().device.limits)
    left_along_k, right_along_k = (operand(program, fit, name, 1) for name in SIDES)
    arguments = [*map(program.scalar, sizes), program.vector("maps", U32, "inout")]
    for nth, name in enumerate(SIDES):
        fields = (program.scalar(f"{name}_stride{k}", f"layouts[{nth}][{k}]") for k in range(3))
        arguments.append(f"{{{', '.join(fields)}}}")
    arguments += ["left, right", *program.operator(), _sink(program, aligned)]
    layout = f"{fit.half.c_name}, {tile.rows}, {tile.columns}, {tile.stages}, {_run(job, aligned)}"
    flags = ", ".join(map(flag, (left_along_k, right_along_k, spills)))
    call = f"strided_product<{layout}, {flags}>({', '.join(arguments)});"
    threads = tile.threads + half_products.COPYING_THREADS
    shared_bytes = half_products.shared_bytes(tile) + half_products.STRIDED_BYTES
    kernel = program.compile("strided_product", call, threads=threads, shared_bytes=shared_bytes)

    def if_strided(
        blocks: int, inputs: Sequence[Any], outputs: Any, shape: Shape, source: Shape, *own: Any
    ) -> bool:
        found = layouts_of(source, inputs)
        return found is not None and kernel(blocks, inputs, outputs, shape, source, *own, found)

    return if_strided


def plan(job: Job, shape: Shape) -> None:
    fit, limits = job.once(fit_of), current.runtime().device.limits
    assert fit
    batches, height, width, length = sizes = factors.sizes_of(fit.roles, shape)
    tile, parts = tiling.choose(fit.tiles, sizes, fit.size, fit.work, not isinstance(job.combiner, InOrder))
    if fit.half:
        parts = max(parts, pieces(length, half_products.LONGEST_PART))
    if fit.on_tensor_cores:
        wide, run = ACCESS_BYTES // fit.size, _run(job)
        widths = tuple(
            wide if shape[axis] % wide == 0 and test(*job.inputs) else 1 for axis, test in job.once(runs)
        )
        stretch = half_products.STRETCH if fit.half else _PRODUCT_STRETCH
        spills = (fit.half is not None or job.combiner.accumulator is F64) and pieces(length, parts) > stretch
    else:
        run, widths = min(tile.rows // _SIDE_THREADS, 4), (1, 1)
        spills = any(job.combiner.sums) and pieces(length, parts) > _STRETCH + tile.depth
    blocks = shares = parts * tile.blocks(batches, height, width)
    if fit.half:
        blocks = half_products.blocks_for(shares, tile, limits)
    own = shape, height, width, length, shares
    if parts == 1:
        row = job.anchor.shape[-1] if _is_interleaved(fit.roles) else width
        may_stride = fit.half and min(widths) > 1 and half_products.takes_strides(tile, limits)
        if may_stride and job.once(layouts)(shape, job.inputs):
            job.with_scratch(U32, (2 * blocks + 1) * half_products.MAP_WORDS)
            job.launch((_compile_strided, tile, row % run == 0, spills), blocks, *own)
        else:
            job.launch((_compile, tile, widths, row % run == 0, spills, False), blocks, *own)
        return
    with_layers(job, parts)
    job.launch((_compile, tile, widths, False, spills, True), blocks, *own, job.anchor.size, parts)
    fold_layers(job, shape, parts, "operands", _sink)
