"""A parallel loop's kernel, and the generated function that launches it."""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from math import prod
from typing import Any

from schemecu.device import current
from schemecu.device.protocol import Function
from schemecu.device.runtime import Runtime
from schemecu.launch.signature import Parameter
from schemecu.offload import loop_layouts
from schemecu.offload.failures import WORD, allocate_for_good, clear
from schemecu.offload.fusing import fused
from schemecu.offload.loop_bodies import LoopBody
from schemecu.offload.loop_limits import iteration_space
from schemecu.offload.matchers import Matcher
from schemecu.offload.reduction_words import MOST_WIDE_TERMS
from schemecu.offload.render.functions import kernel_heading, may_be_hasty
from schemecu.offload.types import leaf_types
from schemecu.offload.variants import GEOMETRY, Launch, Variant, Variants, sample_of
from schemecu.values.scalars import S32, S64

_SKELETON = '#include "offload/parallel_for.cuh"\n'
_MOST_SPACES = 256
_GATHERING = struct.Struct("QQ")


class _Gathering:
    """The memory of `scm::gather`. Every reduction waits for its result, so all can use the same.

    The totals are written straight to host memory, which saves a copy and its latency.
    """

    def __init__(self, runtime: Runtime, words: int) -> None:
        blocks = runtime.device.limits.processors * loop_layouts.MOST_BLOCKS_A_PROCESSOR
        self._totals, totals_address = runtime.device.allocate_mapped(WORD * words)
        self._runtime = runtime
        self._partials = allocate_for_good(runtime, 1 + blocks * words)
        self.argument = _GATHERING.pack(self._partials, totals_address)
        self._is_in_use = False

    def begin(self) -> None:
        self._runtime.refuse_while_recording("a parallel-for with a reduce clause")
        if self._is_in_use:
            # Ctrl-C came before the last one's end. It may still be running, or have left its count behind.
            self._runtime.drain_all()
            clear(self._runtime, self._partials, 1)
        self._is_in_use = True

    def fetch(self, layout: struct.Struct) -> tuple[Any, ...]:
        self._runtime.wait()
        self._is_in_use = False
        self._runtime.stats.downloaded_bytes += layout.size
        return layout.unpack_from(self._totals)


_gathering = cache(_Gathering)


def _most_blocks(runtime: Runtime, function: Function, layout: loop_layouts.Layout) -> int:
    """For a reduction: as many as the device holds at once."""
    resident = function.blocks_per_processor(layout.threads, 0)
    return runtime.device.limits.processors * min(max(resident, 1), loop_layouts.MOST_BLOCKS_A_PROCESSOR)


class LoopKernel:
    """It is compiled for the first `inputs`. The `remark` follows its name in profiles."""

    def __init__(self, body: LoopBody, inputs: Sequence[Any], headers: str = "", remark: str = "") -> None:
        self._body = body
        self._codes = "".join(leaf.code for leaf in leaf_types(body.totals))
        name = f"parallel-for at {os.path.basename(body.position.file)}:{body.position.line}{remark}"
        sample = sample_of(inputs)
        runtime = current.runtime()
        layout = loop_layouts.layout_for(runtime.device, len(body.axes), body.is_light, bool(self._codes))
        variants = Variants(body.unit, "parallel-for", sample, all_declared=False)
        # A walk counts a little past the end of one variable, and a few times past those of several.
        most = S32.high - (1 << 16) if len(body.axes) == 1 else 1 << 28
        is_small = all(variants.assume_at_most(axis.extent, most) for axis in body.axes)
        variants.write(_SKELETON + headers, lambda each: self._kernel(each, variants, layout, is_small))
        load = variants.loader(name, name, body.position)
        self._stub = variants.stub(load, self._launch(runtime, variants))
        most_blocks = _most_blocks(runtime, load(variants.variants[0].entry), layout) if self._codes else None
        # The grid and the block, from each variable's number of values.
        self._geometry = lru_cache(maxsize=64)(partial(layout.geometry, most_blocks=most_blocks))
        # By a call's limits: the stub's parameters that come before the captured values.
        self._spaces: dict[tuple[Any, ...], tuple[Any, ...]] = {}
        limits = [f"limit{number}" for number in range(3 * len(body.axes))]
        given = [each for n, each in enumerate(limits) if n % 3 < 2 or body.axes[n // 3].step]
        self._spatial = self._stub.parameters[: len(GEOMETRY) + len(limits)]
        self._prologue = [
            f"{', '.join(limits)} = limits",
            f"if not {' is '.join(f'type({each})' for each in given)} is int: return None",
            "if not (space := known_space(limits) or find_space(limits)): return None",
            "last[0] = space",
            f"{', '.join(self._spatial)} = space",
        ]

    def run(self, *inputs: Any) -> Any:
        """Takes the inputs of the body's unit, and gives the totals of its reductions."""
        return self._stub.function(*self._geometry(inputs[: 3 * len(self._body.axes) : 3]), 0, *inputs)

    def repeater(self, matcher: Matcher, guard: str, **names: Any) -> Callable[..., Any]:
        """Like `run`, given the body's procedure and the limits, if they fit and a Python test holds."""
        names.update(known_space=self._spaces.get, find_space=self._find_space, last=[None])
        # The repeat goes ahead only if this space, which its tests may need, is that of its last launch.
        recall = ["space = last[0]"]
        if not set(self._spatial).isdisjoint(re.findall(r"\w+", f"{guard} {self._stub.again}")):
            recall.append(self._prologue[-1])
        return fused(matcher, self._stub, ["limits"], self._prologue, recall, guard, **names)

    def _find_space(self, limits: tuple[Any, ...]) -> tuple[Any, ...]:
        inputs = iteration_space(limits)
        if not inputs or (self._codes and prod(inputs[::3]) > MOST_WIDE_TERMS):
            return ()
        if len(self._spaces) == _MOST_SPACES:
            self._spaces.clear()
        space = self._spaces[limits] = (*self._geometry(inputs[::3]), 0, *inputs)
        return space

    def _kernel(
        self, variant: Variant, variants: Variants, layout: loop_layouts.Layout, is_small: bool
    ) -> str:
        """The names that it adds have capitals, which those from Scheme never do."""
        arguments, struct_name = variants.arguments, "Fast" if variant.is_fast else "General"
        index = "int" if is_small and variant.is_fast else "long long"
        axes = range(len(self._body.axes))
        counters, extents = [f"K{axis}" for axis in axes], [f"Extent{axis}" for axis in axes]
        declarations = arguments.declarations(variant.unaliased) + [f"long long {each}" for each in extents]
        before = [f"const {struct_name} Body{{{', '.join(arguments.identifiers())}}};"]
        is_hasty = variant.is_fast and layout.items > 1 and may_be_hasty(self._body.unit, "iteration")
        after = []
        if self._codes:
            declarations.append("scm::Gathering Memory")
            before.append("auto Totals = Body.identity();")
            after.append(f"scm::gather<{layout.threads}>(Body, Totals, Memory);")
        visitor = self._visitor(index, counters, is_hasty)
        walk = f"{layout.walk(index, variant.is_fast)}({visitor}, {', '.join(extents)});"
        heading = kernel_heading(variant.entry, declarations, f"__launch_bounds__({layout.threads}) ")
        statements = "".join(f"    {line}\n" for line in (*before, walk, *after))
        body = variant.rendering.struct(struct_name, arguments, variant.unaliased, ["iteration"] * is_hasty)
        return f"{body}\n{heading}\n{statements}}}\n"

    def _visitor(self, index: str, counters: Sequence[str], is_hasty: bool) -> str:
        opening = f"[&]({', '.join(f'{index} {each}' for each in counters)})"
        visit, attempt = (
            f"Body.iteration({', '.join(counters)})",
            f"Body.iteration(Holds, {', '.join(counters)})",
        )
        if self._codes:
            visit = f"Totals = Body.combine(Totals, {visit})"
            attempt = f"const auto Part = {attempt}; if (Holds) Totals = Body.combine(Totals, Part)"
        visitor = f"{opening} {{ {visit}; }}"
        if not is_hasty:
            return visitor
        return f"scm::hasty({opening} {{ bool Holds = true; {attempt}; return Holds; }}, {visitor})"

    def _launch(self, runtime: Runtime, variants: Variants) -> Launch:
        unit = self._body.unit
        extents = [unit.spelled[axis.extent] for axis in self._body.axes]
        launch = Launch(others=[(Parameter("extent", "scalar", S64), extent) for extent in extents])
        # Only a `repeater` knows these keys.
        launch.keys, launch.names = ("limits", "space"), {"limits": None, "space": None}
        launch.settled = variants.arguments.inputs[: 3 * len(extents)]
        if self._codes:
            self._add_reduction(launch, runtime)
        elif not unit.careful:
            self._add_overwriting(launch, variants, extents)
        return launch

    def _add_reduction(self, launch: Launch, runtime: Runtime) -> None:
        parameter = Parameter("gathering", "struct", None, size=_GATHERING.size, alignment=WORD)
        launch.others.append((parameter, "gathering.argument"))
        launch.names.update(
            gathering=_gathering(runtime, len(self._codes)), totals=struct.Struct(self._codes)
        )
        launch.before.append("gathering.begin()")
        launch.result = "gathering.fetch(totals)"

    def _add_overwriting(self, launch: Launch, variants: Variants, extents: Sequence[str]) -> None:
        """A vector that is only written, and from end to end, need not be uploaded first."""
        body, arguments = self._body, variants.arguments
        stored = body.stored_at_own_index() - arguments.read
        start = body.unit.spelled[body.axes[0].start]
        vectors = [each for each in arguments.listed if each.value in stored and each.is_given]
        if vectors:
            launch.overwritten = {each.value for each in vectors}
            lengths = (f"{each.spelling}.length == {extents[0]}" for each in vectors)
            launch.overwrites_if = " and ".join([f"{start} == 0", *lengths])
