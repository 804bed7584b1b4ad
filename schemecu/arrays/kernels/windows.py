"""Stencils whose threads keep the neighbourhoods of a few elements in registers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from math import gcd, prod
from typing import TypeAlias

from schemecu.arrays.elements import size_of
from schemecu.arrays.kernels.job import THREADS, WARP, Job, Kernel, pieces, power_of_two_within
from schemecu.arrays.kernels.program import Program, width_for
from schemecu.arrays.staging.measures import HEAVY
from schemecu.arrays.staging.neighbours import FixedStencil, Offsets, landing
from schemecu.offload.ir import Value
from schemecu.offload.types import Type
from schemecu.values.scalars import S32, S64

# Offsets in depth, height and width. A thread's strip runs in depth.
_Cell: TypeAlias = tuple[int, int, int]

_WINDOW_BYTES = 320
_STRIP_ELEMENTS = 16
_LONGEST_STRIP = 8
# A smaller array is bound by the latency of one thread's work.
_THREADS_TO_FILL = 1 << 17


@dataclass(frozen=True)
class _Window:
    """`axes` has the array's axis, counted from the end, for each of depth, height and width that it has."""

    axes: tuple[int | None, int | None, int]
    neighbours: tuple[_Cell, ...]
    width: int
    strip: int

    def around(self, layer: int, k: int) -> Iterator[_Cell]:
        return ((layer + z, y, k + x) for z, y, x in self.neighbours)

    @property
    def cells(self) -> set[_Cell]:
        return {x for layer in range(self.strip) for k in range(self.width) for x in self.around(layer, k)}


def _window(offsets: Offsets, width: int, strip: int) -> _Window:
    rank = len(offsets[0])
    is_deep = rank > 2 and any(each[-3] for each in offsets)
    axes = (-3, -2, -1) if is_deep else (-2 if rank > 1 else None, None, -1)
    neighbours = tuple((at[axes[0]] if axes[0] else 0, at[-2] if is_deep else 0, at[-1]) for at in offsets)
    return _Window(axes, neighbours, width, strip)


def _is_small(window: _Window, element: Type) -> bool:
    return len(window.cells) * max(size_of(element), 4) <= _WINDOW_BYTES


def fits(offsets: Offsets, element: Type, width: int = 1) -> bool:
    """Whether a thread can hold what so many neighbouring elements need."""
    return not any(any(each[:-3]) for each in offsets) and _is_small(_window(offsets, width, 1), element)


def _compile(job: Job, window: _Window, index: str) -> Kernel:
    program = Program(job, "lines", "depth", "height", "width", "lane_bits")
    stencil, element = program.anchored, job.anchor.rule.details.element
    assert isinstance(stencil, FixedStencil)
    boundary, program.stays = stencil.boundary, True
    source = program.source("source", stencil.source, program.operands[0], element, len(stencil.extents) - 1)
    if isinstance(boundary, Value):
        value, rule = boundary, "clamp"
        border = f", {program.function('border', (), lambda _: value, element)}()"
    else:
        border, rule = "", boundary
    program.function("compute", [element] * len(window.neighbours), stencil.of_neighbours, job.anchor.type)
    sizes = [program.scalar(name) for name in ("lines", "depth", "height", "width", "lane_bits")]
    sizes[1:3] = [size if axis else "1" for size, axis in zip(sizes[1:3], window.axes, strict=False)]
    lines = [f"const Window<{index}, {THREADS}, {window.width}, {window.strip}> window({', '.join(sizes)});"]
    lines.append("if (!window.exists) return;")
    for name, axis in zip("zyx", window.axes, strict=True):
        if axis:
            program.function(
                f"land_{name}", [S64], partial(landing, rule=rule, extent=stencil.extents[axis]), S64
            )
    named: dict[str, str] = {}

    def shared(expression: str) -> str:
        return named.setdefault(expression, f"near{len(named)}")

    def landed(name: str, offset: int) -> str:
        own = f"window.{name}"
        return shared(f"window.land(land_{name}, {own}, {offset})" if offset else f"window.stay({own})")

    def read(z: int, y: int, x: int) -> str:
        count, first = (window.width, 0) if 0 <= x < window.width else (1, x)
        spot = ", ".join(map(landed, "zyx", (z, y, first)))
        return f"{shared(f'window.read<{count}>({source}, {spot}{border})')}.items[{x - first}]"

    sink, stores = program.sink(), []
    for layer in range(window.strip):
        around = (", ".join(read(*cell) for cell in window.around(layer, k)) for k in range(window.width))
        results = ", ".join(f"compute({each})" for each in around)
        stores.append(f"if (window.has({layer})) window.store({sink}, {layer}, {results});")
    lines += [f"const auto {name} = {expression};" for expression, name in named.items()]
    return program.compile("window", *lines, *stores)


def width_of(job: Job) -> int:
    return gcd(width_for(job, job.anchor.rule.details.element, job.root.type), job.anchor.shape[-1])


def plan(job: Job) -> None:
    shape, details, width = job.anchor.shape, job.anchor.rule.details, width_of(job)
    while width > 1 and not fits(details.offsets, details.element, width):
        width //= 2
    longest = min(_STRIP_ELEMENTS // width, _LONGEST_STRIP, HEAVY // max(job.expression.cost, 1))
    strip = power_of_two_within(longest, 1, _LONGEST_STRIP) if len(shape) > 1 else 1
    strip = strip if prod(shape) >= _THREADS_TO_FILL * width * strip else 1
    while not _is_small(window := _window(details.offsets, width, strip), details.element):
        strip //= 2
    depth, height = (shape[axis] if axis else 1 for axis in window.axes[:2])
    lines, runs = prod(shape[:-1]) // depth * pieces(depth, strip), shape[-1] // width
    lanes = power_of_two_within(2 * runs - 1, 1, max(WARP, THREADS // power_of_two_within(lines, 1, THREADS)))
    blocks = pieces(runs, lanes) * pieces(lines, THREADS // lanes)
    variant = _compile, window, "unsigned" if prod(shape) <= S32.high else "Bits64"
    job.launch(variant, blocks, shape, lines, depth, height, shape[-1], lanes.bit_length() - 1)
