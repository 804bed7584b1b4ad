"""Stencils whose threads keep the neighbourhoods of a few elements in registers.

One kernel may run several stencils of one shape, which share the neighbours that they have in common.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product, starmap
from math import gcd, prod
from typing import NamedTuple, TypeAlias

from schemecu.arrays.array import Array
from schemecu.arrays.elements import size_of
from schemecu.arrays.kernels.job import THREADS, WARP, Job, Kernel, pieces, power_of_two_within
from schemecu.arrays.kernels.program import Program, width_for
from schemecu.arrays.staging.measures import HEAVY
from schemecu.arrays.staging.neighbours import FixedStencil, Offsets, landing
from schemecu.offload.ir import Value
from schemecu.offload.render.names import c_type
from schemecu.offload.types import Type
from schemecu.values.scalars import S32, S64

# Offsets in depth, height and width. A thread's strip runs in depth.
_Cell: TypeAlias = tuple[int, int, int]

_WINDOW_BYTES = 320
_STRIP_ELEMENTS = 16
_LONGEST_STRIP = 8
# A smaller array is bound by the latency of one thread's work.
_THREADS_TO_FILL = 1 << 17
_SIZES = ("lines", "depth", "height", "width", "lane_bits")


class Read(NamedTuple):
    """What a stencil needs of its source."""

    source: Hashable
    element: Type
    offsets: Offsets


Reads: TypeAlias = Sequence[Read]


@dataclass(frozen=True)
class _Window:
    """A thread takes `width` neighbours in each of `strip` layers."""

    rank: int
    is_deep: bool
    width: int
    strip: int

    @property
    def axes(self) -> tuple[int | None, int | None, int]:
        """The array's axis, counted from the end, for each of depth, height and width that it has."""
        return (-3, -2, -1) if self.is_deep else (-2 if self.rank > 1 else None, None, -1)

    def around(self, offsets: Offsets, layer: int, k: int) -> Iterator[_Cell]:
        for at in offsets:
            z, y, x = (at[axis] if axis else 0 for axis in self.axes)
            yield layer + z, y, k + x

    def is_small(self, reads: Reads) -> bool:
        places = list(product(range(self.strip), range(self.width)))
        cells = {(*read[:2], x) for read in reads for at in places for x in self.around(read.offsets, *at)}
        return sum(max(size_of(element), 4) for _, element, _ in cells) <= _WINDOW_BYTES


def _window(reads: Reads, width: int, strip: int) -> _Window:
    rank = len(reads[0].offsets[0])
    return _Window(rank, rank > 2 and any(at[-3] for read in reads for at in read.offsets), width, strip)


def reads_of(stencils: Iterable[Array]) -> Reads:
    return [Read(each.operands[0], each.rule.details.element, each.rule.details.offsets) for each in stencils]


def fits(reads: Reads, width: int = 1) -> bool:
    """Whether a thread can hold what so many neighbouring elements need."""
    is_near = not any(any(at[:-3]) for read in reads for at in read.offsets)
    return is_near and _window(reads, width, 1).is_small(reads)


class _Writer:
    """Names each landing and each read once, however many neighbourhoods have it."""

    def __init__(self, job: Job, window: _Window, index: str) -> None:
        self.program = program = Program(job, *_SIZES)
        program.stays = True
        self._window = window
        self._named: dict[Hashable, str] = {}
        self._near: dict[str, str] = {}
        # Whether some elements are computed with no retry in f64.
        self.is_hasty = False
        sizes = list(map(program.scalar, _SIZES))
        sizes[1:3] = [size if axis else "1" for size, axis in zip(sizes[1:3], window.axes, strict=False)]
        self.statements = [
            f"const Window<{index}, {THREADS}, {window.width}, {window.strip}> window({', '.join(sizes)});",
            "if (!window.exists) return;",
        ]

    def _once(self, key: Hashable, stem: str, define: Callable[[str], object]) -> str:
        if key not in self._named:
            self._named[key] = f"{stem}{len(self._named)}"
            define(self._named[key])
        return self._named[key]

    def _shared(self, value: str) -> str:
        if value not in self._near:
            self._near[value] = f"near{len(self._near)}"
            self.statements.append(f"const auto {self._near[value]} = {value};")
        return self._near[value]

    def _landed(self, stencil: FixedStencil, nth: int, offset: int) -> str:
        own, axis = f"window.{'zyx'[nth]}", self._window.axes[nth]
        if not (offset and axis):
            return self._shared(f"window.stay({own})")
        rule = stencil.boundary if isinstance(stencil.boundary, str) else "clamp"
        land = partial(landing, rule=rule, extent=stencil.extents[axis])
        name = self._once((rule, axis), "land", lambda name: self.program.function(name, [S64], land, S64))
        return self._shared(f"window.land({name}, {own}, {offset})")

    def retry(self, sink: str) -> None:
        """Does the thread's work again if a test has failed. An element at a time takes few registers."""
        self._window, self._near = replace(self._window, width=1, strip=1), {}
        self.statements.append("if (SCM_UNLIKELY(!holds)) window.for_each([&](decltype(window) window) {")
        packs = [self.packs(node, may_hasten=False)[0] for node in self.program.expression.anchors]
        self.statements += [f"window.store({sink}, 0, true, {', '.join(packs)});", "});"]

    def packs(self, node: int, may_hasten: bool = True) -> list[str]:
        """For each layer, the elements of a stencil."""
        program, window, (rule, (operand,)) = self.program, self._window, self.program.expression.key[node]
        stencil, element, border = program.staged[node], rule.details.element, ""
        assert isinstance(stencil, FixedStencil)
        source = self._once(
            (operand, element),
            "source",
            lambda name: program.source(name, stencil.source, operand, element, window.rank - 1),
        )
        if isinstance(boundary := stencil.boundary, Value):
            giving = self._once(
                ("border", node),
                "border",
                lambda name: program.function(name, (), lambda _: boundary, element),
            )
            border = f", {giving}()"
        types = [element] * len(stencil.offsets)
        name = self._once(
            node, "compute", lambda name: program.define(name, types, stencil.of_neighbours, rule.type)
        )
        flag = ["holds"] * (may_hasten and program.hastens(name))
        self.is_hasty |= bool(flag)

        def read(z: int, y: int, x: int) -> str:
            count, first = (window.width, 0) if 0 <= x < window.width else (1, x)
            spot = ", ".join(self._landed(stencil, *each) for each in enumerate((z, y, first)))
            return f"{self._shared(f'window.read<{count}>({source}, {spot}{border})')}.items[{x - first}]"

        def pack(layer: int) -> str:
            around = (window.around(stencil.offsets, layer, k) for k in range(window.width))
            results = (f"functor.{name}({', '.join([*flag, *starmap(read, cells)])})" for cells in around)
            return f"Pack<{c_type(rule.type)}, {window.width}>{{{{{', '.join(results)}}}}}"

        return list(map(pack, range(window.strip)))


def _compile(job: Job, window: _Window, index: str) -> Kernel:
    writer = _Writer(job, window, index)
    layers, sink = zip(*map(writer.packs, job.expression.anchors), strict=True), writer.program.sink()
    writer.statements.append("bool holds = true;")
    for layer, packs in enumerate(layers):
        writer.statements.append(
            f"if (window.has({layer})) window.store({sink}, {layer}, holds, {', '.join(packs)});"
        )
    if writer.is_hasty:
        writer.retry(sink)
    return writer.program.compile("window", *writer.statements)


def width_of(job: Job) -> int:
    return gcd(width_for(job, job.anchor.rule.details.element, job.root.type), job.anchor.shape[-1])


def plan(job: Job) -> None:
    shape, width = job.anchor.shape, width_of(job)
    reads = reads_of(job.arrays[node] for node in job.expression.anchors)
    while width > 1 and not fits(reads, width):
        width //= 2
    longest = min(_STRIP_ELEMENTS // width, _LONGEST_STRIP, HEAVY // max(job.expression.cost, 1))
    strip = power_of_two_within(longest, 1, _LONGEST_STRIP) if len(shape) > 1 else 1
    strip = strip if prod(shape) >= _THREADS_TO_FILL * width * strip else 1
    while not (window := _window(reads, width, strip)).is_small(reads):
        strip //= 2
    depth, height = (shape[axis] if axis else 1 for axis in window.axes[:2])
    lines, runs = prod(shape[:-1]) // depth * pieces(depth, strip), shape[-1] // width
    lanes = power_of_two_within(2 * runs - 1, 1, max(WARP, THREADS // power_of_two_within(lines, 1, THREADS)))
    blocks = pieces(runs, lanes) * pieces(lines, THREADS // lanes)
    variant = _compile, window, "unsigned" if prod(shape) <= S32.high else "Bits64"
    job.launch(variant, blocks, shape, lines, depth, height, shape[-1], lanes.bit_length() - 1)
