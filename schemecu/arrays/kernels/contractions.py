"""Folds whose elements combine a value for (i, k) with one for (j, k), as those of a matrix product do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

from schemecu.arrays.array import Shape
from schemecu.arrays.elements import size_of
from schemecu.arrays.kernels import tiling
from schemecu.arrays.kernels.glue import flag
from schemecu.arrays.kernels.job import IN_ORDER_THREADS, Job, Kernel, pieces, words_of
from schemecu.arrays.kernels.program import ACCESS_BYTES, Program
from schemecu.arrays.kernels.tiling import Tile
from schemecu.arrays.operators.combiners import InOrder, Separated
from schemecu.arrays.operators.monoids import SUM
from schemecu.arrays.staging import factors, measures
from schemecu.arrays.staging.alignment import run_test
from schemecu.arrays.staging.factors import Roles
from schemecu.arrays.staging.measures import HEAVY
from schemecu.arrays.staging.places import ONE
from schemecu.caches import MOST_ENTRIES
from schemecu.device import current
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value, Var
from schemecu.offload.render.names import c_type
from schemecu.offload.types import StructType, Type
from schemecu.values.scalars import F32, F64, S32, S64, U32

_SIDES = {"left": "i", "right": "j"}
_LARGEST_OPERAND = 32
_LOADS_IN_FLIGHT = 16
# How many places of a tile of 32 x 32 must have work; and how many, if tensor cores do it.
_FEWEST_PLACES = 144
_FEWEST_FOR_TENSOR_CORES = 64

# As in contraction.cuh and product.cuh.
_SIDE_THREADS = 16
_STRETCH = 1024
_PRODUCT_STRETCH = 8192

_PLAIN_TILES = [
    Tile(128, 128, 8, 4, 2, 2, 0.68),
    Tile(64, 64, 16, 4, 2, 3, 0.54),
    Tile(32, 32, 16, 4, 2, 4, 0.28),
    Tile(16, 16, 16, 4, 2, 4, 0.1),
]
_UPRIGHT_TILES = [
    Tile(128, 128, 16, 2, 4, 1, 0.98, stages=4),
    Tile(128, 64, 16, 2, 2, 2, 0.97, stages=3),
    Tile(64, 64, 16, 2, 2, 3, 0.94, stages=3),
    Tile(64, 32, 16, 2, 2, 4, 0.85, stages=4),
    Tile(32, 32, 32, 2, 2, 4, 0.78, stages=3),
    Tile(64, 16, 32, 2, 2, 4, 0.55, stages=3),
    Tile(32, 16, 32, 2, 2, 4, 0.45, stages=4),
    Tile(16, 16, 16, 1, 1, 16, 0.4, stages=3),
]
_TENSOR_TILES = list(dict.fromkeys([*_UPRIGHT_TILES, *map(Tile.turned, _UPRIGHT_TILES)]))
# By compute capability, the sums of products that are faster on tensor cores. On sm_90 those multiply f64 as
# fast as the other cores multiply f32, and need far fewer instructions.
_TENSOR_TYPES: dict[int, tuple[Type, ...]] = {80: (F64,), 90: (F32, F64)}


@dataclass(frozen=True)
class _Fit:
    """It may have any of `tiles`. An operand or a total has up to `size` bytes, and a term takes `work`."""

    roles: Roles
    tiles: list[Tile]
    size: int
    work: int
    on_tensor_cores: bool = False


def _term(program: Program) -> factors.Term:
    def term(builder: Builder, *at: Scalar) -> Value:
        element = program.reduction.source.at(builder, *at)
        return builder.convert(element, program.job.combiner.term_type, checked=False)

    return term


def _suits_tensor_cores(job: Job, parts: factors.Factors) -> bool:
    combiner, limits = job.combiner, current.runtime().device.limits
    types = _TENSOR_TYPES.get(limits.capability, ()) if limits.has_fast_f64 else ()
    is_sum = isinstance(combiner, Separated) and combiner.algebra.is_one(SUM)
    return is_sum and combiner.accumulator in types and parts.is_product


def _fit(job: Job) -> _Fit | None:
    program, rank, accumulator = Program(job), len(job.anchor.shape), job.combiner.accumulator
    folded = len(program.reduction.source.extents) - rank
    found: list[tuple[Roles, factors.Factors] | None] = [None]
    program.unit.function(
        "probe", (), lambda b: found.append(factors.find_roles(b, _term(program), rank, folded))
    )
    if found[-1] is None:
        return None
    roles, parts = found[-1]
    if _suits_tensor_cores(job, parts):
        return _Fit(roles, _TENSOR_TILES, size_of(accumulator), 1, on_tensor_cores=True)
    sides = [StructType(None, tuple(each.type for each in side)) for side in (parts.left, parts.right)]
    widest = max(*map(size_of, sides), size_of(accumulator))
    if widest > _LARGEST_OPERAND:
        return None
    program.operator()
    work = measures.cost([*(step.statement for step in parts.inner), *program.unit.functions["op"].body])
    if work >= HEAVY or widest > 16:
        return _Fit(roles, _PLAIN_TILES[3:], widest, work)
    is_narrow = widest <= 4 or (widest <= 8 and accumulator is F64)
    largest = 0 if is_narrow and work <= 8 else 1 if widest <= 8 else 2
    return _Fit(roles, _PLAIN_TILES[largest:3], widest, work)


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
        job.once(_fit) if len(job.anchor.shape) >= 2 and job.anchor.size >= _FEWEST_FOR_TENSOR_CORES else None
    )
    fewest = _FEWEST_FOR_TENSOR_CORES if fit and fit.on_tensor_cores else _FEWEST_PLACES
    return fit is not None and fills_tiles(fit.roles, shape, fewest)


def _layers(program: Program) -> str:
    state, size = program.vector("state", U32, "inout"), program.scalar("size")
    return f"Layers<{c_type(program.job.combiner.accumulator)}>{{{state}, {size}}}"


def _coordinates(program: Program, flat: str, axes: list[int]) -> list[str]:
    """C++ for the coordinates along some axes, from an index into them all."""
    if len(axes) < 2:
        return [flat] * len(axes)
    divisors = []
    for axis in axes[1:]:
        extent = f"source_shape[{axis}]"
        shift = f"({extent} - 1).bit_length()"
        fields = {"extent": extent, "reciprocal": f"(1 << 31 + {shift}) // {extent} + 1", "shift": shift}
        divisors.append(f"Divisor{{{', '.join(program.scalar(f'{x}{axis}', y) for x, y in fields.items())}}}")
    return [f"coordinates({flat}, {', '.join(divisors)}).items[{nth}]" for nth in range(len(axes))]


def _sink(program: Program, roles: Roles, aligned: bool) -> tuple[str, str]:
    """A statement, and a sink that takes indices into [batch][i][j]."""
    if not _is_interleaved(roles):
        return "", program.sink(aligned)
    axes = factors.result_axes(roles)
    at = dict(zip(axes, _coordinates(program, "index", axes), strict=True))
    flat = at[0]
    for axis in range(1, len(axes)):
        flat = f"({flat}) * int({program.scalar(f'extent{axis}', f'source_shape[{axis}]')}) + {at[axis]}"
    sink = f"rearranged<{flag(aligned)}>({program.sink(aligned)}, [&](Index index) {{ return {flat}; }})"
    return f"const auto rearranged_sink = {sink};", "rearranged_sink"


class _Side(NamedTuple):
    """It runs through memory along an `axis`. If it is only a `load`, its function gives the index."""

    axis: int
    load: ir.Let | None
    coordinate: Var


def _define_side(program: Program, fit: _Fit, name: str) -> _Side:
    roles, extents, role = fit.roles, program.reduction.source.extents, _SIDES[name]
    axes, side = factors.axes_of_side(roles, role), factors.side(_term(program), roles, role)
    loads: list[ir.Let | None] = []

    def value_or_place(builder: Builder, *at: Value) -> Value:
        value = side(builder, *at)
        loads.append(load := factors.lone_load(builder, value) if fit.on_tensor_cores else None)
        return builder.emit("add", S64, builder.cast(load.operands[0], S64), ONE) if load else value

    program.define(name, [S64] * len(axes), value_or_place, None, [extents[axis] for axis in axes])
    function, own = program.unit.functions[name], -1 - roles.count("k")
    across, along = measures.unit_strides(function, function.parameters[own][0], function.parameters[-1][0])
    nth = -1 if along > across or not across else own
    return _Side(axes[nth], loads[-1], function.parameters[nth][0])


def _runs(job: Job) -> list[tuple[int, Callable[..., bool]]]:
    """For each operand, an axis, and a test of the inputs: whether it lies in aligned runs along that."""
    program, fit, found = Program(job), job.once(_fit), []
    assert fit
    unit = program.unit
    for name in _SIDES:
        axis, load, coordinate = _define_side(program, fit, name)
        test, width = "False", ACCESS_BYTES // fit.size
        if load and not unit.pinned:
            test = run_test(unit.functions[name], load.operands[0], coordinate, width, unit.spelled)
        found.append((axis, unit.of_inputs(test)))
    return found


def _operand(program: Program, fit: _Fit, name: str, width: int) -> tuple[str, bool]:
    """A statement that defines an operand, and whether that runs through memory along k."""
    side, roles = _define_side(program, fit, name), fit.roles
    groups = {"batch": "batch", "place": _SIDES[name], "k": "k"}
    at = [
        x for flat, each in groups.items() for x in _coordinates(program, flat, factors.axes_of(roles, each))
    ]
    operand = f"[&](Index batch, Index place, Index k) {{ return functor.{name}({', '.join(at)}); }}"
    if side.load and (buffer := side.load.buffer):
        nth = [each.value for each in program.unit.inputs].index(buffer)
        vector = program.vector(f"{name}_vector", buffer.element, "in", f"i{nth}")
        operand = f"stored<{width}>({vector}, {operand})"
    return f"const auto {name} = {operand};", roles[side.axis] == "k"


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
    fit = job.once(_fit)
    assert fit
    program = Program(job, "height", "width", "length", *(("size", "parts", "state") if splits else ()))
    (left, left_along_k), (right, right_along_k) = (
        _operand(program, fit, *side) for side in zip(_SIDES, widths, strict=True)
    )
    sizes = [*map(program.scalar, ("height", "width", "length")), program.scalar("parts") if splits else "1"]
    flags = ", ".join(map(flag, (left_along_k, right_along_k, spills, splits)))
    if fit.on_tensor_cores:
        header, operands = "product", "left, right"
        run = ACCESS_BYTES // fit.size if aligned else 1
        layout = (
            f"{tile.rows}, {tile.columns}, {tile.depth}, {tile.stages}, {tile.down}, {tile.across}, {run}"
        )
        resident, shared_bytes = tile.resident, _shared_bytes(tile, fit.size, (left_along_k, right_along_k))
    else:
        header, operands, each = "contraction", "left, right, combine", tile.rows // _SIDE_THREADS
        sides = [program.unit.functions[name].result_type for name in _SIDES]
        program.function("combine", sides, factors.combination(_term(program), fit.roles), None)
        layout = f"{each}, {tile.depth}"
        # A thread with 64 wide totals needs the registers of two.
        resident, shared_bytes = 1 if each == 8 and size_of(job.combiner.accumulator) > 4 else 2, 0
    placing, sink = ("", _layers(program)) if splits else _sink(program, fit.roles, aligned)
    call = f"{header}<{layout}, {flags}>({', '.join([*sizes, operands, *program.operator(), sink])});"
    kernel = program.compile(
        header, left, right, placing, call, threads=tile.threads, resident=resident, shared_bytes=shared_bytes
    )
    tests = [job.once(_runs)[nth][1] for nth, width in enumerate(widths) if width > 1]

    def if_aligned(blocks: int, inputs: Sequence[Any], *others: Any) -> bool:
        for test in tests:
            if not test(*inputs):
                return False
        return kernel(blocks, inputs, *others)

    return if_aligned if tests else kernel


def _compile_parts(job: Job, roles: Roles) -> Kernel:
    program = Program(job, "size", "parts", "state")
    source, parts, (placing, sink) = _layers(program), program.scalar("parts"), _sink(program, roles, True)
    arguments = ", ".join([f"size, {parts}, {parts}, 1", source, *program.operator(), sink])
    call = f"fold_strided<{_LOADS_IN_FLIGHT}>({arguments});"
    return program.compile("operands", placing, call, threads=IN_ORDER_THREADS)


def plan(job: Job, shape: Shape) -> None:
    fit = job.once(_fit)
    assert fit
    batches, height, width, length = sizes = factors.sizes_of(fit.roles, shape)
    tile, parts = tiling.choose(fit.tiles, sizes, fit.size, fit.work, not isinstance(job.combiner, InOrder))
    if fit.on_tensor_cores:
        run = ACCESS_BYTES // fit.size
        widths = tuple(
            run if shape[axis] % run == 0 and test(*job.inputs) else 1 for axis, test in job.once(_runs)
        )
        spills = job.combiner.accumulator is F64 and pieces(length, parts) > _PRODUCT_STRETCH
    else:
        run, widths = min(tile.rows // _SIDE_THREADS, 4), (1, 1)
        spills = any(job.combiner.sums) and pieces(length, parts) > _STRETCH + tile.depth
    blocks, own = parts * tile.blocks(batches, height, width), (shape, height, width, length)
    if parts == 1:
        row = job.anchor.shape[-1] if _is_interleaved(fit.roles) else width
        job.launch((_compile, tile, widths, row % run == 0, spills, False), blocks, *own)
        return
    size = job.anchor.size
    job.with_scratch(U32, parts * size * words_of(job.combiner.accumulator))
    job.launch((_compile, tile, widths, False, spills, True), blocks, *own, size, parts)
    job.launch((_compile_parts, fit.roles), pieces(size, IN_ORDER_THREADS), shape, size, parts)
