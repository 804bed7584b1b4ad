"""Transposes and stencils, which pass a tile through shared memory."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod

from schemecu.arrays.array import Shape
from schemecu.arrays.elements import size_of
from schemecu.arrays.kernels import windows
from schemecu.arrays.kernels.job import THREADS, Job, Kernel, pieces
from schemecu.arrays.kernels.program import Program
from schemecu.arrays.staging.measures import HEAVY, TRIVIAL
from schemecu.arrays.staging.neighbours import FixedStencil, Offsets, anywhere
from schemecu.arrays.staging.places import Extents, Place
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.types import Type
from schemecu.traversal import breadth_first
from schemecu.values.scalars import S64

_TRANSPOSE_SIDE = 32
_TRANSPOSE_THREADS = 128
_LARGEST_ELEMENT = 32
_TILE_BYTES = 40 << 10
_MOST_NEIGHBOURS = 128


def is_worth_turning(shape: Shape, order: tuple[int, ...], type_: Type) -> bool:
    """Whether a transpose, whose result has this shape, is faster through tiles."""
    turned = order.index(len(order) - 1)
    is_wide = min(shape[turned], shape[-1]) >= _TRANSPOSE_SIDE // 4
    return turned != len(order) - 1 and is_wide and size_of(type_) <= _LARGEST_ELEMENT


def _compile_transpose(job: Job, axis: int) -> Kernel:
    names = ("height", "middles", "width")
    program = Program(job, *names)
    turned = program.anchored

    def read(builder: Builder, outer: Scalar, y: Scalar, middle: Scalar, x: Scalar) -> Value:
        before = Place(None, outer).coordinates(builder, turned.extents[:axis])
        between = Place(None, middle).coordinates(builder, turned.extents[axis + 1 : -1])
        return turned.at(builder, *before, y, *between, x)

    arguments = [*map(program.scalar, names), program.function("read", [S64] * 4, read, job.anchor.type)]
    call = f"transpose<{_TRANSPOSE_THREADS}, {_TRANSPOSE_SIDE}>({', '.join(arguments)}, {program.sink()});"
    return program.compile("transpose", call, threads=_TRANSPOSE_THREADS)


def plan_transpose(job: Job) -> None:
    shape, axis = job.anchor.shape, job.anchor.rule.details.axis
    height, middles, width = shape[axis], prod(shape[axis + 1 : -1]), shape[-1]
    blocks = prod(shape[:axis]) * middles * pieces(height, _TRANSPOSE_SIDE) * pieces(width, _TRANSPOSE_SIDE)
    job.launch((_compile_transpose, axis), blocks, shape, height, middles, width)


@dataclass(frozen=True)
class _Tile:
    rows: int
    columns: int
    halo: tuple[int, int]


@dataclass(frozen=True)
class StencilDetails:
    """Without a `tile`, the neighbourhoods are kept in registers, and their elements are read repeatedly."""

    offsets: Offsets
    element: Type
    tile: _Tile | None


def stencil_details(offsets: Offsets, element: Type, cost: int) -> StencilDetails | None:
    """None if the neighbours are too many or too far for a skeleton."""
    if not 0 < len(offsets) <= _MOST_NEIGHBOURS:
        return None
    tile = None if any(any(each[:-2]) for each in offsets) else _tile(offsets, element, cost)
    fits = tile or windows.fits([windows.Read(None, element, offsets)])
    return StencilDetails(offsets, element, tile) if fits else None


def _tile(offsets: Offsets, element: Type, cost: int) -> _Tile | None:
    halo_y, halo_x = (max(abs((0, *each)[axis]) for each in offsets) for axis in (-2, -1))
    strips = (16, 8, 4, 2) if cost < HEAVY // 4 else (4, 2)
    for strip in strips:
        rows, columns = (1, THREADS * strip) if len(offsets[0]) == 1 else (2 * strip, THREADS // 2)
        if (rows + 2 * halo_y) * (columns + 2 * halo_x) * size_of(element) <= _TILE_BYTES:
            return _Tile(rows, columns, (halo_y, halo_x))
    return None


def _compile_stencil(job: Job) -> Kernel:
    program = Program(job, "height", "width")
    stencil, tile, element = program.anchored, job.anchor.rule.details.tile, job.anchor.rule.details.element
    assert isinstance(stencil, FixedStencil)
    rank = len(stencil.extents)

    def located(builder: Builder, plane: Scalar, y: Scalar, x: Scalar) -> Extents:
        return (*Place(None, plane).coordinates(builder, stencil.extents[:-2]), y, x)[-rank:]

    def inside(builder: Builder, *at: Scalar) -> Value:
        return stencil.source.at(builder, *located(builder, *at))

    def outside(builder: Builder, *at: Scalar) -> Value:
        moved = [axis >= rank - 2 for axis in range(rank)]
        return anywhere(builder, stencil.source, stencil.boundary, located(builder, *at), moved)

    program.function("inside", [S64] * 3, inside, element)
    program.function("outside", [S64] * 3, outside, element)
    program.function("compute", [element] * len(stencil.offsets), stencil.of_neighbours, job.anchor.type)
    neighbours = ", ".join(f"at({(0, *each)[-2]}, {each[-1]})" for each in stencil.offsets)
    sizes = (
        f"{THREADS}, {tile.columns}, {tile.rows * tile.columns // THREADS}, {tile.halo[0]}, {tile.halo[1]}"
    )
    return program.compile(
        "stencil",
        f"const auto around = [&](const auto &at) {{ return compute({neighbours}); }};",
        f"stencil<{sizes}>({program.scalar('height')}, {program.scalar('width')}, "
        f"inside, outside, around, {program.sink()});",
    )


def _needs_tile(job: Job) -> bool:
    """A tile computes each element of the source once, and has room for a wide neighbourhood."""
    behind = breadth_first(job.anchor.operands[:1], lambda array: array.operands)
    is_costly = sum(array.rule.cost for array in behind if array.vectors is None) > TRIVIAL
    return is_costly or not windows.fits(windows.reads_of([job.anchor]), windows.width_of(job))


def plan_stencil(job: Job) -> None:
    shape, tile = job.anchor.shape, job.anchor.rule.details.tile
    if not (tile and len(job.expression.anchors) == 1 and _needs_tile(job)):
        windows.plan(job)
        return
    height, width = (1, *shape)[-2:]
    blocks = prod(shape[:-2]) * pieces(height, tile.rows) * pieces(width, tile.columns)
    job.launch((_compile_stencil,), blocks, shape, height, width)
