"""A parallel loop, compiled for one shape of body."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from schemecu.device import current
from schemecu.device.protocol import Dim3
from schemecu.launch.signature import Parameter
from schemecu.offload import ir, loop_layouts
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Scalar, Value, Var
from schemecu.offload.render.functions import kernel_heading
from schemecu.offload.shapes import Shape
from schemecu.offload.staged import Closure, Struct
from schemecu.offload.types import FLONUM, StructType, leaf_types
from schemecu.offload.unit import Rules, Unit
from schemecu.offload.variants import Variant, Variants, sample_of
from schemecu.scheme import core
from schemecu.values.scalars import BOOL, F64, S32, S64

# For each operator, its identity among the integers and among the floats.
IDENTITIES: dict[str, tuple[int, float | None]] = {
    "+": (0, 0.0),
    "*": (1, 1.0),
    "min": (S64.high, math.inf),
    "max": (S64.low, -math.inf),
    "bitwise-and": (-1, None),
    "bitwise-ior": (0, None),
    "bitwise-xor": (0, None),
    "bitwise-eqv": (-1, None),
}
_RULES = Rules(
    assignment_hint="name it in a clause such as (reduce (+ {name})), or bind it inside the loop",
    read_only_hint="write to another vector",
)
_SKELETON = '#include "offload/parallel_for.cuh"\n'
# A body with no loop and no more statements than this is repeated in each thread.
_LONGEST_LIGHT_BODY = 120


@dataclass(frozen=True)
class Reduction:
    operator: str
    is_float: bool


class LoopPlan:
    """Its inputs are each variable's count, start and step, and then the captured values.

    `stepped` says which variables have a step of their own.
    """

    def __init__(
        self,
        shape: Shape,
        values: Sequence[Any],
        stepped: tuple[bool, ...],
        reductions: tuple[Reduction, ...],
    ) -> None:
        unit = self._unit = Unit("parallel-for", _RULES)
        self._stepped = stepped
        self._reductions = reductions
        self._bounds = [
            (unit.scalar("count", S64, low=1), unit.scalar("start", S64), unit.scalar("step", S64))
            for _ in stepped
        ]
        body = unit.captured(shape, values)
        assert isinstance(body, Closure)
        self._body = body
        self._name = f"parallel-for at {body.code.position.file.rpartition('/')[2]}:{body.code.position.line}"
        self._totals = self._specialise()
        self._codes = "".join(leaf.code for leaf in leaf_types(self._totals))
        self.mismatch = " or ".join(f"{unit.spelled[each]} != {to.value}" for each, to in unit.pinned.items())
        self._launch: Callable[..., bool] | None = None
        self._geometry: Callable[..., tuple[Dim3, Dim3]]
        self.text = ""

    # From Scheme to IR.

    def _specialise(self) -> StructType:
        unit, counters = self._unit, [S64] * len(self._stepped)
        while True:
            found = unit.function("iteration", counters, self._iteration)
            if not self._reductions:
                return StructType(None, ())
            # A body that always fails has no result, and so tells nothing.
            types = leaf_types(found) if isinstance(found, StructType) else [S64] * len(self._reductions)
            pairs = zip(self._reductions, types, strict=True)
            widened = tuple(
                replace(each, is_float=each.is_float or type_.kind == "float") for each, type_ in pairs
            )
            if widened == self._reductions:
                break
            self._reductions = widened
        # Floats are totalled in f64, so that a long sum of f32 loses nothing.
        totals = StructType(None, tuple(F64 if each.is_float else S64 for each in self._reductions))
        unit.function("iteration", counters, self._iteration, totals)
        unit.function("identity", (), lambda builder: Struct(None, self._identities(builder)), totals)
        unit.function("combine", (totals, totals), self._combine, totals)
        return totals

    def _identities(self, builder: Builder) -> tuple[Scalar, ...]:
        numbers = [IDENTITIES[each.operator][each.is_float] for each in self._reductions]
        if None in numbers:
            raise builder.refusal("a bitwise reduction is given a float", "convert it with exact or ->s64")
        return tuple(
            Const(FLONUM if isinstance(each, float) else S64, each) for each in numbers if each is not None
        )

    def _iteration(self, builder: Builder, *counters: Var) -> Value | None:
        builder.position = self._body.code.position
        indices = []
        flat: Scalar = Const(S64, 0)
        for counter, (count, start, step), has_step in zip(
            counters, self._bounds, self._stepped, strict=True
        ):
            counter.name = "k"
            builder.assume(builder.emit("below", BOOL, counter, count))
            offset = builder.emit("mul", S64, counter, step) if has_step else counter
            indices.append(builder.emit("add", S64, start, offset))
            if self._unit.careful:
                flat = builder.emit("add", S64, builder.emit("mul", S64, flat, count), counter)
                self._unit.iteration = flat
        result = builder.call(self._body, *indices, *self._identities(builder))
        if not self._reductions:
            return None
        parts = result.fields if isinstance(result, Struct) and not result.record_type else (result,)
        assert isinstance(self._body.code, core.Lambda)
        for variable, part in zip(self._body.code.parameters[len(counters) :], parts, strict=True):
            if not isinstance(part, Scalar) or part.type is BOOL:
                raise builder.wrong_type(f"reduce {variable.name}", "a number", part)
        return Struct(None, parts)

    def _combine(self, builder: Builder, left: Struct, right: Struct) -> Value:
        builder.position = self._body.code.position
        triples = zip(self._reductions, left.fields, right.fields, strict=True)
        return Struct(
            None, tuple(builder.primitive(each.operator, one, other) for each, one, other in triples)
        )

    # From IR to a kernel.

    def _kernel(
        self, variant: Variant, variants: Variants, layout: loop_layouts.Layout, is_small: bool
    ) -> str:
        arguments, name = variants.arguments, "Fast" if variant.is_fast else "General"
        counts = [f"Count{axis}" for axis in range(len(self._stepped))]
        index = "int" if is_small and variant.is_fast else "long long"
        counters = ", ".join(f"{index} K{axis}" for axis in range(len(counts)))
        visit = f"body.iteration({', '.join(f'K{axis}' for axis in range(len(counts)))})"
        declarations = arguments.declarations(variant.unaliased) + [f"long long {count}" for count in counts]
        lines = [f"const {name} body{{{', '.join(arguments.identifiers())}}};"]
        if self._reductions:
            declarations.append("long long *partials")
            lines.append("auto Totals = body.identity();")
            visit = f"Totals = body.combine(Totals, {visit})"
        lines.append(
            f"{layout.walk(index, variant.is_fast)}([&]({counters}) {{ {visit}; }}, {', '.join(counts)});"
        )
        if self._reductions:
            lines.append(f"scm::gather<{layout.threads}>(body, Totals, partials);")
        heading = kernel_heading(variant.entry, declarations, f"__launch_bounds__({layout.threads}) ")
        statements = "".join(f"    {line}\n" for line in lines)
        return f"{variant.rendering.struct(name, arguments)}\n{heading}\n{statements}}}\n"

    def translate(self, inputs: Sequence[Any], layout: loop_layouts.Layout) -> Variants:
        variants = Variants(self._unit, "parallel-for", sample_of(inputs), False, bool(self._reductions))
        # A walk counts a little past the end of one variable, and a few times past those of several.
        most = S32.high - (1 << 16) if len(self._bounds) == 1 else 1 << 28
        is_small = all(variants.assume_at_most(count, most) for count, _, _ in self._bounds)
        self.text = variants.write(
            _SKELETON, lambda variant: self._kernel(variant, variants, layout, is_small)
        )
        return variants

    @property
    def is_light(self) -> bool:
        statements = list(ir.walk(self._unit.functions["iteration"].body))
        return len(statements) <= _LONGEST_LIGHT_BODY and not any(
            isinstance(each, ir.Loop) for each in statements
        )

    def _compile(self, inputs: Sequence[Any]) -> Callable[..., bool]:
        device = current.runtime().device
        layout = loop_layouts.layout_for(device, len(self._stepped), self.is_light, bool(self._reductions))
        variants = self.translate(inputs, layout)
        functions = variants.load(self._name)
        for function in functions:
            function.name = self._name
        most_blocks = None
        parameters = [
            *variants.arguments.parameters,
            *[Parameter("count", "scalar", S64)] * len(self._stepped),
        ]
        if self._reductions:
            most_blocks = device.limits.processors * max(
                functions[0].blocks_per_processor(layout.threads, 0), 1
            )
            parameters.append(Parameter("partial results", "out", S64))
        self._geometry = lru_cache(maxsize=64)(lambda *counts: layout.geometry(counts, most_blocks))
        self._launch = variants.launcher(functions, parameters)
        return self._launch

    # Running.

    def run_line(self, count: int, start: int, values: tuple[Any, ...]) -> None:
        """The commonest case: one variable, with no step and no reduction."""
        launch = self._launch or self._compile((count, start, 1, *values))
        grid, block = self._geometry(count)
        launch(grid, block, 0, count, start, 1, *values, count)

    def run(self, bounds: Sequence[int], values: tuple[Any, ...]) -> tuple[Any, ...]:
        """Gives the totals of the iterations, of which there must be some."""
        launch = self._launch or self._compile((*bounds, *values))
        counts = bounds[::3]
        grid, block = self._geometry(*counts)
        if not self._reductions:
            launch(grid, block, 0, *bounds, *values, *counts)
            return ()
        runtime, words = current.runtime(), len(self._codes)
        runtime.refuse_while_recording("a parallel-for with a reduce clause")
        partials = runtime.memory.new_vector(S64, (math.prod(grid) + 1) * words)
        launch(grid, block, 0, *bounds, *values, *counts, partials)
        return struct.unpack(self._codes, partials.peek(0, words))
